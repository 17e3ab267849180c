"""The released import path of `Problem`."""

from vsa_jax.symbolic.rules import Problem

__all__ = ["Problem"]
