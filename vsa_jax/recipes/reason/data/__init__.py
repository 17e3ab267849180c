"""The `reason` recipe's training data: messages, and the symbols that they are to be read as."""

from vsa_jax.recipes.reason.data.mixture import draw_examples, training_templates
from vsa_jax.recipes.reason.data.problems import label_problem
from vsa_jax.recipes.reason.data.workings import draw_worked

__all__ = ["draw_examples", "draw_worked", "label_problem", "training_templates"]
