"""Reads a unit, and converts between units exactly."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any

from vsa_jax.skills.operands.numbers import CURRENCIES, normalised
from vsa_jax.skills.operands.unit_names import RATES, Name, name_of
from vsa_jax.symbolic.rules import Declined

TEMPERATURES = {"degree_Celsius", "degree_Fahrenheit", "kelvin"}
COINS = {
    "cent": ("$", "€", "CAD", "AUD", "NZD", "SGD", "HKD", "ZAR"),
    "penny": ("£",),
    "paisa": ("₹",),
}
MONEY = {*CURRENCIES.values(), *COINS}
MONTHS = {"month": 1, "year": 12, "decade": 120, "century": 1200}
# These have another size in each country, but keep their ratios.
_LOCAL = {"gallon", "quart", "pint", "cup", "fluid_ounce", "tablespoon", "teaspoon"}
_RAISED = re.compile(
    r"(?i)(?:(?P<square>square|sq) |(?P<cube>cubic|cu) )?(?P<name>.+?)"
    r"(?:(?P<squared>\^?2| squared)|(?P<cubed>\^?3| cubed))?"
)


@dataclass(frozen=True)
class Unit:
    powers: tuple[tuple[str, int], ...] = ()
    """A plain number has none."""
    text: str = field(default="", compare=False)
    names: tuple[Name, ...] = field(default=(), compare=False)

    @property
    def parts(self) -> set[str]:
        return {name for name, _ in self.powers}

    @property
    def simple(self) -> str | None:
        """Its name, unless it is a power or a rate."""
        return self.powers[0][0] if [power for _, power in self.powers] == [1] else None


def unit_or_none(text: str) -> Unit | None:
    """The unit that a normalised text is."""
    spelt = " ".join(re.sub(r"(?i)\bu\.s\.?", "us", text).replace(".", " ").split())
    # In a speed, only the case of the b tells bytes from bits.
    spelt = re.sub("^([kKMG])b/s$", r"\1bps", re.sub("^([kKMG])Bps$", r"\1B/s", spelt))
    if re.fullmatch("[kmg]b/s|[KMG]BPS", spelt):
        return None
    sides = re.split(r"(?i) ?/ ?| per | an? ", RATES.get(spelt.lower(), spelt))
    found = [_raised(side) for side in sides]
    known = [side for side in found if side]
    if len(known) != len(found) or len(known) > 2:
        return None
    powers = tuple((n.pint, p * sign) for (n, p), sign in zip(known, (1, -1), strict=False))
    unit = Unit(powers, text, tuple(name for name, _ in known))
    if len(unit.parts) < len(powers) or (unit.parts & TEMPERATURES and not unit.simple):
        return None
    return unit


def _raised(text: str) -> tuple[Name, int] | None:
    if currency := CURRENCIES.get(text.lower()):
        return Name(currency, currency), 1
    if not (parts := _RAISED.fullmatch(text)) or not (name := name_of(parts["name"])):
        return None
    marks = {"square": 2, "squared": 2, "cube": 3, "cubed": 3}
    powers = [power for mark, power in marks.items() if parts[mark]] or [1]
    return (name, powers[0]) if len(powers) == 1 else None


def parse_units(text: str) -> tuple[Unit, ...]:
    """One unit, or several for one quantity, as in "feet and inches"."""
    named = normalised(text).removeprefix("decimal ")
    found = [unit_or_none(part) for part in re.split(r"(?i),? and |, | & ", named)]
    units = tuple(unit for unit in found if unit)
    if len(units) != len(found):
        raise Declined(f"{text!r} is not a known unit")
    return units


def as_meant(asked: Sequence[Unit], amount: Unit) -> Sequence[Unit]:
    """The pounds that are asked of British money are no weight."""
    is_sterling = amount.simple in ("£", "penny") and [own.simple for own in asked] == ["pound"]
    return parse_units("£") if is_sterling and asked[0].text.lower().startswith("pound") else asked


def convert(amount: Fraction, old: Unit, new: Unit) -> Fraction:
    if old == new:
        return amount
    if old.simple in TEMPERATURES and new.simple in TEMPERATURES:
        if _registry().convert(amount, old.simple, "kelvin") < 0:
            raise Declined("nothing is colder than absolute zero")
        return Fraction(_registry().convert(amount, old.simple, new.simple))
    if not (old.powers and new.powers and go_together(old, new)):
        names = (unit.text or "a bare number" for unit in (old, new))
        raise Declined("{} and {} do not go together".format(*names))
    _check_sizes(old.parts ^ new.parts)
    return amount * _measure(old)[0] / _measure(new)[0]


def go_together(first: Unit, second: Unit) -> bool:
    moneys = (first.parts | second.parts) & MONEY
    if len(moneys) > 1 and not any(moneys == {c, big} for c in COINS for big in COINS[c]):
        return False
    return first == second or _measure(first)[1] == _measure(second)[1]


def _check_sizes(names: set[str]) -> None:
    if "ton" in names:
        raise Declined("a ton may be short, long or metric")
    if not names & _LOCAL:
        return
    liquids = {name for name in names if name in _LOCAL or name.startswith("US_")}
    others = {name for name in names - liquids if "[length]" in _size(name)[1]}
    # A pint has 16 fluid ounces in the US, and 20 in Britain.
    is_us = not liquids <= _LOCAL
    pints = names & {"gallon", "quart", "pint"} and names & {"fluid_ounce"} and not is_us
    if others or pints or len(liquids) < 2:
        raise Declined("gallons, pints, cups and spoons have several sizes: say US or imperial")


def _measure(unit: Unit) -> tuple[Fraction, dict[str, int]]:
    size, dimensions = Fraction(1), Counter[str]()
    for name, power in unit.powers:
        own, kinds = _size(name)
        size *= own**power
        dimensions.update({kind: n * power for kind, n in kinds.items()})
    return size, {kind: n for kind, n in dimensions.items() if n}


@cache
def _size(name: str) -> tuple[Fraction, dict[str, int]]:
    if name in MONEY:
        return Fraction(1, 100 if name in COINS else 1), {"money": 1}
    if name in MONTHS:  # They have no fixed number of days.
        return Fraction(MONTHS[name]), {"months": 1}
    if name == "acre":  # pint's is the old survey acre.
        return 43560 * _size("foot")[0] ** 2, {"[length]": 2}
    if name.endswith("spoon"):  # pint's are those of the US.
        name = name.removeprefix("US_")
    size, root = _registry().get_root_units(name, check_nonmult=False)
    return Fraction(size), {k: int(n) for k, n in root.dimensionality.items()} or {"data": 1}


@cache
def _registry() -> Any:
    import pint  # It takes most of a second, and most questions have no units.

    return pint.UnitRegistry(non_int_type=Fraction)
