"""A whole file's rows as a list."""

from vsa_jax.tables.problems import negatives, placed_problems


def read_problems(*args, **kwargs):
    return [example for _, example in placed_problems(*args, **kwargs)]


def read_negatives(*args, **kwargs):
    return list(negatives(*args, **kwargs))
