"""Amounts, percentages and points."""

from random import Random

from vsa_jax.recipes.pointing.fillers import numbers
from vsa_jax.recipes.pointing.fillers.quantities import any_quantity
from vsa_jax.text.templates import Fillers

_CHOICES = {
    "price": "{{money}|{money}|{money}|{n}}",
    "amount": "{{n}|{n}|{n}|{money}|{money}|{unusual}|{quantity}}",
    "tax": "{VAT|VAT|tax|tax|sales tax|GST|HST}",
    "extra": "{{tax}|{tax}|tip|service charge|markup|fee|surcharge|commission|gratuity}",
    "rise": "{increase|rise|raise|hike|uplift|jump|gain|price increase|bump}",
    "rose": "{rose|went up|increased|grew|climbed|jumped|was raised|has gone up}",
    "cut": "{discount|discount|reduction|markdown|cut|drop|decrease|price cut|rebate}",
    "fell": "{fell|went down|dropped|decreased|shrank|was cut|was reduced|has fallen}",
    "figure": "{rent|salary|price|bill|population|revenue|premium|fare|budget|output|membership}",
    "rate": "{rate|interest rate|yield|margin|unemployment rate|approval rating|pass rate|APR|"
    "market share|mortgage rate|conversion rate|base rate|coupon|attendance|inflation figure}",
    "incl": "{including|including|incl.|inc|inclusive of|which includes|that includes}",
    "excl": "{excluding|excl.|before|ex|not including|exclusive of}",
    "level": "{{pct}|{small}.{digit}%|{digit}.{digit}5%}",
    "points": "{{basis}|{basis}|{small} {percentage points|percentage points|points|pp|pts}|"
    "0.{digit} percentage points|{few} percentage points|{half a|one|a} percentage point}",
    "basis": "{{small}|25|50|75|{small}0|{small}5}{ bps| bps|bps|bp| bp| basis points}",
    "point_unit": "{percentage points|percentage points|basis points|basis points|bps|points|pp}",
    "mille": "{{small}|{digit}.{digit}}{‰|‰| ‰| per mille| permille}",
}


def fillers(rng: Random) -> Fillers:
    found = {
        **numbers.common(rng),
        "digit": lambda: str(rng.randint(1, 9)),
        "unusual": lambda: numbers.unusual(rng, rng.choice((0, 1, 2, 3, 4, 4, 9))),
        "quantity": lambda: any_quantity(rng),
    }
    return numbers.with_choices(found, _CHOICES, rng)
