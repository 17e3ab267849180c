"""Exact, rule-based reasoning inside a frozen LLaMA's forward pass."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vsa_jax.lm import NeurosymbolicLM, Reply, Trace, UserError
    from vsa_jax.problems.own_rules import rule

__all__ = ["NeurosymbolicLM", "Reply", "Trace", "UserError", "rule"]


def __getattr__(name: str) -> object:
    # Lazy, so that the modules that need no JAX import none.
    if name in __all__:
        module = {"rule": "problems.own_rules", "UserError": "errors"}.get(name, "lm")
        return getattr(import_module(f"vsa_jax.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
