"""The operands of logarithms, of inverse trigonometric functions and of ranges."""

from random import Random

from vsa_jax.recipes.pointing.fillers import numbers
from vsa_jax.text.templates import Fillers

_CHOICES = {
    "angles": "{degrees|degrees|degrees|deg|radians|radians|rad}",
    "in_angles": "{|| in {unit:angles}|, in {unit:angles}| ({unit:angles})}",
    "ratio": "{{sine}|{sine}|{sine}|-{sine}|1/2|1|-1|0|3/5|0.5|5/13}",
    "slope": "{{ratio}|{small}|{bare}}",
    "integers": "{integers|numbers|whole numbers|natural numbers|the integers|the numbers}",
}


def fillers(rng: Random) -> Fillers:
    base = rng.choice((2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16))
    start = rng.choice((1, 1, 1, 0, rng.randint(2, 60), rng.randint(2, 900)))
    found = {
        **numbers.common(rng),
        "base": lambda: str(base),
        "subscript": lambda: str(base).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")),
        "power": lambda: str(rng.choice((base ** rng.randint(2, 7), rng.randint(2, 5000)))),
        "sine": lambda: f"0.{rng.randint(1, 10 ** rng.randint(1, 3) - 1)}",
        "bare": lambda: f"{rng.uniform(0, 20):.{rng.randint(1, 3)}f}",
        "start": lambda: str(start),
        "end": lambda: str(rng.choice((start + rng.randint(5, 300), 1000 * rng.randint(1, 9)))),
    }
    return numbers.with_choices(found, _CHOICES, rng)
