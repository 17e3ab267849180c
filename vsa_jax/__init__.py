"""Exact, rule-based reasoning inside a frozen language model's forward pass."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vsa_jax.attachable import Block
    from vsa_jax.block.trace import Trace
    from vsa_jax.errors import UserError
    from vsa_jax.lm import NeurosymbolicLM, Reply
    from vsa_jax.skills.own import skill
    from vsa_jax.symbolic.own_rules import rule
    from vsa_jax.symbolic.rules import Problem

__all__ = ["Block", "NeurosymbolicLM", "Problem", "Reply", "Trace", "UserError", "rule", "skill"]

_MODULES = {
    "Block": "attachable",
    "NeurosymbolicLM": "lm",
    "Problem": "symbolic.rules",
    "Reply": "lm",
    "Trace": "block.trace",
    "UserError": "errors",
    "rule": "symbolic.own_rules",
    "skill": "skills.own",
}


def __getattr__(name: str) -> object:
    # Lazy, so that the modules that need no JAX import none.
    if name in _MODULES:
        return getattr(import_module(f"vsa_jax.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
