"""The expression language, from symbols to what is written."""

import decimal
import math
import random
import re
import time
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vsa_jax.symbolic.calculation import calculate, read_number
from vsa_jax.symbolic.own_rules import rule
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Declined, Faulty
from vsa_jax.symbolic.vocabulary import INFIX, LISTS, POSTFIX, PREFIX, SYMBOLS

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
integers = st.integers(-(10**18) + 1, 10**18 - 1)
naturals = st.integers(2, 10**12)


def symbols(text):
    """Symbols, where those of one character need no spaces between them."""
    return re.findall(r"rule:\w+|[a-z]+|//|<<|>>|\S", text)


def run(text, *args, **kwargs):
    return calculate(symbols(text), *args, **kwargs)


def table(text):
    """Cases written as `left => right`, with two or more spaces between cases."""
    return [tuple(case.split(" => ")) for case in re.split(r"\s{2,}", text.strip())]


EXACT = """
    1,200 + 1 => 1201       .5 + 0.25 + 0 => 0.75       2E-2 * 50 => 1      1E-05 * 2 => 0.00002
    6.02E23 * 2 => 1204000000000000000000000            85 thousand / 4 => 21250
    2.5 million + 1 => 2500001      2 ten 3 * 1 dozen => 276        2 ten . 5 * 2 => 41
    3 hundred 5 thousand 2 hundred 1 + 0 => 305201      12 hundred + 1 => 1201
    2 and 1 frac 2 * 2 => 5         - 2 and 1 frac 2 * 2 => -5
    2 and 1 frac 2 million / 5 => 500000
    hex xf xf + 1 => 256            bin 1010 xor bin 0110 => 12     1010 & 255 => 242
    - 2 ^ 2 => -4       2 ^ 3 ^ 2 => 512        2 ^ - 1 => 0.5      5 - - 3 => 8    - 5 + 3 => -2
    6 / 2 * (1 + 2) => 9            2 + 3 * 4 => 14     5 ! + 3 => 123      1 << 20 => 1048576
    6 / 3 frac 4 => 8               7.5 / (3 frac 4) => 10      7 + 0.5 then / 3 frac 4 => 10
    1 frac 2 / 1 frac 4 => 2        8 frac 4 frac 2 => 1        2 frac 4 ^ 2 => 0.125
    2 ^ 3 frac 4 => 2               6 frac 3 ! => 1             2 frac 3 * 90 => 60
    sqrt 9 frac 4 => 1.5            sqrt (9) frac 4 => 0.75     sqrt 16 + 9 => 13
    sqrt (1764) => 42       8 ^ (1 frac 3) => 2     log 1000 => 3       ln e => 1
    ln e ^ 2 => 2
    sin 30 deg => 0.5       cos (pi) => -1          sin (pi) => 0       sqrt (2) ^ 2 => 2
    tan 45 deg * 2 => 2     sin (pi / 6) => 0.5     cos (2 * 30 deg) => 0.5     ln 8 / ln 2 => 3
    3 root 27 => 3          cbrt - 8 => -2          2 logbase 8 + 1 => 4
    2 logbase (8) ^ 2 => 9
    2 ^ 6 swap logbase 4 => 3       floor (sqrt 2 * sqrt 8) => 4        (- 1) ^ (10 ^ 30 + 1) => -1
    half sum 1;2;3 => 3     mean 3;4;8 => 5         sum (120;340;560) => 1020   max (1;2) * 3 => 6
    lcm (100;250;400) => 2000       sum (1 + 2);3 => 6      mean 1 + 1;4 => 3
    half (2 + 4) ^ 2 => 18
    3 + 4 then * 5 => 35    7 + 9 then sqrt then + 1 => 5       7 / 2 then ceil => 4
    5 swap - 9 => 4         4 swap / 20 => 5        180 swap share 45 => 25
    18 % * 64 => 11.52      80 + 15 % => 92         15 % swap - 120 => 102      45 / 25 % => 180
    80 + 15 % * 200 => 110          100 + 10 % - 10 % => 99     50 % * 20 % * 300 => 30
    100 * (1 + 12 % / 12) ^ 2 => 102.01     50 change 25 => -50     50 rise 75 => 50
    50 fall 25 => 50
    $45.60 + $12.90 => 58.50        $50 + 20 % => 60        $9 / $2 => 4.5      $1 / 8 => 0.125
    $1 share $8 => 12.5     17 mod 5 + 3 => 5       2 + 16 mod 5 => 3       (4 + 4) mod 5 => 3
    1 + 2 & 7 => 3          1 frac 2 places 3 => 0.500      0 * - 1 => 0
    1 / 2 ^ 12 => 0.000244140625
"""
ROUNDED = """
    100 / 3 => 33.333333        1 / 30 => 0.0333333     $100 / 3 => 33.33       sqrt 2 => 1.414214
    1 / 2 ^ 13 => 0.000122070   22 frac 7 places 3 => 3.143     places 2 then 10 / 3 => 3.33
    3.14159 places 2 => 3.14    85 / 2 nearest 1 => 43          - 85 / 2 nearest 1 => -43
    1250 nearest 1 hundred => 1300      1.12 nearest 0.05 => 1.10       1.3 nearest 1 frac 4 => 1.25
    1234 figures 2 => 1200      9.99 figures 2 => 10            0.012345 figures 3 => 0.0123
    - 0.001 places 2 => 0.00    $1.26 places 1 => 1.3
    pi places 20 => 3.14159265358979323846
    1.0000001 ^ 10000000 => 2.718282    $1000 * (1 + 0.05 / 12) ^ 360 => 4467.74
    exp (pi * sqrt 163) => 262537412640768744.000000
"""
DECLINED = """
    10 / 0 => 10 / 0 divides by zero    5 mod 0 => by zero      1 / sin (pi) => by zero
    0 ^ - 1 => by zero      tan 90 deg => undefined     sqrt - 4 => negative    0 ^ 0 => no agreed
    ln 0 => not positive    1 logbase 5 => base         (- 8) ^ (1 frac 3) => negative
    9 ^ 9 ^ 9 => 100 digits     1000 ! => 100 digits    70 ! => 100 digits
    10 ^ 100 => 100 digits
    1 << (1 billion) => 100 digits      1E999999 + 1 => 100 digits      0.1 ^ 1000 => 100 digits
    exp - 5000 => 100 digits            10 ^ 99 * 10 / 10 => 100 digits
    1+1+1+1+1+1+1+1+1+1+1+1+1 => 12 numbers             1000000000000000000 + 1 => 18 digits
    hex 10000000000000000 + 1 => 64 bits                last + 1 => no last result
    5 => nothing to     - 5 => nothing to       (5) => nothing to       15 % => nothing to
    5 + => too soon     (1 + 2 => too soon      1 + 2) => out of place  2 pi => out of place
    5 ! ! => out of place       1 + 2 then => too soon          rule:unknown 5 => out of place
    0755 & 0022 => leading zero         1730 - 0915 => leading zero     555 - 0178 => leading zero
    1,0825 * 200 => thousands   12345,678 - 5 => thousands      0,123 + 1 => thousands
    1.2.3 + 1 => not a number   2 thousand 3 thousand + 1 => not a number
    2 and 2 => out of place
    1 frac 2 million * 2 => scale word  1011 & 1100 => binary   sum (120,340,560) => one number
    - 7 mod 3 => whole numbers  7.5 // 2 => whole numbers       - 4 gcd 6 => whole numbers
    4 + 4 mod 5 => may mean     10 - 13 mod 5 => may mean       1 << 4 - 1 => may mean
    1 | 2 & 4 => may mean       sin pi / 4 => may mean          floor 7 / 2 => may mean
    mean 1;2;3 * 2 => may mean  12 gcd 18 + 5 => may mean       ln 8 frac ln 2 => unclear
    hex xf ^ 3 => xor           5 ^ 3 & 1 => xor                sin (30 + 15 deg) => degrees
    10 % + 5 % => percentage    50 % * 20 % => percentage       15 % + 80 => percentage
    1 frac 2 % * 8 => percentage        80 + 10 % / 2 => percentage     75 rise 50 => other way
    7.5 / 3 frac 4 => twice     (10 + 20) / 3 frac 5 => twice           $120 / 4 frac 3 => twice
    1,000 / 5 frac 2 => twice   2 E - 3 / 4 frac 2 => twice             5 ! / 2 frac 3 => twice
    17 // 6 frac 2 => twice     17 mod 6 frac 2 => twice                6 / - 3 frac 4 => twice
    8 thousand / 4 frac 2 => twice      1.5 / 2 ^ 2 frac 3 => twice
    1 / 3 places 1.5 => no way          1 / 3 nearest 0 => no way       1 / 3 figures 0 => no way
"""
NAMED = """
    - 3 + (4) => addition -3 4      5 swap - 9 => subtraction 9 5       5 swap * 9 => product 5 9
    100 frac 3 => quotient 100 3    7 // 2 => division 7 2      floor (7 / 2) => division 7 2
    2 swap / 7 then floor => division 7 2       floor (- 7 / 2) => expression -7 2
    7 mod 1000 => modulo 7 1000     abs (3 - 8) => difference 3 8       sum 3;4 => addition 3 4
    gcd (4;6) => gcd 4 6            4 lcm 6 => full_lcm 4 6     4 lcm 6 mod 1000 => lcm 4 6
    932 * 152 mod 1000 => multiplication 932 152        3 * 4 mod 5 => expression 3 4 5
    7 ^ 2 mod 5 => square_mod 7 5   square 7 mod 5 => square_mod 7 5    5 xor 3 => bitwise_xor 5 3
    1.5 + 2 => expression 3/2 2     7 / 2 places 0 => expression 7 2
    15 % swap - 9 => expression 15 9
"""
READABLE = """
    18 % * 64 => 18% of 64      120 + 80 then * 3 => (120 + 80) * 3     5 - - 3 => 5 - (-3)
    (- 2) ^ 2 => (-2)^2         - 2 ^ 2 => -2^2         9 - (4 - 1) => 9 - (4 - 1)
    1 frac 2 / 3 frac 4 => (1/2) / (3/4)    3 * 4 mod 5 => (3 * 4) mod 5    sin 30 deg => sin(30°)
    15 % swap - $120 => $120 - 15%          22 frac 7 places 3 => 22/7 to 3 places
    hex xf xf + 85 thousand => 0xFF + 85000             mean 1;2 => mean(1, 2)
"""


