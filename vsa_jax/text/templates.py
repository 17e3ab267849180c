"""Expands templates such as `{Add|Sum} {x} and {y}`."""

from collections.abc import Callable, Iterator, Mapping
from random import Random

Fillers = Mapping[str, Callable[[], str]]


def parse(template: str) -> Iterator[str | list[str]]:
    """Each character outside braces, and the alternatives of each outermost pair of them."""
    depth, options = 0, [""]
    for character in template:
        if character == "}":
            depth -= 1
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
        if character == "{":
            depth += 1
    if depth:
        raise ValueError(f"the braces of {template!r} do not match.")


def _expand(template: str, choose: Callable[[list[str]], str], fill: Callable[[str], str]) -> str:
    def text(part: str | list[str]) -> str:
        if isinstance(part, str):
            return part
        return fill(part[0]) if len(part) == 1 else _expand(choose(part), choose, fill)

    return "".join(map(text, parse(template)))


def expand(template: str, rng: Random, fillers: Fillers) -> str:
    """Pick one of each `{a|b}`, and replace each `{name}` by what its filler returns."""
    return _expand(template, rng.choice, lambda name: fillers[name]())


def first_choice(template: str) -> str:
    """The first of each `{a|b}`, with each `{name}` left in place."""
    return _expand(template, lambda options: options[0], "{{{}}}".format)


def choices_in(template: str) -> set[tuple[str, ...]]:
    """The names that an expansion can hold, in order."""
    found: set[tuple[str, ...]] = {()}
    for part in parse(template):
        if isinstance(part, list):
            options = {tuple(part)} if len(part) == 1 else set().union(*map(choices_in, part))
            found = {before + option for before in found for option in options}
    return found
