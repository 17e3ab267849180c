"""HTML for notebooks. All text is escaped."""

from collections.abc import Iterable, Mapping
from html import escape

# A notebook would typeset whatever stands between two dollar signs.
PLAIN = 'class="tex2jax_ignore mathjax_ignore"'


def reply_html(text: str, marks: Iterable[tuple[int, int, str]]) -> str:
    """Each mark is a start, an end, and what to show when the pointer is over it."""
    parts, done = [], 0
    for start, end, title in marks:
        marked = f'<mark title="{escape(title)}">{escape(text[start:end])}</mark>'
        parts += [escape(text[done:start]), marked]
        done = end
    return f'<pre {PLAIN} style="white-space: pre-wrap">{"".join(parts)}{escape(text[done:])}</pre>'


def table_html(fields: Mapping[str, object]) -> str:
    rows = (f"<tr><th>{escape(k)}</th><td>{escape(str(v))}</td></tr>" for k, v in fields.items())
    return f"<table {PLAIN}>{''.join(rows)}</table>"
