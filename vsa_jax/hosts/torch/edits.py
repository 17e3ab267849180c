"""Calls an edit on a torch model's states, which it is given in NumPy."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from vsa_jax.block.states import Edit
from vsa_jax.hosts.torch.model import States, to_numpy
from vsa_jax.runtime.arrays import AnyArray


def to_torch(array: Float[AnyArray, "*shape"]) -> Float[Tensor, "*shape"]:
    return torch.from_numpy(np.array(array))


def apply_edit(
    edit: Edit,
    layer: int,
    states: States,
    rows: Int[np.ndarray, " row"],
    steps: Int[np.ndarray, "row last"],
) -> States | None:
    """Edit each row's last tokens, which are at these steps. None means that nothing changed."""
    last = steps.shape[1]
    before = to_numpy(states[:, -last:]).reshape(steps.size, -1)
    after = edit[layer](before, np.repeat(rows, last), steps.ravel())
    if after is before:
        return None
    return torch.cat([states[:, :-last], to_torch(after).to(states).view(*steps.shape, -1)], 1)
