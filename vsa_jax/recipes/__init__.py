"""The recipes, by name. No code outside this package asks which recipe it has."""

from vsa_jax.errors import UserError
from vsa_jax.recipes.chat import Chat
from vsa_jax.recipes.paper import Paper
from vsa_jax.recipes.reason import Reason
from vsa_jax.recipes.recipe import Recipe
from vsa_jax.storage.run import Run

RECIPES: dict[str, Recipe] = {recipe.name: recipe for recipe in (Paper(), Chat(), Reason())}


def choose_recipe(name: str | None, has_own_rules: bool) -> Recipe:
    """With no name, the released defaults: scripts and their run folders depend on them."""
    name = name or (Chat.name if has_own_rules else Paper.name)
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}. Choose one of {', '.join(RECIPES)}.")
    return RECIPES[name]


def recipe_of(run: Run) -> Recipe:
    if (name := run.settings.data.recipe) not in RECIPES:
        raise UserError(f"{run.manifest} is damaged, or from a newer release: no recipe {name!r}.")
    return RECIPES[name]
