"""Reads the phrasing files, and expands their templates. docs/chat.md gives the syntax."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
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


def _parse(template: str) -> Iterator[str | list[str]]:
    """Each character outside braces, and the alternatives of each outermost pair of them."""
    depth, options = 0, [""]
    for character in template:
        depth -= character == "}"
        if depth < 0:
            break
        if depth == 0 and character == "}":
            yield options
            options = [""]
        elif depth == 1 and character == "|":
            options.append("")
        elif depth > 0:
            options[-1] += character
        elif character != "{":
            yield character
        depth += character == "{"
    if depth:
        raise ValueError(f"the braces of {template!r} do not match.")


def _expand(template: str, choose: Callable[[list[str]], str], fill: Callable[[str], str]) -> str:
    def text(part: str | list[str]) -> str:
        if isinstance(part, str):
            return part
        return fill(part[0]) if len(part) == 1 else _expand(choose(part), choose, fill)

    return "".join(map(text, _parse(template)))


def expand(template: str, rng: Random, fillers: Fillers) -> str:
    """Pick one of each `{a|b}`, and replace each `{name}` by what its filler returns."""
    return _expand(template, rng.choice, lambda name: fillers[name]())


def first_choice(template: str) -> str:
    """The first of each `{a|b}`, with each `{name}` left in place."""
    return _expand(template, lambda options: options[0], "{{{}}}".format)


def choices_in(template: str) -> set[tuple[str, ...]]:
    """The names that an expansion can hold, in order."""
    found: set[tuple[str, ...]] = {()}
    for part in _parse(template):
        if isinstance(part, list):
            options = {tuple(part)} if len(part) == 1 else set().union(*map(choices_in, part))
            found = {before + option for before in found for option in options}
    return found
