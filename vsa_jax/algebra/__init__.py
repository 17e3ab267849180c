"""Holographic reduced representations, and problems written in them."""

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import bind, bundle, cleanup, inverse, power, similarity, unbind, unitary

__all__ = [
    "Codebook",
    "bind",
    "bundle",
    "cleanup",
    "inverse",
    "power",
    "similarity",
    "unbind",
    "unitary",
]
