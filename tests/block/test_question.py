"""The audit's rule of the question. Each vetoed message has a twin that passes."""

from fractions import Fraction

import pytest

from vsa_jax import Trace
from vsa_jax.block.audit.question import misfit, other_unit


@pytest.mark.parametrize(
    ("rule", "equation", "vetoed", "passed"),
    [
        ("division", "134 / 48 = 2.79", "how many buses in total, for a trip?", "how many hours?"),
        ("division", "134 / 48 = 2.79", "How many do I need?", "How many for each child?"),
        ("division", "$120 / 4 = 30", "Me and 4 friends split $120", "4 friends split $120"),
        ("division", "$120 / 4 = 30", "$120 for four friends and me", "$120 for four of us"),
        ("division", "40 / 8 = 5", "What is 40 divided into 8?", "40 divided into 8 parts"),
        ("subtraction", "867 - 5309 = -4442", "What is 867-5309?", "What is 867 - 5309?"),
        ("multiplication", "90 * 15 = 1350", "90 is what times 15?", "What is 90 times 15?"),
        ("expression", "2 * 3! = 12", "My brain is fried, I need 2 x 3!", "What is 2 x 3!"),
        ("expression", "7! = 5040", "7!!", "7!"),
        ("expression", "half(60) = 30", "half as much again as 60", "half as much as 60"),
        ("expression", "cos(100) = 0.86", "cos of 100 gradians", "cos of 100 radians"),
        ("larger", "larger of 7.4 and 7.15 = 7.4", "Bigger by how much?", "Which is bigger?"),
        ("share", "9 as a percentage of 60 = 15", "9 wrong of 60, % right?", "9 of 60, % right?"),
        ("whole_of", "210 is 40% = 525", "40% read, 210 to go", "40% is 210"),
        ("time_in_zone", "20:00 = 10:00", "What date is it in Tokyo?", "What time is it in Tokyo?"),
        ("weekday", "yesterday = Friday", "What was the date yesterday?", "What day is that date?"),
        ("before_rise", "112 before 12% = 100", "By how many did it rise?", "How many before?"),
        ("tax_contained", "the 18% in 59 = 9", "What was the bill itself?", "And the tip itself?"),
        ("smallest", "smallest of -9, -2 = -9", "the least negative", "the most negative"),
        ("time_after", "14:30 + 12 hour = 02:30", "in 12 hour time", "in 12 hours"),
        ("age_now", "born 1980 = 44", "Age next birthday?", "Age last birthday?"),
        ("time_between", "9 to 10:30 = 1 hour 30 minutes", "as a decimal", "in hours and minutes"),
        ("time_after", "2 pm + an hour = 3 pm", "It got moved forward", "Move 2 pm forward"),
        ("date_after", "2 May + 9 days = 11 May", "brought forward 9 days", "put off 9 days"),
        ("date_span", "1 May to 9 May = 8", "days strictly between", "days between"),
        ("working_days", "1 May to 9 May = 7", "I don't work Fridays", "From Sunday 1 May"),
        ("date_after", "2 May + 5 days = 7 May", "It was moved by 5 days", "put off by 5 days"),
        ("date_before", "7 May - 5 days = 2 May", "It came 5 days early", "5 days earlier"),
        ("time_to_next_day", "5 to 6 = 25 hours", "until 6 pm today", "until 6 pm on Friday"),
        ("expression", "$80 + 25% = 100", "I earn 25% more than Jo, $80", "25% more than $80"),
        ("division", "64 / 8 = 8", "64 and 8, the latter by the former", "64 by 8"),
        ("share", "6 as a percentage of 9 = 67", "6 boys and 9 girls", "6 boys of 9 children"),
        ("sort_a_to_z", "L, IX from A to Z = IX, L", "sort by value", "sort by name"),
        ("division", "$120 / 4 = 30", "Split $120 between me and 4.", "Split $120 between 4."),
        ("division", "$180 / 3 = 60", "My sister and 3 friends split $180", "3 friends split $180"),
        ("expression", "ceil($100 / 3) = 34", "up to the cent", "up to the dollar"),
        ("difference", "difference(30, 50) = 20", "the percent difference", "the difference"),
        ("subtraction", "$75 - $92 = -17", "How much is left?", "What is the balance?"),
        ("expression", "sqrt(100) = 10", "root of one hundred and", "root of one hundred"),
        ("product", "25 * 11 = 275", "25 times 11, never mind", "25 * 11, never mind how"),
        ("convert", "5 °C in °F = 41 °F", "It warmed 5 °C", "It warmed to 5 °C"),
        ("convert", "5 °C in Fahrenheit = 41 °F", "It went up by 5 °C", "Change 5 °C"),
        ("date_after", "1 May + 9 Business days = 14 May", "We work Saturdays", "We work hard"),
        ("date_after", "3 May + the day = 4 May", "the day after the day after", "the day after"),
        ("expression", "$80 + 25% = 100", "$80, 25% already included", "$80, 25% to be included"),
        ("division", "50 / 50 = 1", "50/50", "50 / 50"),
        ("divide_up", "$100 ÷ 3, rounded up = 34", "up to the cent", "up to the dollar"),
        ("expression", "0.666 * 9 = 5.994", "0.666... * 9", "0.666 * 9"),
        ("mean", "mean(2, 7, 9) = 6", "mean of 7, <2, 9", "mean of 7, 2, 9 <3"),
        ("add", "US$8 + $5 = 13", "US$8 + NZ$5", "US$8 + US$5"),
        ("weekday", "weekday of 3 May 1600 = Wednesday", "in the Julian calendar", "in May"),
        ("date_after", "1 May + 9 working days = 14 May", "We close at Easter", "We close at 5"),
        ("addition", "700 + 1 = 701", "seven hundredths plus 1", "seven hundreds plus 1"),
        ("division", "0.5 / 2 = 0.25", "Whichever is lower: 0.5 / 2", "Work out 0.5 / 2"),
        ("division", "93 / 6 = 15.5", "93 among 6, I keep the leftovers", "93 among 6"),
        ("time_between", "8 to 9 = 1 hour", "8 last night to 9 tonight", "8 to 9 last night"),
        ("round_down", "-5.02 rounded down = -6", "Round -5.02 down", "floor(-5.02)"),
        ("round_down", "-5.2 °C rounded down = -6 °C", "the floor is -5.2 °C", "floor of -5.2 °C"),
        ("round_down", "-1.4 rounded down = -2", "the floor of the freezer, -1.4", "floor of -1.4"),
        ("round_up", "-5.7 rounded up = -5", "-5.7 up, away from infinity", "ceil(-5.7)"),
        ("round_up", "-0.3 rounded up = 0", "Round -0.3 up", "the ceiling of -0.3"),
        ("tax_contained", "the 25% that $5 includes = 1", "the check itself", "the tip itself"),
        ("expression", "15% of 20 = 3", "15% are unsold. How many sold?", "How many unsold?"),
        ("weekday", "weekday of 7 May 2010 = Friday", "Which week of term?", "Which week day?"),
        ("larger", "larger of 2 and 7 = 7", "Which is not the larger?", "Not sure: the larger?"),
        ("larger", "larger of -4 and 3 = 3", "larger in magnitude", "larger in value"),
        ("sort_down", "1, 2 in descending order = 2, 1", "coldest to warmest", "warmest first"),
        ("sort_up", "2, 1 in ascending order = 1, 2", "biggest first", "smallest to biggest"),
        ("sort_up", "2, 1 in ascending order = 1, 2", "times, slowest first", "mph, slowest first"),
        ("sort_up", "10, 9 in ascending order = 9, 10", "Sort as text", "Sort as numbers"),
        ("date_after", "4 May + 2 days = 6 May", "2 days after what date?", "what is 2 days after"),
        ("date_before", "4 May - 2 days = 2 May", "2 days before which?", "2 days after which?"),
        ("time_after", "2:10 + 5 min = 2:15", "5 min late. When was it due?", "It is 5 min late"),
        ("time_between", "time from noon to 9:00 = 21 hours", "until noon at 9:00", "since noon"),
        ("expression", "8 / 4 / 2 / 1 = 1", "Legs in km: 8 / 4 / 2 / 1", "8 / 4 / 2 / 1"),
        ("mean", "mean(2, 4) = 3", "2, 4 and whatever I get next", "2 and 4"),
        ("convert", "5 K in °C = -268.15", "A gap of 5 K", "A gas at 5 K"),
        ("share", "9 as a percentage of 60 = 15", "60, now 9. Percent drop?", "9 of 60, percent?"),
        ("share", "96 as a percentage of 60 = 160", "Out of 96, 60 grew", "96 out of 60"),
        ("share", "96 as a percentage of 60 = 160", "96 seeds, 60 grew", "96 of the 60 planned"),
        ("share", "6 as a percentage of 9 = 67", "Out of the total of 6, 9", "A tip of 6 on 9"),
        ("share", "6 as a percentage of 9 = 67", "What percent of 6 is 9", "What % of 9 is 6"),
        ("share", "6 as a percentage of 9 = 67", "What % of 6 is 9", "The percentage of 6 in 9"),
        ("share", "9 as a percentage of 6 = 150", "9 and 6, percent", "9 over 6, percent"),
        ("change", "percent change from 8 to 6 = -25", "The loss, 8 to 6", "Gain or loss, 8 to 6"),
        ("change", "percent change from 8 to 6 = -25", "8 to 6, the decrease", "It fell. Change?"),
        ("expression", "ceil(9/2) = 5", "9/2 rounded up, sorry, down", "Sorry, 9/2 rounded up"),
        ("change", "change from 15 to 20 = 33", "Now 15, last year 20", "Last year 15, now 20"),
        ("change", "change from 15 to 20 = 33", "15, and 20 yesterday", "15 yesterday, and 20"),
        ("expression", "85 + 20% = 102", "85 plus 20%. Just the tip", "85 plus 20%, with the tip"),
        ("subtraction", "48 - 50 = -2", "48, then 50. The difference?", "difference of 48 and 50"),
        ("subtraction", "48 - 50 = -2", "48, then 50. Up by how much?", "48 - 50 is how much?"),
        ("divide_down", "9 ÷ 2, rounded down = 4", "9 / 2, don't round it", "9 / 2, round it down"),
        ("expression", "ceil(9/2) = 5", "9/2 rounded up, I mean down", "9/2 rounded up"),
        ("median", "median of 5, 8 = 6", "Median of 5, 8. Actually, the sum", "Median of 5, 8"),
        ("date_span", "working days in May = 22", "Which are not working days?", "Working days?"),
        ("total", "total of 3, 11 = 14", "I put the wine back", "I put the wine in"),
        ("total", "total of 1200, 1340 = 2540", "My odometer read", "My trips were"),
    ],
)
def test_a_phrase_that_changes_the_question_vetoes(rule, equation, vetoed, passed):
    expression, answer = equation.split(" = ")
    value = Fraction(answer) if "." in answer else None
    trace = Trace(True, "", rule, solution=value, expression=expression, written=answer)
    assert misfit(vetoed, trace)
    assert misfit(passed, trace) is None