@pytest.mark.parametrize(("text", "written"), table(EXACT))
def test_exact(text, written):
    result = run(text)
    assert (result.text, result.value, result.rounded) == (written, Fraction(written), False)
    assert type(result.value) is (int if Fraction(written).denominator == 1 else Fraction)


@pytest.mark.parametrize(("text", "written"), table(ROUNDED))
def test_rounded(text, written):
    result = run(text)
    assert (result.text, result.rounded) == (written, True)


@pytest.mark.parametrize(("text", "reason"), table(DECLINED))
def test_declined(text, reason):
    with pytest.raises(Declined, match=reason):
        run(text)


@pytest.mark.parametrize(("text", "call"), table(NAMED))
def test_rule_and_operands(text, call):
    result = run(text)
    assert " ".join(map(str, (result.rule, *result.operands))) == call


@pytest.mark.parametrize(("text", "expression"), table(READABLE))
def test_readable(text, expression):
    assert run(text).expression == expression


def test_the_value_is_exact_unless_irrational_or_rounded_on_request():
    assert run("100 / 3").value == Fraction(100, 3)
    assert run("1.05 ^ 360").value == Fraction("1.05") ** 360
    assert run("sqrt 2").value == Fraction("1.414214")
    assert run("100 / 3 places 1").value == Fraction("33.3")


