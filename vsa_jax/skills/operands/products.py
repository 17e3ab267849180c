"""Multiplies and divides quantities, and names the unit that results."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import permutations

from vsa_jax.skills.operands.quantities import Quantity
from vsa_jax.skills.operands.unit_names import Name
from vsa_jax.skills.operands.units import (
    MONEY,
    MONTHS,
    TEMPERATURES,
    Unit,
    convert,
    go_together,
    parse_units,
)
from vsa_jax.symbolic.rules import Declined

_LENGTH = Unit((("meter", 1),))
_HOUR = Unit((("hour", 1),))
_POWERS = ("watt", "kilowatt", "megawatt")
_WORKED = {"hour", "day", "week", "fortnight"}


def product(factors: Sequence[Quantity], divisors: Sequence[Quantity] = ()) -> Quantity:
    """Each part of a unit is taken in the first part of its kind: m × cm is in m²."""
    if not divisors and (energy := _energy(factors)):
        return energy
    parts = {part for quantity in (*factors, *divisors) for part in quantity.unit.parts}
    if parts & MONEY and len(parts & _WORKED) > 1:
        raise Declined("a paid day or week may be a working one")
    value, powers = Fraction(1), dict[Name, int]()
    for quantity, sign in [*((q, 1) for q in factors), *((q, -1) for q in divisors)]:
        if quantity.unit.parts & TEMPERATURES:
            raise Declined("a temperature cannot be multiplied or divided")
        value *= quantity.value**sign
        for name, (_, power) in zip(quantity.unit.names, quantity.unit.powers, strict=True):
            first = next((n for n in powers if go_together(_alone(n), _alone(name))), name)
            value *= convert(Fraction(1), _alone(name), _alone(first)) ** (power * sign)
            powers[first] = powers.get(first, 0) + power * sign
    left = sorted(((n, p) for n, p in powers.items() if p), key=lambda part: -part[1])
    unit = Unit(
        tuple((name.pint, power) for name, power in left),
        "/".join(_raised(name, power) for name, power in left),
        tuple(name for name, _ in left),
    )
    same = (own.units for own in factors if own.unit == unit)
    return Quantity(value, next(same, (unit,)))


def _energy(factors: Sequence[Quantity]) -> Quantity | None:
    """A power for a time, as kW × h is in kWh."""
    for power, time in permutations(factors) if len(factors) == 2 else ():
        if power.unit.simple in _POWERS and go_together(time.unit, _HOUR):
            return Quantity(power.value * time.to(_HOUR), (_for_an_hour(power),))
    return None


def _for_an_hour(power: Quantity) -> Unit:
    return parse_units(f"{power.unit.names[0].symbol}h")[0]


def quotient(x: Quantity, y: Quantity) -> Quantity:
    if y.unit.simple in _POWERS and x.unit.powers and go_together(x.unit, _for_an_hour(y)):
        return Quantity(x.to(_for_an_hour(y)) / y.value, parse_units("h"))
    if x.unit.powers and y.unit.powers and go_together(x.unit, y.unit):
        y = Quantity(y.to(x.unit), x.units)
    return product([x], [y])


def check_meaning(unit: Unit) -> None:
    """Dollars times hours, or square kilograms, show that the question meant something else."""
    is_time = unit.parts & {"second", "minute", *_WORKED}
    if len(unit.parts & MONEY) > 1 or (is_time and unit.parts & MONTHS.keys()):
        raise Declined(f"the parts of {unit.text} have no fixed ratio")
    signs = [power > 0 for _, power in unit.powers]
    raised = [Unit(((name, 1),)) for name, power in unit.powers if abs(power) > 1]
    too_high = any(abs(power) > 3 for _, power in unit.powers)
    is_plain = signs in ([], [True], [True, False]) and not too_high
    if not is_plain or not all(go_together(part, _LENGTH) for part in raised):
        raise Declined("the units of this product make no ordinary unit")


def _alone(name: Name) -> Unit:
    return Unit(((name.pint, 1),), name.symbol, (name,))


def _raised(name: Name, power: int) -> str:
    if power == 1:
        return name.forms[1] if name.forms else name.symbol
    if power == -1:
        return name.forms[0] if name.forms else name.symbol
    return ("mi" if name.pint == "mile" else name.symbol) + "²³"[abs(power) > 2]
