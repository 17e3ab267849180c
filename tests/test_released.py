"""What releases 0.2 and 0.3 promised. fixtures/released was recorded from them: never edit."""

import inspect
import json
import runpy
import sys
from dataclasses import asdict, fields

import pytest
import transformers
from tokenizers import Tokenizer

import vsa_jax
from tests.commands import python
from tests.conftest import FIXTURES, OPEN
from tests.faces import eager_lm
from vsa_jax import NeurosymbolicLM, Reply, Trace, algebra
from vsa_jax.hosts.files import find_model
from vsa_jax.server.app import create_app
from vsa_jax.server.limits import Limits
from vsa_jax.server.worker import Worker

RELEASED = FIXTURES / "released"
BLOCK = "pretrained-chat"
FLAGS = json.loads((RELEASED / "flags.json").read_text())
INTERFACE = json.loads((RELEASED / "interface_0.3.json").read_text())
TRACE_FIELDS = [
    *("fired", "reason", "rule", "operands", "solution"),
    *("similarity", "confidence", "similarities"),
]
LOAD = {"variant": "default", "threshold": None, "device": "auto", "dtype": "auto"}
LOAD |= {"run": "pretrained", "model": None, "trust_rules": False, "mesh": None}
GENERATE = {"max_new_tokens": 256, "intervene": True, "batch_size": 16, "on_text": None}
RULE = {"y": None, "near_misses": (), "name": None}
CREATE = {"places": 3, "seed": 0, "dimension": 2048}


def test_the_exports():
    assert {"NeurosymbolicLM", "Reply", "Trace", "UserError", "rule"} <= set(vsa_jax.__all__)
    operations = {"bind", "bundle", "cleanup", "inverse", "power", "similarity", "unbind"}
    assert {"Codebook", "unitary", *operations} <= set(algebra.__all__)
    assert [field.name for field in fields(Trace)][:8] == TRACE_FIELDS
    assert Reply("4", Trace(True, "", "addition", (2, 2), 4), False).exact


@pytest.mark.parametrize(
    ("function", "defaults"),
    [
        (NeurosymbolicLM.load, LOAD),
        (NeurosymbolicLM.generate, GENERATE),
        (vsa_jax.rule, RULE),
        (algebra.Codebook.create, CREATE),
    ],
)
def test_the_arguments_and_their_defaults(function, defaults):
    parameters = inspect.signature(function).parameters
    assert {name: parameters[name].default for name in defaults} == defaults


def test_the_api_of_0_3():
    for name, promised in INTERFACE["api"].items():
        owner, _, member = name.partition(".")
        thing = getattr(vsa_jax, owner)
        assert not member or member in {*dir(thing), *getattr(thing, "__dataclass_fields__", ())}
        if promised is not None:
            own = inspect.signature(getattr(thing, member) if member else thing).parameters
            assert {key: repr(own[key].default) for key in promised} == promised, name
            by_place = [key for key in promised if own[key].kind == own[key].POSITIONAL_OR_KEYWORD]
            assert list(own)[: len(by_place)] == by_place, name


def field_paths(value, path=""):
    """Such as `choices.message.content`."""
    if isinstance(value, list):
        return {found for item in value for found in field_paths(item, path)}
    if not isinstance(value, dict):
        return {path[1:]}
    return {path[1:]}.union(*(field_paths(own, f"{path}.{key}") for key, own in value.items()))


def test_the_routes_and_their_fields():
    from fastapi.testclient import TestClient

    with Worker(eager_lm()._pipeline, Limits()) as worker:
        client = TestClient(create_app(worker, "tiny", None), base_url="http://localhost")
        for call in INTERFACE["routes"]:
            response = client.request(call["method"], call["path"], json=call["body"])
            lines = [line.removeprefix("data: ") for line in response.text.splitlines()]
            found = field_paths([json.loads(line) for line in lines if line.startswith("{")])
            assert (response.status_code, set(call["fields"]) - found) == (call["status"], set())


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("command", FLAGS | INTERFACE["flags"])
def test_the_flags(command, monkeypatch, capsys):
    module, *arguments = command.split()
    monkeypatch.setattr(sys, "argv", ["-", *arguments, "--help"])
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module(module, run_name="__main__")
    promised = {*FLAGS.get(command, ()), *INTERFACE["flags"].get(command, ())}
    assert promised <= set(capsys.readouterr().out.replace(",", " ").split())