def test_an_irrational_result_is_right_to_100_digits():
    assert run("floor (sqrt 2 * 10 ^ 99)").value == math.isqrt(2 * 10**198)


def test_follow_ups():
    assert run("last * 3", run("100 / 3")).text == "100"
    assert run("half last", run("$2 + $3")).text == "2.50"
    assert run("last + 1", read_number("9" * 99)).value == 10**99
    assert run("last ^ 2", read_number("-$1,200.50")).expression == "(-$1200.50)^2"
    assert read_number("-0").text == "0"


@pytest.mark.parametrize("reply", ["", "1-2", "--1", "007", "1.2.3", "9" * 101, "9" * 5000])
def test_a_reply_that_is_not_one_number(reply):
    with pytest.raises(Declined):
        read_number(reply)


def test_own_rules():
    one = rule(phrasings=["{x}"], x=(0, 99), name="one")(lambda x: 10 // x)
    two = rule(phrasings=["{x} {y}"], x=(0, 99), y=(0, 99), name="two")(lambda x, y: 10 * x + y)
    rules = BUILT_IN_RULES | {"one": one, "two": two}
    result = run("3 swap rule:two 4", rules=rules)
    assert (result.value, result.rule, result.operands) == (43, "two", (4, 3))
    assert run("2 + 3 then rule:one", rules=rules).operands == (5,)
    with pytest.raises(Declined, match=r"one\(100\) takes 0 to 99"):
        run("rule:one 100", rules=rules)
    with pytest.raises(Faulty, match=r"one\(0\) raised ZeroDivisionError"):
        run("rule:one 0", rules=rules)


@quick
@given(
    st.lists(
        st.tuples(st.sampled_from("+-*/"), st.integers(-999, 999).filter(bool)),
        min_size=2,
        max_size=12,
    )
)
def test_precedence_is_pythons(terms):
    text = "".join(f"{operator}{number}" for operator, number in terms)[1:]
    assert run(text).value == eval(re.sub(r"\d+", r"Fraction(\g<0>)", text))


@quick
@given(naturals, naturals)
def test_a_named_rule_has_that_rules_answer(x, y):
    forms = [f"{x} {infix} {y}" for infix in ("+", "-", "*", "//", "mod", "gcd", "lcm")]
    forms += [f"{x} * {y} mod 1000", f"{x} lcm {y} mod 1000", f"{x} ^ 2 mod {y}"]
    for text in forms:
        result = run(text)
        assert result.value == BUILT_IN_RULES[result.rule].solve(x, y)


@quick
@given(integers, naturals, st.integers(0, 20))
def test_places_are_decimals_half_up(x, y, places):
    with decimal.localcontext(prec=100, rounding=decimal.ROUND_HALF_UP):
        expected = round(decimal.Decimal(x) / y, places)
    assert run(f"{x} / {y} places {places}").text == f"{expected:zf}"


@quick
@given(integers, naturals, st.integers(1, 20))
def test_figures_are_decimals_half_up(x, y, figures):
    expected = decimal.Context(figures, decimal.ROUND_HALF_UP).divide(x, y)
    assert run(f"{x} / {y} figures {figures}").value == Fraction(expected)


@quick
@given(st.integers(1, 10**6), st.sampled_from(["sqrt", "cbrt", "sin", "cos", "tan", "ln", "log"]))
def test_functions_agree_with_math(x, name):
    function = getattr(math, {"ln": "log", "log": "log10"}.get(name, name))
    assert run(f"{name} {x} figures 15").value == pytest.approx(function(x), rel=1e-12)


@quick
@given(naturals, naturals, st.integers(2, 7))
def test_a_rational_root_is_exact(x, y, n):
    assert run(f"{n} root (({x} / {y}) ^ {n})").value == Fraction(x, y)


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["0", "1", "2", "-3", ".5", "90", "$7", "1E99", "1E-99", "pi", "last"])
    a, b = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    infix = f"{a} {rng.choice(['', 'swap', 'then'])} {rng.choice([*INFIX, 'frac'])} {b}"
    calls = f"{rng.choice(PREFIX)} {a}", f"{rng.choice(LISTS)} {a} ; {b}"
    return rng.choice([infix, f"({infix})", f"{a} {rng.choice(POSTFIX)}", *calls])


