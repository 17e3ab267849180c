"""Scores an adapted block, with the model's lowest layers alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from random import Random

from eval.questions import BUILT_IN
from eval.text_answers import Question, is_same, read_questions
from vsa_jax.block.bridged import ALWAYS
from vsa_jax.block.states import View
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.recipes.reason.data import draw_worked
from vsa_jax.runtime.console import log, track
from vsa_jax.storage.card import VERDICTS
from vsa_jax.storage.files import write_record
from vsa_jax.storage.run import RECORD, Run
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import Declined
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.messages import Message, conversation
from vsa_jax.text.prompts import Prompt

BATCH = 24
IN_REPLIES = "sums inside replies"
# Of the answers that are due in each set, and of all that was asked.
LEAST_RIGHT, MOST_WRONG = 0.5, 0.02

Scores = Mapping[str, Counter[str]]


def questions_of(name: str) -> list[Question]:
    return read_questions(BUILT_IN.get(name, Path(name)))


def check(pipeline: Pipeline, data: Sequence[str], sample: int) -> Scores:
    """Each set's count of right, wrong, missed and rightly declined."""
    scores = {}
    for name in data:
        questions = questions_of(name)
        chosen = Random(0).sample(questions, min(sample, len(questions)))
        scores[Path(name).stem] = Counter(_whole_turns(pipeline, chosen))
    if pipeline.block.watcher:
        scores[IN_REPLIES] = Counter(_inside_replies(pipeline, 1 + sample // 2))
    for name, own in scores.items():
        log(f"{name}: " + ", ".join(f"{own[v]} {v}" for v in VERDICTS))
    return scores


def verdict(run: Run, scores: Scores) -> str | None:
    """Why the block is not fit to use, if it is not. It is stored, to warn whoever opens it."""
    total = sum(scores.values(), Counter())
    faults = [
        f"it gets {own['right']} of {due} right in {name}"
        for name, own in scores.items()
        if own["right"] < LEAST_RIGHT * (due := own["right"] + own["missed"])
        and due >= own["declined"]  # a set of look-alikes is not there to be answered
    ]
    if total["wrong"] > MOST_WRONG * total.total():
        faults.append(f"{total['wrong']} of its {total.total()} answers are wrong")
    fault = f"This block is NOT fit to use: {'; '.join(faults)}." if faults else None
    write_record(run.scores / RECORD, {"scores": scores, "fault": fault})
    return fault


def _views(pipeline: Pipeline, prompts: Sequence[Prompt]) -> Iterator[tuple[int, View | None]]:
    batches = plan(prompts, BATCH)
    for rows in track(batches, "Scoring", len(batches)):
        yield from zip(rows, pipeline.inspect([prompts[row] for row in rows]), strict=True)


def _whole_turns(pipeline: Pipeline, questions: Sequence[Question]) -> Iterator[str]:
    chats = (conversation(own.messages) for own in questions)
    prompts = [pipeline.prompter.prompt(chat, thinking(False)) for chat in chats]
    for row, view in _views(pipeline, prompts):
        (trace,), accepted = pipeline.block.observe([view]), questions[row].accepted
        if trace.answer:
            yield "right" if any(is_same(trace.answer, own) for own in accepted) else "wrong"
        else:
            yield "missed" if accepted else "declined"


def _inside_replies(pipeline: Pipeline, count: int) -> Iterator[str]:
    """At each sum of some worked replies that did not train the bridge."""
    block, worked = pipeline.block, draw_worked("validation", count, Random("adapt"))
    assert block.watcher
    worked = [own for own in worked if own.is_worked]
    chats = ((*own.context, Message("assistant", own.question)) for own in worked)
    prompts = [pipeline.prompter.prompt(chat, thinking(False)) for chat in chats]
    for row, view in _views(pipeline, prompts):
        if view is None:
            continue
        reader = block.watcher.start(view, block.reader, block.threshold, block.audit)
        for _, result, symbols, _ in worked[row].sums or ():
            # The token that holds the result's first digit is not yet written.
            written = sum(right <= result for _, right in prompts[row].turn_offsets)
            span = slice(view.reply_start, prompts[row].turn_start + written)
            with suppress(Declined):  # it is the question's answer, or has no label
                value = calculate(symbols).unrounded
                trace = reader.read(list(view.states[span]), ALWAYS, view.pieces[span])
                if trace.answer:
                    yield "right" if _is_rounding(trace.answer, value) else "wrong"
                else:
                    yield "missed"


def _is_rounding(answer: str, value: Fraction) -> bool:
    with suppress(ValueError):
        places = len(answer.partition(".")[2])
        return abs(Fraction(answer.replace(",", "")) - value) * 10**places <= Fraction(1, 2)
    return False