def test_equal_numbers_cannot_be_swapped():
    trace = Trace(True, "", "share", solution=100, expression="50 as a percentage of 50")
    assert misfit("50 out of 50", trace) is None


def test_money_is_not_multiplied_by_money():
    def product(expression):
        return Trace(True, "", "multiplication", solution=375, expression=expression)

    assert "money" in misfit("", product("$50 * $7.50"))
    assert misfit("", product("50 * $7.50")) is None


@pytest.mark.parametrize(
    ("reply", "vetoed", "passed"),
    [
        ("2 * 3 hours = ", "How many minutes are two shifts?", "How many hours are two shifts?"),
        ("3 x 2 Weeks equals", "Three fortnights, in hours?", "Three fortnights, in Leeds?"),
        ("So 4 * 2.5kg =", "Convert the four bags to grams", "How many dollars are the bags?"),
        ("25 * 400 m is ", "How far is it in km?", "Give it in km and in metres."),
    ],
)
def test_a_sum_in_another_unit_than_is_asked_for_is_vetoed(reply, vetoed, passed):
    assert other_unit(vetoed, reply)
    assert other_unit(passed, reply) is None


def test_a_sum_that_converts_may_be_in_any_unit():
    assert other_unit("How many minutes are two shifts?", "6 hours * 60 = ") is None
