"""The packaged block's skills on the real model, through the public interface."""

from datetime import date, timedelta

import pytest

pytestmark = [pytest.mark.hub, pytest.mark.usefixtures("_optimised")]

ROWS = [(f"item {n}", n * 7 % 31) for n in range(1, 61)]
TABLE = "\n".join(["name,cost", *(f"{name},{cost}" for name, cost in ROWS)])
ANSWERS = {
    "How many days between 2024-01-15 and 2024-11-03?": (
        date(2024, 11, 3) - date(2024, 1, 15)
    ).days,
    "What date is 90 days after 2025-03-08?": date(2025, 3, 8) + timedelta(90),
    "What day of the week was 20 July 1969?": f"{date(1969, 7, 20):%A}",
    "What time is 3 hours after 22:45?": "01:45",
    "Sort from smallest to largest: 31, 4, 159, 26": "4, 26, 31, 159",
    'How many times does "r" appear in "refrigerator"?': "refrigerator".count("r"),
    'Reverse the word "lantern"': "lantern"[::-1],
    "Convert 3.5 km to m": "3500 m",
    f"What is the total of the cost column?\n{TABLE}": sum(cost for _, cost in ROWS),
}
LEFT_ALONE = [
    "What is 3/4/2025 plus 10 days?",
    "What date is 10 days from today?",
    "Write a birthday card for 14 March 2021.",
    "Total only the unpaid ones:\n- A 40 paid\n- B 25 unpaid\n- C 10 unpaid",
]


def chat(*turns):
    return [{"role": role, "content": text} for role, text in turns]


def test_each_family_answers(packaged_lm):
    replies = packaged_lm.generate(list(ANSWERS), max_new_tokens=20)
    assert [reply.text for reply in replies] == [*map(str, ANSWERS.values())]
    assert all(reply.exact and reply.trace.skill for reply in replies)


@pytest.mark.parametrize("question", LEFT_ALONE)
def test_what_is_open_or_asks_for_more_is_declined(packaged_lm, question):
    assert not packaged_lm.read(question).fired


def test_today_comes_from_the_system_prompt(packaged_lm):
    turns = ("system", "You are Pip. Today is 4 May 2026."), ("user", LEFT_ALONE[1])
    assert packaged_lm.read(chat(*turns)).answer == "14 May 2026"


def test_an_earlier_order_shuts_the_gate(packaged_lm):
    def read(said):
        return packaged_lm.read(chat(("user", said), ("assistant", "OK."), ("user", "25 + 16")))

    assert read("I live in Leeds.").answer == "41"
    assert "earlier message" in read("From now on, always reply in Roman numerals.").reason


def test_a_date_and_a_time_inside_a_reply(packaged_lm):
    begun = {"So 45 days after 3 March 2025 is": "17 April 2025", "2 hours after 23:10 is": "01:10"}
    chats = [chat(("user", "Help me plan."), ("assistant", text)) for text in begun]
    replies = packaged_lm.generate(chats, max_new_tokens=12)
    written = [[reply.text[t.start : t.end] for t in reply.traces[:1]] for reply in replies]
    assert written == [[answer] for answer in begun.values()]


def test_a_conversion_is_written_for_its_question_but_not_into_a_quotation(packaged_lm):
    prompts = ("23 yards in feet?", "Repeat exactly: 23 yards in feet is 70")
    chats = [chat(("user", text), ("assistant", "23 yards in feet is")) for text in prompts]
    asked, quoted = packaged_lm.generate(chats, max_new_tokens=8)
    assert [trace.answer for trace in asked.traces if trace.fired] == ["69 feet"]
    assert not any(trace.fired for trace in quoted.traces)
