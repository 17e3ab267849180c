"""What a message can be, besides a skill's question. A reader stores these names."""

NOTHING = "none"
EXPRESSION = "expression"
"""A question that the transcriber should read."""
WANTS_MORE = "wants more"
"""A sentence of a system prompt asks for something that a bare answer would break."""
PLACES, TODAY = GIVEN = ("places", "today")
"""Or it gives the operand of that name to every skill that takes one."""
SUMS = (
    *("add", "subtract", "multiply", "divide", "divide_down", "divide_up", "logarithm"),
    *("percent_of", "percent_added", "percent_off", "whole_of", "round_nearest"),
    *("total", "mean", "largest", "smallest", "larger", "smaller"),
    *("modulo", "gcd", "full_lcm", "difference", "multiplication", "lcm", "square_mod"),
    *("bitwise_and", "bitwise_or", "bitwise_xor"),
)
"""The skills whose questions, with plain numbers, the transcriber reads as well."""
PICKS = ("largest", "smallest", "larger", "smaller")
"""The transcriber often takes these for sums, so a sure pointer overrules it."""
BACKWARDS = ("before_rise", "before_discount", "tax_contained")
"""The transcriber knows percentages only forwards."""
ALIKE = (
    ("add", "duration_sum"),
    ("subtract", "duration_difference"),
    ("multiply", "duration_times"),
    ("larger", "largest"),
    ("smaller", "smallest"),
    ("first_letter", "letter_at"),
    ("last_letter", "letter_from_end"),
)
"""Skills that share some questions, and agree on them. Doubt between two of these is no doubt."""
