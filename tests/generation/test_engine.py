"""The running batch, with a watcher that fires at set steps."""

from dataclasses import dataclass, replace
from fractions import Fraction

import pytest
import torch
from rich.text import Text
from transformers import AutoModelForCausalLM, AutoTokenizer

from vsa_jax import Block, NeurosymbolicLM, Trace
from vsa_jax.block.reader import Cue
from vsa_jax.block.watch import Fire, placed
from vsa_jax.cli import display
from vsa_jax.generation import loop
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.storage.run import Run
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import END, Answer

QUESTIONS = ["Hello there", "Tell me a number, or two numbers"]
# Each comes where no digit of the model's own can precede it.
NUMBERS = {0: "1,234.5", 6: "-67"}
TOKENS = 16


@dataclass
class Scripted:
    def cues(self, states):
        return [Cue(True, False, False, False)] * len(states)

    def start(self, view, reader, threshold, audit):
        return self

    def read(self, states, cue, pieces):
        if not (number := NUMBERS.get(len(states) - 1)):
            return Trace(False, "")
        return Trace(True, "", solution=Fraction(number.replace(",", "")), written=number)

    def stored(self):
        raise NotImplementedError


def watching(run, backend):
    pipeline = Pipeline.load(Run(run), "default", 9, ModelOptions(dtype="float32", backend=backend))
    return replace(pipeline, block=replace(pipeline.block, watcher=Scripted()))


@pytest.fixture(scope="module")
def pipeline(paper_run):
    return watching(paper_run, "jax")


@pytest.fixture(scope="module")
def replies(pipeline):
    return NeurosymbolicLM(pipeline).generate(QUESTIONS, max_new_tokens=TOKENS)


def job(pipeline, question, sampler=None, tokens=TOKENS):
    request = pipeline.request(pipeline.prompter.prompt(conversation(question)), tokens, sampler)
    return Job(Draft(replace(request, stop_ids=()), pipeline.prompter))


def test_a_watcher_is_given_the_text_of_the_tokens_whose_states_it_has(pipeline):
    given = []

    class Recording(Scripted):
        def read(self, states, cue, pieces):
            given.append((len(states), list(pieces)))
            return super().read(states, cue, pieces)

    lm = NeurosymbolicLM(replace(pipeline, block=replace(pipeline.block, watcher=Recording())))
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "It is 5 €, or"}]
    reply = lm.generate(chat, max_new_tokens=1)
    ((count, pieces),) = given
    assert (count, "".join(pieces[1:])) == (len(pieces), chat[1]["content"])
    assert pieces[5:9] == [" ", "", "", "€"]
    assert reply.traces == []


@pytest.mark.parametrize("sampler", [Sampler(2.0, seed=1), Sampler(1e9, 0.5, 3, seed=2)])
def test_a_number_is_written_whole_at_any_temperature(pipeline, sampler):
    for own in Engine(pipeline, 2).run([job(pipeline, q, sampler, 6) for q in QUESTIONS]):
        assert [own.reply.text[t.start : t.end] for t in own.reply.traces] == [NUMBERS[0]]


def test_each_trace_is_placed_at_its_number(replies):
    for reply in replies:
        assert [reply.text[t.start : t.end] for t in reply.traces] == list(NUMBERS.values())
        assert [t.to_json()["solution"] for t in reply.traces] == ["1234.5", "-67"]
        assert not reply.exact


def test_it_can_be_switched_off_and_a_cut_number_has_no_trace(pipeline):
    lm = NeurosymbolicLM(pipeline)
    base = lm.generate(QUESTIONS[0], max_new_tokens=6, intervene=False)
    switches = {"intervene": [True, False, True], "in_reply": [False, True, True]}
    replies = lm.generate([QUESTIONS[0]] * 3, max_new_tokens=6, **switches)
    assert [reply.text == base.text for reply in replies] == [True, True, False]
    assert lm.generate(QUESTIONS[0], max_new_tokens=3).traces == []


def test_a_stream_gives_each_trace_just_before_its_number(pipeline, replies):
    text, traces = "", []
    for event in NeurosymbolicLM(pipeline).stream(QUESTIONS[0], max_new_tokens=TOKENS):
        if isinstance(event, Trace):
            assert event.start == len(text)
            traces.append(event)
        else:
            text += event
    assert (text, traces) == (replies[0].text, replies[0].traces)


