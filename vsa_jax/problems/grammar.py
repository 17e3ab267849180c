"""Reads the phrasing files, and expands their templates. docs/chat.md gives the syntax."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from random import Random

Sections = dict[str, list[str]]
Fillers = Mapping[str, Callable[[], str]]


@cache
def read_sections(*names: str) -> Sections:
    sections: Sections = defaultdict(list)
    for name in names:
        text = files(__package__).joinpath("phrasings", f"{name}.txt").read_text(encoding="utf-8")
        for line in text.splitlines():
            if header := re.fullmatch(r"\[([\w ]+)\]", line):
                section = sections[header[1]]
            elif line.strip() and not line.startswith("#"):
                section.append(line)
    return dict(sections)


def sections_under(sections: Sections, prefix: str) -> Sections:
    """The sections named `prefix NAME`, by NAME."""
    start = f"{prefix} "
    return {n.removeprefix(start): lines for n, lines in sections.items() if n.startswith(start)}


def expand(template: str, rng: Random, fillers: Fillers) -> str:
    """Pick one of each `{a|b}`, and replace each `{name}` by what its filler returns."""
    output, depth = [], 0
    options = [""]
    for character in template:
        depth -= character == "}"
        if depth == 0 and character == "}":
            is_name = len(options) == 1
            output.append(
                fillers[options[0]]() if is_name else expand(rng.choice(options), rng, fillers)
            )
            options = [""]
        elif depth == 1 and character == "|":
            options.append("")
        elif depth > 0:
            options[-1] += character
        elif character != "{":
            output.append(character)
        depth += character == "{"
    return "".join(output)
