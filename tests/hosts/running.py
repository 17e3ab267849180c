"""Shorthand for running a host on token ids."""

from types import SimpleNamespace

from vsa_jax.generation.loop import Draft, Request, decode
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import HOSTS, open_host
from vsa_jax.text.prompts import Prompt

__all__ = ["HOSTS", "greedy", "opened"]


def opened(files, backend, dtype="float32"):
    return open_host(files, ModelOptions(backend=backend, dtype=dtype))


def greedy(host, prompts, steps, stop_ids=(), edit=None):
    drafts = [
        Draft(Request(Prompt(ids, ()), steps, stop_ids), SimpleNamespace()) for ids in prompts
    ]
    decode(host, host.prefill(prompts), drafts, edit or {})
    return [draft.ids for draft in drafts]
