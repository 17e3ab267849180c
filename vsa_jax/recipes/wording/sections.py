"""Reads the phrasing files: templates, one a line, under `[section]` lines."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files

Sections = dict[str, list[str]]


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