def test_any_sequence_is_quickly_answered_or_declined():
    rng, last = random.Random(0), run("- 100 / 3")
    sequences = [["("] * 99, ["-"] * 98 + ["1"], ["sqrt"] * 99 + ["2"], ["1"] * 5000, [""], []]
    for _ in range(1500):
        sequence = symbols(random_expression(rng, 4) + rng.choice(["", " figures 3", " nearest 5"]))
        sequences += [sequence, rng.choices(SYMBOLS, k=rng.randrange(1, 9)), list(sequence)]
        sequences[-1][rng.randrange(len(sequence))] = rng.choice(SYMBOLS)
    answered = 0
    for sequence in sequences:
        start = time.process_time()
        try:
            assert re.fullmatch(r"(?!-[0.]*$)-?\d{1,100}(\.\d+)?", calculate(sequence, last).text)
            answered += 1
        except Declined:
            pass
        assert time.process_time() - start < 1, sequence
    assert answered > 300


@pytest.mark.parametrize(
    "text", ["8*10^6 / 4*10^2", "sin(30) + cos(60 deg)", "floor 12.678 places 2"]
)
def test_two_readings_are_declined(text):
    with pytest.raises(Declined, match="may"):
        run(text)


def test_asked_places_yield_to_the_expressions_own_and_are_not_inherited():
    third = run("100 / 3", places=2)
    assert (third.text, third.rounded, run("last * 3", third).text) == ("33.33", True, "100")
    assert run("100 / 3 places 1", places=2).text == "33.3"
    assert run("last ^ 2", run("sqrt 2")).text == "2"
