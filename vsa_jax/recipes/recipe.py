"""The interface of a recipe: a kind of training data, and the reader that is fitted to it.

A recipe subclasses `Recipe`, and takes one line in `RECIPES`. Extraction uses a recipe without
JAX, so the methods that need it import it themselves.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from jaxtyping import Float, Int

from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run
from vsa_jax.storage.settings import DEFAULT_EXEMPLAR_POOL, DataSettings
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.symbolic.rules import Problem, Rule
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import Span
from vsa_jax.text.prompts import Prompt, Prompter

if TYPE_CHECKING:
    from jaxtyping import PyTree

    from vsa_jax.algebra.codebook import Codebook
    from vsa_jax.block.reader import Reader, Watcher
    from vsa_jax.recipes.answer_code import AnswerCode
    from vsa_jax.recipes.decoder import Affine

Fit = Literal["ridge", "adam"]
Layers = tuple[int, ...]
RunPlain = Callable[[Sequence[str]], Iterable[tuple[Float[np.ndarray, "_ width"], Sequence[Span]]]]
"""Runs texts with no chat template around them. It gives each token's state and characters."""
Figures = dict[str, float]
"""On validation. `score` is the one by which the read layer is chosen."""


def paper_layer(depth: int) -> int:
    """The paper's layer 17 of 32, for a model of any depth."""
    return min(depth - 1, round(depth * 17 / 32))


@dataclass(frozen=True)
class Split:
    """One split that is to be drawn."""

    name: str
    size: int
    rules: tuple[str, ...]
    pool: int
    """How many conversations its questions share."""
    rng: Random
    taken: set[Problem]
    """Problems to keep out: the user's own, and any that the recipe added from earlier splits."""
    own_rules: tuple[OwnRule, ...]
    given: Sequence[Example] | None
    """The user's own problems, to take the place of drawn ones."""
    worked_size: int = 0


@dataclass(frozen=True)
class Start:
    """A trained block that a new one starts from."""

    reader: "Reader"
    watcher: "Watcher | None" = None
    bridge: "Affine | None" = None
    """From the new block's normalised states to this one's, if they differ."""


@dataclass(frozen=True)
class Training:
    """What a reader is fitted from."""

    run: Run
    cache: Cache
    rules: Mapping[str, Rule]
    epochs: int
    seed: int
    members: int
    fit: Fit
    without_kinds: Sequence[str]
    start: Start | None = None


class Recipe(ABC):
    name: ClassVar[str]
    rules: ClassVar[tuple[str, ...]]
    hold_out: ClassVar[tuple[str, ...]] = ()
    sizes: ClassVar[tuple[int, int, int]]
    """Of the training, validation and test splits."""
    worked_size: ClassVar[int] = 0
    """How many worked replies its watcher trains on, if it has one."""
    operands: ClassVar[range]
    """What an operand of a rule may be."""
    threshold: ClassVar[float]
    """A newly trained block is given this, and keeps it."""
    answer_code: ClassVar["AnswerCode"] = "groups"
    epochs: ClassVar[int]
    members: ClassVar[int] = 4
    fit_options: ClassVar[tuple[str, ...]] = ("members", "without_kinds")
    """The fields of `Training` that it heeds, beside `epochs` and `seed`."""
    exemplars: ClassVar[bool] = False
    """Whether its questions follow two worked examples."""
    near_misses: ClassVar[str] = "near_misses"
    """The benchmark's set of look-alikes that its gate should leave alone."""
    caveat: ClassVar[str | None] = None
    """Set if its blocks are not to be relied on: why, and what to use in their place."""

    def data_settings(self, seed: int = 0) -> DataSettings:
        pool = DEFAULT_EXEMPLAR_POOL
        return DataSettings(self.name, *self.sizes, pool, self.hold_out, seed, self.rules)

    def holds(self, example: Example) -> bool:
        """Whether it is a rule's problem, with operands that the reader can hold."""
        return bool(example.problem and all(n in self.operands for n in example.problem.operands))

    @abstractmethod
    def examples(self, split: Split) -> list[Example]:
        """Draw the split."""

    def label(self, example: Example) -> Example:
        """Give one of the user's training rows whatever labels `fit` needs."""
        return example

    @abstractmethod
    def cached_layers(
        self, depth: int, layers: Layers | None, token_layers: Layers | None
    ) -> tuple[Layers, Layers]:
        """The layers at which to cache the window's last token, and those for all its tokens."""

    def window(self, prompt: Prompt, example: Example) -> slice:
        """The tokens that the reader trains on. Extraction runs none that come later."""
        return slice(prompt.turn_start, len(prompt.ids))

    def token_labels(
        self, example: Example, prompt: Prompt, prompter: Prompter
    ) -> Int[np.ndarray, "token label"]:
        """A row for each token of the window, if the recipe caches them all."""
        raise NotImplementedError

    @abstractmethod
    def fit(self, training: Training, layer: int, progress: Path) -> tuple["Reader", Figures]:
        """Train a reader of that layer, keeping unfinished work under `progress`."""

    def open_reader(
        self,
        codebook: "Codebook",
        arrays: "PyTree",
        record: Mapping[str, Any],
        rules: Mapping[str, Rule],
    ) -> "Reader":
        """The reader whose `stored` gave these arrays and this record, if it runs in JAX."""
        raise NotImplementedError

    def fit_watcher(
        self, training: Training, reader: Any, run_plain: RunPlain, progress: Path
    ) -> tuple["Watcher", Figures]:
        """Train what lets the reader's block fire inside a reply, if `worked_size` is not 0."""
        raise NotImplementedError

    def write_layer(self, depth: int) -> int:
        return paper_layer(depth)

    def check_write_layers(self, run: Run, layers: Layers) -> None:  # noqa: B027
        """Refuse layers that a decoder cannot be trained for."""

    def fitted_decoder(
        self, training: Training, reader: Any, layer: int, progress: Path
    ) -> "Affine | None":
        """Where the fine-tune starts. With None it starts from the model's output head."""
        return None
