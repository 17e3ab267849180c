"""What sets the two recipes apart: their data, their encoder and their code for the answer."""

from dataclasses import dataclass
from typing import Literal

from vsa_jax.problems.rules import PAPER_RULES, RULES

RecipeName = Literal["paper", "chat"]
AnswerCode = Literal["digits", "groups"]


@dataclass(frozen=True)
class Recipe:
    rules: tuple[str, ...]
    hold_out: tuple[str, ...]
    places: int
    """The most digits an operand may have."""
    reads_turn: bool
    """Whether the encoder sees every token of the last turn, or the last token alone."""
    answer_code: AnswerCode
    threshold: float
    exemplars: bool
    train_size: int
    validation_size: int
    test_size: int


RECIPES: dict[RecipeName, Recipe] = {
    "paper": Recipe(
        rules=PAPER_RULES,
        hold_out=("addition", "division"),
        places=3,
        reads_turn=False,
        answer_code="digits",
        threshold=0.8,
        exemplars=True,
        train_size=20_000,
        validation_size=200,
        test_size=2_000,
    ),
    "chat": Recipe(
        rules=tuple(RULES),
        hold_out=(),
        places=12,
        reads_turn=True,
        answer_code="groups",
        threshold=0.5,  # the knee of coverage against false fires, on held-out validation wording
        exemplars=False,
        train_size=72_000,
        validation_size=3_000,
        test_size=3_000,
    ),
}


def default_layer(depth: int) -> int:
    """The paper's layer 17 of 32, for a model of any depth."""
    return min(depth - 1, round(depth * 17 / 32))
