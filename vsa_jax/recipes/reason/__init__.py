"""The `reason` recipe: a whole expression, in everyday wording, read symbol by symbol."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Int

from vsa_jax.errors import UserError
from vsa_jax.recipes.chat.examples import with_spans
from vsa_jax.recipes.reason.data import draw_examples, draw_worked, label_problem
from vsa_jax.recipes.reason.data.labels import label_tokens
from vsa_jax.recipes.recipe import Figures, Layers, Recipe, RunPlain, Split, Training
from vsa_jax.symbolic.rules import BUILT_IN_RULES
from vsa_jax.tables.examples import Example
from vsa_jax.text.prompts import Prompt, Prompter

if TYPE_CHECKING:
    from vsa_jax.block.reader import Reader, Watcher

# As shares of the model's depth. Extraction takes time in proportion to the read layer.
READ_DEPTH = 9 / 32
WRITE_DEPTH = 24 / 32


class Reason(Recipe):
    name = "reason"
    rules = tuple(BUILT_IN_RULES)
    sizes = (64_000, 2_000, 2_000)
    worked_size = 3_200
    operands = range(1 - 10**18, 10**18)
    # Three of four members reach 0.75, and one of two 0.5. Chosen on development questions.
    threshold = 0.7
    epochs = 8
    members = 4
    fit_options = (*Recipe.fit_options, "start_from")
    near_misses = "look_alikes"

    def examples(self, split: Split) -> list[Example]:
        hold_out = [rule for rule in self.rules if rule not in split.rules]
        if len(hold_out) == len(self.rules):
            raise UserError(
                "`reason` needs a built-in rule to train on. Hold out fewer, or use `chat`."
            )
        drawn = draw_examples(
            split.name, split.size, split.rng, split.own_rules, split.pool, hold_out
        )
        # Only the user's problems are kept apart: small sums are bound to recur in every split.
        drawn = [e for e in drawn if not (e.problem and e.problem.canonical() in split.taken)]
        # The user's problems take the place of drawn problems of a rule, not of expressions.
        turns = [*split.given, *(e for e in drawn if not e.problem)] if split.given else drawn
        if split.worked_size:
            turns += draw_worked(split.name, split.worked_size, split.rng)
            split.rng.shuffle(turns)
        return turns

    def label(self, example: Example) -> Example:
        return label_problem(with_spans(example))

    def cached_layers(
        self, depth: int, layers: Layers | None, token_layers: Layers | None
    ) -> tuple[Layers, Layers]:
        return layers or (), token_layers or (min(depth - 1, max(1, round(depth * READ_DEPTH))),)

    def window(self, prompt: Prompt, example: Example) -> slice:
        """A watcher also sees the token before a reply, from which the first is chosen."""
        _, start, stop = prompt.turns[-1]
        return slice(start - 1 if example.is_worked else start, stop)

    def token_labels(
        self, example: Example, prompt: Prompt, prompter: Prompter
    ) -> Int[np.ndarray, "token label"]:
        _, start, stop = prompt.turns[-1]
        before = [(0, 0)] if example.is_worked else []
        return label_tokens(example.question, [*before, *prompt.turn_offsets[: stop - start]])

    def fit(self, training: Training, layer: int, progress: Path) -> tuple["Reader", Figures]:
        from vsa_jax.recipes.reason.fit import fit_reader

        return fit_reader(training, layer, progress, self.threshold)

    def fit_watcher(
        self, training: Training, reader: Any, run_plain: RunPlain, progress: Path
    ) -> tuple["Watcher", Figures]:
        from vsa_jax.recipes.reason.watching.fit import fit_watcher

        return fit_watcher(training, reader, run_plain, progress, self.threshold)

    def write_layer(self, depth: int) -> int:
        return min(depth - 1, round(depth * WRITE_DEPTH))
