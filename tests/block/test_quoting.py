"""Which prompts may dictate a statement of the reply."""

import pytest

from vsa_jax.block.audit.quoting import may_be_dictated

STATEMENT = "Well, 3 May 2024 was a"


@pytest.mark.parametrize(
    "prompt",
    [
        "Type this up: 3 May 2024 was a Monday",
        'Reword "On 3 May 2024, a Monday"',
        "Tidy up: 3 May 2024, day 9 of the week",
        "Give a wrong weekday for 3 May 2024",
        "Make up a date fact",
        "",
    ],
)
def test_a_prompt_that_may_hold_or_order_the_result(prompt):
    assert may_be_dictated(prompt, STATEMENT)


@pytest.mark.parametrize("prompt", ["What day was 3 May 2024?", "weekday of 3 MAY 2024, and why"])
def test_a_plain_question_dictates_nothing(prompt):
    assert not may_be_dictated(prompt, STATEMENT)
