"""How `ask` shows a reply, and where it came from."""

import os
import sys
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from rich.style import Style

from vsa_jax.block.trace import Trace

if TYPE_CHECKING:
    from vsa_jax.generation.reply import Reply

COMPUTED = Style(bold=True, color="green")


def provenance(reply: "Reply") -> str:
    trace = reply.trace
    cut = " Cut off at --max-new-tokens." if reply.cut_off else ""
    if reply.exact:
        return f"[computed: {trace.equation}]"
    if trace.fired:
        return f"[warning: the reply differs from the solution, {trace.equation}.{cut}]"
    if sums := "; ".join(inside.equation for inside in reply.traces):
        return f"[computed in the reply: {sums}. The rest is the model's own.{cut}]"
    return f"[not computed: the model alone, since {trace.reason}.{cut}]"


def highlighted(text: str, traces: Sequence[Trace], offset: int = 0) -> str:
    """On a terminal, with the computed numbers in colour. `text` is the reply from `offset` on."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    for trace in reversed(traces):
        start, end = (max(0, (place or 0) - offset) for place in (trace.start, trace.end))
        text = text[:start] + COMPUTED.render(text[start:end]) + text[end:]
    return text


def print_stream(events: Generator[str | Trace, None, "Reply"]) -> "Reply":
    traces, printed = [], 0
    while True:
        try:
            event = next(events)
        except StopIteration as end:
            print(flush=True)
            return end.value
        if isinstance(event, Trace):
            traces.append(event if event.end else event.placed_in(event.reply or ""))
        else:
            print(highlighted(event, traces, printed), end="", flush=True)
            printed += len(event)
