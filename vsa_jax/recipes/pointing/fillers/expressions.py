"""Plain arithmetic has the numbers, amounts and percentages that the skills have."""

from vsa_jax.recipes.pointing.fillers.percentages import fillers

__all__ = ["fillers"]