def test_after_a_number_the_model_goes_on_as_from_plain_text(pipeline, model_folder):
    (ours,) = Engine(pipeline, 1).run([job(pipeline, QUESTIONS[0], tokens=20)])
    ids = torch.tensor([[*ours.draft.request.prompt.ids, *ours.draft.ids[:-1]]])
    plain = AutoModelForCausalLM.from_pretrained(model_folder)(ids).logits[0, -20:].argmax(-1)
    assert ours.draft.ids[9:] == plain[9:].tolist()


def test_the_torch_host_and_an_attached_model_agree(paper_run, pipeline, replies, model_folder):
    expected = [(reply.text, reply.traces) for reply in replies]
    ours = NeurosymbolicLM(watching(paper_run, "torch")).generate(QUESTIONS, max_new_tokens=TOKENS)
    assert [(reply.text, reply.traces) for reply in ours] == expected

    model = AutoModelForCausalLM.from_pretrained(model_folder)
    words = AutoTokenizer.from_pretrained(model_folder, padding_side="left")
    words.pad_token = words.eos_token
    ids = [list(pipeline.prompter.prompt(conversation(q)).ids) for q in QUESTIONS]
    inputs = words.pad({"input_ids": ids}, return_tensors="pt")
    with Block(pipeline.block, Run(paper_run).settings.model).attach(model, words) as attached:
        output = model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False)[:, -TOKENS:]
        texts = map(pipeline.prompter.text, output.tolist())
        assert list(zip(texts, attached.traces, strict=True)) == expected
        model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False, num_beams=2)
        assert attached.traces == [[], []]


@pytest.mark.parametrize("sampler", [Sampler(), Sampler(1.0, seed=3)])
def test_guesses_right_or_wrong_change_no_token_and_save_passes(pipeline, sampler, monkeypatch):
    def run(guessing):
        engine, own, passes = Engine(pipeline, 1, guessing), job(pipeline, "Hi", sampler), 0
        engine.waiting.append(own)
        while not own.draft.done:
            passes += len(engine.step())
        return own.draft.ids, own.reply.traces, passes

    ids, traces, passes = run(False)
    start = len(job(pipeline, "Hi").draft.request.prompt.ids)
    monkeypatch.setattr(loop, "repeated", lambda seen, _: [*ids[len(seen) - start :][:3], 7, 7, 7])
    *same, fewer = run(True)
    assert same == [ids, traces]
    assert fewer < passes / 2


def test_a_job_joins_a_running_batch_and_another_leaves_it(pipeline):
    alone = [next(Engine(pipeline, 1).run([job(pipeline, q)])).draft.ids for q in QUESTIONS]
    engine, (early, late, dropped) = (
        Engine(pipeline, 2),
        (job(pipeline, q) for q in [*QUESTIONS, "x"]),
    )
    engine.waiting += [early, dropped]
    engine.step()
    engine.cancel(dropped)
    assert len(list(engine.run([late]))) == 2
    assert [early.draft.ids, late.draft.ids] == alone


@pytest.mark.parametrize(
    ("text", "stands"),
    [
        *((text, True) for text in ("= 12.", "= 12, so", " $12")),
        *((text, False) for text in ("= 12.5", "= 120", "=-12", "-$12", "=\N{MINUS SIGN}12")),
    ],
)
def test_a_number_that_the_model_changed_is_not_called_computed(files, text, stands):
    fire = Fire(0, files.prompter.answer(12), Trace(True, "", solution=12))
    assert bool(placed([fire], [2], text)) == stands


@pytest.mark.parametrize(("text", "stands"), [("= 5 m.", True), ("= 5 miles", False)])
def test_nor_is_a_unit_that_it_changed(text, stands):
    fire = Fire(0, Answer((0, 0), ("5 m", END)), Trace(True, "", written="5 m"))
    assert bool(placed([fire], [2], text)) == stands


def test_a_terminal_shows_computed_numbers_in_colour(pipeline, replies, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    display.print_stream(NeurosymbolicLM(pipeline).stream(QUESTIONS[0], max_new_tokens=TOKENS))
    shown = Text.from_ansi(capsys.readouterr().out)
    assert [shown.plain[span.start : span.end] for span in shown.spans] == list(NUMBERS.values())
    assert "computed in the reply" in display.provenance(replies[0])
