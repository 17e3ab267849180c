"""The paper's recipe: three-digit operands in one wording, read linearly from the last token."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vsa_jax.errors import UserError
from vsa_jax.recipes.paper.examples import PLACES, draw_examples, with_exemplars
from vsa_jax.recipes.recipe import Figures, Layers, Recipe, Split, Training, paper_layer
from vsa_jax.storage.run import Run
from vsa_jax.symbolic.rules import PAPER_RULES, Rule
from vsa_jax.tables.examples import Example

if TYPE_CHECKING:
    from jaxtyping import PyTree

    from vsa_jax.algebra.codebook import Codebook
    from vsa_jax.block.reader import Reader
    from vsa_jax.recipes.decoder import Affine


class Paper(Recipe):
    name = "paper"
    rules = PAPER_RULES
    hold_out = ("addition", "division")
    sizes = (20_000, 200, 2_000)
    operands = range(10**PLACES)
    threshold = 0.8
    answer_code = "digits"
    epochs = 1000
    fit_options = ("fit",)
    exemplars = True
    caveat = (
        "A `paper` block expects two worked examples before the question, and even then misreads "
        "many operands. `extract.dump --recipe reason` or `--recipe chat` gives one that does not."
    )

    def examples(self, split: Split) -> list[Example]:
        drawn = split.given or draw_examples(split.rules, split.size, split.taken, split.rng)
        return with_exemplars(drawn, split.pool, split.rng)

    def cached_layers(
        self, depth: int, layers: Layers | None, token_layers: Layers | None
    ) -> tuple[Layers, Layers]:
        if token_layers:
            raise UserError("--token-layers needs another recipe: `paper` reads the last token.")
        return (*(layers or range(depth)), paper_layer(depth)), ()

    def fit(self, training: Training, layer: int, progress: Path) -> tuple["Reader", Figures]:
        from vsa_jax.recipes.paper.fit import fit_reader

        return fit_reader(training, layer, progress, self.threshold)

    def open_reader(
        self,
        codebook: "Codebook",
        arrays: "PyTree",
        record: Mapping[str, Any],
        rules: Mapping[str, Rule],
    ) -> "Reader":
        from vsa_jax.recipes.paper.reader import Affine, LinearReader

        return LinearReader(codebook, Affine(**arrays), record["layer"], rules)

    def check_write_layers(self, run: Run, layers: Layers) -> None:
        if missing := sorted(set(layers) - set(run.settings.layers)):
            raise UserError(
                f"--write-layers: layer {missing[0]} is not cached. Extract it with --layers."
            )

    def fitted_decoder(
        self, training: Training, reader: Any, layer: int, progress: Path
    ) -> "Affine":
        from vsa_jax.recipes.paper.fit import LinearFitter

        fitter = LinearFitter.create(training, reader.codebook)
        return fitter.decoder(reader.encoder, reader.layer, layer, progress)
