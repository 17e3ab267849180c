"""Numbers to round, and what they are rounded to."""

from random import Random

from vsa_jax.recipes.pointing.fillers import numbers
from vsa_jax.text.templates import Fillers

_CHOICES = {
    "value": "{{decimal}|{decimal}|{decimal}|{long}|{long}|{price}|{large}.{small}}",
    "signed": "{{value}|{value}|{value}|-{long}}",
    "price": "{$|$|£|€}{long}",
    "measured": "{long} {kg|km|m|hours|litres|lb|miles|GB|cm|seconds}",
    "unit_step": "{whole number|integer|tenth|hundredth|thousandth|0.5|0.05|half|0.25}",
    "large_step": "{ten|hundred|hundred|thousand|thousand|10|100|1000|1,000|5|50|25|500|"
    "ten thousand|20|million}",
    "sf": "{significant figures|significant figures|significant digits|sig figs|s.f.|sf|sig. fig.}",
    "nearest": "{the nearest|the nearest|nearest|the closest}",
    "fine": "{{decimals:count} {dp}|{decimals:count} {dp}|{decimals:count} {dp}|"
    "{decimals:=1} decimal place|{decimals:=one} decimal{| place}|{figures:count} {sf}|"
    "{nearest} {step:unit_step}|{nearest} {step:unit_step}|{a|a} {step:=whole number}|"
    "{decimals:count} digits after the {point|decimal point}|{decimals:=2dp}}",
    "coarse": "{{nearest} {step:large_step}|{nearest} {step:large_step}|{nearest} {step:large_step}"
    "|{a|the nearest} multiple of {step:small}|{figures:count} {sf}}",
    "coin": "{cent|cent|dollar|whole dollar|5 cents|$5|$10|10 cents}",
    "minutes": "{5 minutes|15 minutes|10 minutes|half hour|quarter hour|hour}",
}


def fillers(rng: Random) -> Fillers:
    found = {
        **numbers.common(rng),
        "long": lambda: f"{numbers.decimal(rng, 3)}{rng.randint(11, 99)}",
        "large": lambda: f"{rng.randint(101, 10 ** rng.randint(3, 7)):{rng.choice(('', ','))}}",
        "dollars": lambda: f"${numbers.decimal(rng, 3)}",
        "duration": lambda: f"{rng.randint(7, 400)} {rng.choice(('minutes', 'min', 'mins'))}",
        "negative": lambda: str(-rng.randint(1, 3)),
        "digits": lambda: str(rng.randint(101, 10 ** rng.randint(3, 6))),
        "bare": lambda: f"{rng.uniform(0, 500):.{rng.randint(3, 5)}f}",
        "digit": lambda: str(rng.randint(0, 4)),
    }
    return numbers.with_choices(found, _CHOICES, rng)
