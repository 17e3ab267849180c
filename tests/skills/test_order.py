import datetime as dt
from fractions import Fraction
from random import Random

import pytest

from vsa_jax.skills import family
from vsa_jax.symbolic.rules import Declined


def answer(name, **operands):
    return family("order")[name].solve({key: [text] for key, text in operands.items()}).text


def numeral(rng):
    whole, part = rng.randint(-99, 99), rng.randint(1, 99)
    return rng.choice((f"{whole}", f"{whole}.{part}", f"{whole or 1}/{part}"))


def test_numbers_are_ordered_as_fractions_are():
    rng = Random(0)
    for _ in range(60):
        texts = [numeral(rng) for _ in range(rng.randint(2, 50))]
        separator = rng.choice((", ", "; ", ","))
        for name, reverse in (("sort_ascending", False), ("sort_descending", True)):
            expected = separator.join(sorted(texts, key=Fraction, reverse=reverse))
            assert answer(name, items=separator.join(texts)) == expected
        x, y = texts[:2]
        assert (answer("is_larger", x=x, y=y) == "Yes") == (Fraction(x) > Fraction(y))
        assert (answer("is_smaller", x=x, y=y) == "Yes") == (Fraction(x) < Fraction(y))
        if Fraction(x) != Fraction(y):
            assert answer("larger", x=x, y=y) == max(x, y, key=Fraction)
            assert answer("smaller", x=x, y=y) == min(x, y, key=Fraction)


@pytest.mark.parametrize("form", ["%B %d, %Y", "%d %b %Y", "%Y-%m-%d"])
def test_dates_are_ordered_as_datetime_orders_them(form):
    days = [dt.date.fromordinal(n) for n in Random(0).sample(range(720_000, 745_000), 30)]
    written = ", ".join(day.strftime(form) for day in days)
    expected = ", ".join(day.strftime(form) for day in sorted(days))
    assert answer("sort_ascending", items=written) == expected


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ("8.12", "8.7", "8.7"),
        ("0.3", "25%", "0.3"),
        ("3 lb", "1.5 kg", "1.5 kg"),
        ("5 ft 11 in", "179 cm", "5 ft 11 in"),
        ("20 °C", "70 °F", "70 °F"),
        ("$1,200.50", "$950", "1200.50"),
        ("1.2 million", "950,000", "1.2 million"),
        ("25/3/2025", "4/5/2025", "4/5/2025"),
        ("0.5", "1/2", "They are equal"),
    ],
)
def test_the_larger_of_two(x, y, expected):
    assert answer("larger", x=x, y=y) == answer("larger", x=y, y=x) == expected


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("sort_ascending", {"items": "[3, 1,200, 20]"}, "[3, 20, 1,200]"),
        ("sort_ascending", {"items": "-3 12 0"}, "-3 0 12"),
        ("sort_descending", {"items": "2,5; 10; 0,75"}, "10; 2,5; 0,75"),
        ("sort_ascending", {"pasted": "1. 30\n2. 4\n3. 12"}, "1. 4\n2. 12\n3. 30"),
        ("sort_a_to_z", {"items": "pear, Fig, éclair, and apple"}, "apple, éclair, Fig, pear"),
        ("sort_a_to_z", {"items": "pear fig apple"}, "apple fig pear"),
        ("sort_z_to_a", {"pasted": "Towns:\n- Lima\n- New York"}, "- New York\n- Lima"),
    ],
)
def test_a_list_keeps_its_form(name, operands, expected):
    assert answer(name, **operands) == expected


@pytest.mark.parametrize(
    ("name", "operands"),
    [
        ("larger", {"x": "3 kg", "y": "2 km"}),
        ("larger", {"x": "$5", "y": "€5"}),
        ("larger", {"x": "3/4/2025", "y": "4/3/2025"}),
        ("larger", {"x": "28 December", "y": "3 January"}),
        ("larger", {"x": "whale", "y": "cat"}),
        ("larger", {"x": "1.2.10", "y": "1.2.9"}),
        ("sort_ascending", {"items": "1,200,300"}),
        ("sort_ascending", {"items": "12,5, 7, 3"}),
        ("sort_ascending", {"items": "1 1/2 3/4"}),
        ("sort_ascending", {"items": "1, 2, ..., 9"}),
        ("sort_ascending", {"items": ", ".join(["1"] * 51)}),
        ("sort_a_to_z", {"items": "10, 9, 8"}),
        ("sort_a_to_z", {"items": "ice cream and cake"}),
        ("sort_a_to_z", {"items": "Newark, New York"}),
        ("sort_a_to_z", {"items": "tea, fish and chips, salt and pepper"}),
    ],
)
def test_what_has_two_readings_or_none_is_declined(name, operands):
    with pytest.raises(Declined):
        answer(name, **operands)
