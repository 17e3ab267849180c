"""The `chat` recipe: one rule on two integers of up to 12 digits, in free wording."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Int

from vsa_jax.recipes.chat.examples import PLACES, draw_examples, with_contexts, with_spans
from vsa_jax.recipes.chat.labels import token_labels
from vsa_jax.recipes.recipe import Figures, Layers, Recipe, Split, Training, paper_layer
from vsa_jax.recipes.wording.turns import Wording
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Rule
from vsa_jax.tables.examples import Example
from vsa_jax.text.prompts import GROUP_DIGITS, Prompt, Prompter

if TYPE_CHECKING:
    from jaxtyping import PyTree

    from vsa_jax.algebra.codebook import Codebook
    from vsa_jax.block.reader import Reader


class Chat(Recipe):
    name = "chat"
    rules = tuple(BUILT_IN_RULES)
    sizes = (72_000, 3_000, 3_000)
    operands = range(1 - 10**PLACES, 10**PLACES)
    threshold = 0.5  # the knee of coverage against false fires, on held-out validation wording
    epochs = 6

    def examples(self, split: Split) -> list[Example]:
        wording = Wording(split.rng, PLACES, split.own_rules)
        size = 2 * len(split.given) if split.given else split.size
        drawn = draw_examples(split.name, split.rules, size, split.taken, wording)
        if split.given:
            drawn = [*map(with_spans, split.given), *(e for e in drawn if e.problem is None)]
        return with_contexts(drawn, split.rules, split.pool, wording)

    def label(self, example: Example) -> Example:
        return with_spans(example)

    def cached_layers(
        self, depth: int, layers: Layers | None, token_layers: Layers | None
    ) -> tuple[Layers, Layers]:
        usual = paper_layer(depth)
        return (*(layers or range(depth)), usual), token_layers or (usual,)

    def token_labels(
        self, example: Example, prompt: Prompt, prompter: Prompter
    ) -> Int[np.ndarray, "token label"]:
        # A token with more digits than an operand has overflows it, whatever the rest are.
        return token_labels(example, prompt, min(max(GROUP_DIGITS, prompter.most_digits), PLACES))

    def fit(self, training: Training, layer: int, progress: Path) -> tuple["Reader", Figures]:
        from vsa_jax.recipes.chat.fit import fit_reader

        return fit_reader(training, layer, progress, self.threshold)

    def open_reader(
        self,
        codebook: "Codebook",
        arrays: "PyTree",
        record: Mapping[str, Any],
        rules: Mapping[str, Rule],
    ) -> "Reader":
        from vsa_jax.recipes.chat.reader import TurnEncoder, TurnReader

        return TurnReader(codebook, TurnEncoder(**arrays), record["layer"], rules)
