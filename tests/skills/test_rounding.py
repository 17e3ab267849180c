"""Rounding, against the decimal module."""

import decimal
from decimal import Decimal
from random import Random

import pytest

from vsa_jax.skills import family
from vsa_jax.symbolic.rules import Declined

MODES = {
    "round_up": decimal.ROUND_CEILING,
    "round_down": decimal.ROUND_FLOOR,
    "truncate": decimal.ROUND_DOWN,
    "round_nearest": decimal.ROUND_HALF_UP,
}


def solve(name, x, **precision):
    copied = {key: [str(text)] for key, text in {"x": x, **precision}.items()}
    return family("rounding")[name].solve(copied).text


@pytest.mark.parametrize(("name", "mode"), MODES.items())
def test_it_agrees_with_decimal(name, mode):
    rng = Random(0)
    for _ in range(200):
        sign = rng.choice((1, -1))
        x, n = Decimal(sign * rng.randint(10**4, 10**8)).scaleb(-4), rng.randint(1, 5)
        assert solve(name, x, decimals=n) == str(x.quantize(Decimal(10) ** -n, mode))
        assert Decimal(solve(name, x, figures=n)) == decimal.Context(n, mode).plus(x)
        assert Decimal(solve(name, x, step=5 * n)) == (x / 5 / n).quantize(1, mode) * 5 * n


@pytest.mark.parametrize(
    ("name", "x", "precision", "answer"),
    [
        ("truncate", "5.678", {"decimals": 2}, "5.67"),
        ("round_up", "1210", {"step": "hundred"}, "1300"),
        ("round_down", "12.678", {"decimals": 2}, "12.67"),
        ("round_nearest", "1234", {"decimals": -2}, "1200"),
        ("round_up", "9.991", {"figures": 3}, "10.0"),
        ("round_up", "17.2", {}, "18"),
        ("round_down", "£18,764.89", {"step": "whole pound"}, "18764"),
        ("round_down", "£87.65", {"step": "whole pounds"}, "87"),
        ("round_up", "$4.321", {"step": "cent"}, "4.33"),
        ("round_down", "$4.3219", {"step": "thousandth"}, "4.321"),
        ("round_up", "47 minutes", {"step": "quarter hour"}, "60 minutes"),
    ],
)
def test_answers(name, x, precision, answer):
    assert solve(name, x, **precision) == answer


@pytest.mark.parametrize(
    ("name", "x", "precision"),
    [
        ("round_up", "1210", {}),
        ("round_up", "12.5", {"step": 0}),
        ("round_up", "12.5", {"step": "prime"}),
        ("round_up", "12.5", {"step": "kg"}),
        ("round_up", "12.55", {"step": 5, "decimals": 1}),
        ("round_nearest", "1250", {"decimals": -2}),
        ("truncate", "1.5", {"decimals": 10**9}),
    ],
)
def test_doubt_is_declined(name, x, precision):
    with pytest.raises(Declined):
        solve(name, x, **precision)
