"""Layer lists as they are typed on the command line."""

import re

from vsa_jax.errors import UserError


def parse_layers(text: str, depth: int, flag: str) -> tuple[int, ...]:
    """Sorted layer numbers. Layer n is the input of zero-based block n.

    >>> parse_layers("4,8,16-18", 32, "--layers")
    (4, 8, 16, 17, 18)
    """
    layers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise UserError(f"{flag} {text!r} is not a list of layers like 17, 0-31 or 4,8,16-20.")
        first, last = int(match[1]), int(match[2] or match[1])
        if last >= depth:
            raise UserError(f"{flag}: layer {last} is out of range. This model has 0-{depth - 1}.")
        layers.update(range(first, last + 1))
    return tuple(sorted(layers))
