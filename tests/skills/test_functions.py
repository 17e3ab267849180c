"""The functions, against the math module."""

import math
from random import Random

import pytest

from vsa_jax.skills import family
from vsa_jax.symbolic.rules import Declined


def solve(name, **operands):
    return family("functions")[name].solve({key: [str(text)] for key, text in operands.items()})


def test_they_agree_with_math():
    rng = Random(0)
    for _ in range(10):
        x, n, base = rng.randint(-99, 99) / 100, rng.randint(40, 9999), rng.randint(2, 30)
        for name in ("sin", "cos", "tan"):
            angle = getattr(math, f"a{name}")(x)
            assert float(solve(f"arc{name}", x=x).text) == pytest.approx(angle, abs=1e-6)
            degrees = solve(f"arc{name}", x=x, unit="degrees").text
            assert float(degrees) == pytest.approx(math.degrees(angle), abs=1e-6)
        assert float(solve("logarithm", x=n, y=base).value) == pytest.approx(math.log(n, base))
        assert solve("sum_range", x=base, y=n).value == sum(range(base, n + 1))


def test_exact_values_are_written_exactly():
    assert solve("logarithm", x=81, y="₃")[:3] == ("4", 4, False)
    assert solve("arcsin", x=0.5, unit="degrees")[:3] == ("30", 30, False)
    assert solve("arccos", x=1).text == "0"
    assert solve("arcsin", x=0.5)[::2] == ("0.523599", True)
    assert solve("sum_range", x=1, y=100).text == "5050"


@pytest.mark.parametrize(
    ("name", "operands"),
    [
        ("logarithm", {"x": 8, "y": 1}),
        ("logarithm", {"x": 0, "y": 2}),
        ("arccos", {"x": 1.5}),
        ("arcsin", {"x": 0.5, "unit": "turns"}),
        ("sum_range", {"x": 9, "y": 3}),
        ("sum_range", {"x": 1.5, "y": 3}),
    ],
)
def test_what_has_no_value_is_declined(name, operands):
    with pytest.raises(Declined):
        solve(name, **operands)
