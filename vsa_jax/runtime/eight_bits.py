"""An ensemble's matrices in a quarter of their size, with a step for each column."""

import numpy as np

from vsa_jax.runtime.arrays import Tree, map_tree


def in_eight_bits(members: Tree) -> Tree:
    def stored(array: np.ndarray) -> Tree:
        if array.ndim < 3:
            return array
        step = np.abs(array).max(-2, keepdims=True) / 127 + 1e-12
        return {"levels": np.rint(array / step).astype(np.int8), "step": step}

    return map_tree(lambda array: stored(np.asarray(array, np.float32)), members)


def from_eight_bits(stored: Tree) -> Tree:
    if not isinstance(stored, dict):
        return stored
    if "levels" in stored:
        return stored["levels"] * stored["step"]
    return {name: from_eight_bits(branch) for name, branch in stored.items()}
