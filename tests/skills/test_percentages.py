"""Each backward percentage undoes the forward one."""

from fractions import Fraction
from random import Random

import pytest

from vsa_jax.skills import family
from vsa_jax.symbolic.rules import Declined


def solve(name, x, y, **others):
    copied = {key: [str(text)] for key, text in {"x": x, "y": y, **others}.items()}
    return family("percentages")[name].solve(copied)


def test_backwards_undoes_forwards():
    rng = Random(0)
    for _ in range(100):
        net, percent = rng.randint(1, 10**5), rng.randint(1, 99)
        rate, part = f"{percent}%", Fraction(net * percent, 100)
        assert solve("percent_of", net, rate).value == part
        assert solve("percent_added", net, rate).value == net + part
        assert solve("percent_off", net, rate).value == net - part
        assert solve("whole_of", part, rate).value == net
        assert solve("before_rise", net + part, rate).value == net
        assert solve("tax_contained", net + part, rate).value == part
        assert solve("before_discount", net - part, rate).value == net


@pytest.mark.parametrize(
    ("name", "x", "y", "answer"),
    [
        ("before_rise", "£186", "20%", "155"),
        ("before_rise", "119", "19%", "100"),
        ("before_discount", "$67.50", "25%", "90"),
        ("percent_of", "4000", "5‰", "20"),
        ("percent_of", "45 grand", "20%", "9000"),
        ("percent_of", "$1m", "25 bps", "2500"),
        ("percent_of", "3 kg", "ten per cent", "0.3 kg"),
        ("percent_added", "$19.99", "8.25%", "21.64"),
        ("points_added", "4.5%", "25 bps", "4.75%"),
        ("points_off", "4.5%", "half a percentage point", "4%"),
    ],
)
def test_answers(name, x, y, answer):
    assert solve(name, x, y).text == answer


def test_points_between_and_places():
    assert solve("points_between", "4.75%", "4.5%", unit="basis points").text == "25"
    assert solve("before_rise", "100", "19%", places="one")[:3] == (
        "84.0",
        Fraction(10000, 119),
        True,
    )


@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        ("percent_of", "200", "10-15%"),
        ("percent_of", "200", "15"),
        ("percent_of", "200", "2 percentage points"),
        ("percent_of", "20 °C", "10%"),
        ("percent_added", "4.5%", "10%"),
        ("points_added", "4.5%", "10%"),
        ("before_discount", "50", "100%"),
        ("before_discount", "50", "120%"),
    ],
)
def test_doubt_is_declined(name, x, y):
    with pytest.raises(Declined):
        solve(name, x, y)
