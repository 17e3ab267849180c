"""Seeded training, validation and test splits."""

from collections.abc import Sequence
from random import Random

from vsa_jax.recipes import RECIPES
from vsa_jax.recipes.recipe import Split
from vsa_jax.storage.settings import DataSettings
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.symbolic.rules import RULES
from vsa_jax.tables.examples import Example

WORKED_TO_CHECK = 16


def build_splits(
    settings: DataSettings, own: Sequence[Example] | None = None, test_only: bool = False
) -> dict[str, list[Example]]:
    """Draw the three splits. `own` problems take the place of the drawn training ones."""
    taken = {example.problem.canonical() for example in own or () if example.problem}
    trained = (RULES[name] for name in settings.trained_rules)
    own_rules = tuple(rule for rule in trained if isinstance(rule, OwnRule))
    # Test comes first, so that it stays the same at any training size.
    sizes = {"test": settings.test_size}
    if not test_only:
        sizes |= {"validation": settings.validation_size, "train": settings.train_size}
    worked = {"train": settings.worked_size, "validation": settings.worked_size // WORKED_TO_CHECK}
    return {
        name: RECIPES[settings.recipe].examples(
            Split(
                name,
                size,
                rules=settings.rules if name == "test" else settings.trained_rules,
                pool=settings.exemplar_pool if name == "train" else settings.held_out_pool(size),
                rng=Random(f"{settings.seed}/{name}"),
                taken=taken,
                own_rules=own_rules,
                given=own if name == "train" else None,
                worked_size=worked.get(name, 0),
            )
        )
        for name, size in sizes.items()
    }