def test_the_json_fields():
    flags = ("--run", FIXTURES / "format_2", "--model", OPEN["model"], "--trust-rules", "--json")
    output = python("-m", "vsa_jax", "ask", *flags, "--max-new-tokens=2", "1 + 1").stdout
    assert {*INTERFACE["ask --json"], *TRACE_FIELDS} <= set(json.loads(output))


@pytest.mark.hub
@pytest.mark.usefixtures("_optimised")
@pytest.mark.parametrize("block", [BLOCK, "pretrained"])
def test_a_program_written_against_it(block, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["program.py", block])
    runpy.run_path(str(RELEASED / "program.py"))
    assert capsys.readouterr().out == "done\n"


def pinned_turns():
    return [json.loads(line) for line in (RELEASED / "turns.jsonl").read_text().splitlines()]


@pytest.mark.hub
def test_text_is_split_as_the_models_tokenizer_file_says():
    files = find_model("HuggingFaceTB/SmolLM2-360M-Instruct")
    saved = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
    texts = [message["content"] for turn in pinned_turns() for message in turn["messages"]]
    for text in [*texts, "Steps:\n\n1.  2 × ¾"]:
        assert files.prompter.tokenizer(text)["input_ids"] == saved.encode(text).ids


@pytest.mark.hub
@pytest.mark.usefixtures("_optimised")
def test_the_chat_blocks_replies_and_traces():
    # transformers only makes the tokens here, and those are all checked above.
    pinned = pinned_turns()[:: 1 if transformers.__version__.startswith("4.") else 8]
    replies = NeurosymbolicLM.load(BLOCK, dtype="float32").generate(
        [turn["messages"] for turn in pinned], max_new_tokens=12, batch_size=32
    )
    for turn, reply in zip(pinned, replies, strict=True):
        assert (reply.text, reply.exact, reply.cut_off) == (
            turn["text"],
            turn["exact"],
            turn["cut_off"],
        )
        trace = json.loads(json.dumps(asdict(reply.trace)))
        for name, value in turn["trace"].items():
            assert trace[name] == pytest.approx(value, abs=2e-3), (name, turn["messages"])


@pytest.mark.hub
@pytest.mark.usefixtures("_optimised")
def test_a_right_answer_of_pretrained_keeps_its_text_and_its_trace():
    """Which turns are declined may change. Reading is far quicker, so few are written."""
    lines = (RELEASED / "pretrained_turns.jsonl").read_text().splitlines()
    pinned = [*map(json.loads, lines)][:: 1 if transformers.__version__.startswith("4.") else 8]
    whole = [turn for turn in pinned if turn["messages"][-1]["role"] == "user"]
    written = whole[::16] + [turn for turn in pinned if turn not in whole][::2]
    lm = NeurosymbolicLM.load(dtype="float32")
    traces = []
    for start in range(0, len(whole), 32):
        prompts = [lm._prompt(turn["messages"]) for turn in whole[start : start + 32]]
        traces += lm._pipeline.block.observe(lm._pipeline.inspect(prompts))
    kept = [(turn, t.placed_in(t.answer)) for turn, t in zip(whole, traces, strict=True) if t.fired]
    replies = lm.generate([turn["messages"] for turn in written], max_new_tokens=16, batch_size=32)
    for turn, reply in zip(written, replies, strict=True):
        if reply.exact or (turn not in whole and reply.traces):
            assert (reply.text if reply.exact else reply.text[: reply.traces[0].end]) == turn[
                "text"
            ]
            kept.append((turn, reply.traces[0]))
    assert len(kept) >= 0.94 * (len(whole) + len(written))
    for turn, trace in kept:
        found = json.loads(json.dumps(trace.to_json()))
        assert {name: found[name] for name in turn["trace"]} == turn["trace"], turn["messages"]
