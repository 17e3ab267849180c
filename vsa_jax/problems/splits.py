"""Seeded, disjoint training, validation and test splits for either recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from vsa_jax.problems import chat_data, paper_data
from vsa_jax.problems.examples import Example
from vsa_jax.problems.rules import OWN_RULES, Problem
from vsa_jax.problems.wording import Wording
from vsa_jax.recipes import RECIPES, RecipeName

QUESTIONS_PER_HELD_OUT_PREFIX = 4
DEFAULT_EXEMPLAR_POOL = 2000


@dataclass(frozen=True)
class DataSettings:
    recipe: RecipeName
    train_size: int
    validation_size: int
    test_size: int
    exemplar_pool: int
    hold_out: tuple[str, ...]
    seed: int
    own_rules: tuple[str, ...] = ()

    @property
    def rules(self) -> tuple[str, ...]:
        return (*RECIPES[self.recipe].rules, *self.own_rules)

    @property
    def trained_rules(self) -> tuple[str, ...]:
        return tuple(rule for rule in self.rules if rule not in self.hold_out)

    def held_out_pool(self, size: int) -> int:
        """How many prefixes `size` validation or test questions share."""
        return min(self.exemplar_pool, max(1, size // QUESTIONS_PER_HELD_OUT_PREFIX))


def build_splits(
    settings: DataSettings, own: Sequence[Example] | None = None, test_only: bool = False
) -> dict[str, list[Example]]:
    """Draw the three splits. `own` problems take the place of the drawn training ones."""
    taken: set[Problem] = {e.problem.canonical() for e in own or () if e.problem}
    splits = {}
    # Test comes first, so that it stays the same at any training size.
    for split, size in (
        ("test", settings.test_size),
        ("validation", settings.validation_size),
        ("train", settings.train_size),
    ):
        rng = Random(f"{settings.seed}/{split}")
        rules = settings.rules if split == "test" else settings.trained_rules
        pool = settings.exemplar_pool if split == "train" else settings.held_out_pool(size)
        given = own if split == "train" else None
        if settings.recipe == "paper":
            examples = given or paper_data.draw_examples(rules, size, taken, rng)
            splits[split] = paper_data.with_exemplars(examples, pool, rng)
        else:
            own_rules = [OWN_RULES[rule] for rule in settings.trained_rules if rule in OWN_RULES]
            wording = Wording(rng, RECIPES[settings.recipe].places, own_rules)
            size = 2 * len(given) if given else size
            examples = chat_data.draw_examples(split, rules, size, taken, wording)
            if given:
                near_misses = [example for example in examples if example.problem is None]
                examples = [*map(chat_data.with_spans, given), *near_misses]
            splits[split] = chat_data.with_contexts(examples, rules, pool, wording)
        if test_only:
            break
    return splits
