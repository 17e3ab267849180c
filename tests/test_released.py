"""What release 0.2.0 promised. The files in fixtures/released were recorded from it: never edit."""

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
from vsa_jax import NeurosymbolicLM, Reply, Trace, algebra
from vsa_jax.hosts.files import find_model

RELEASED = FIXTURES / "released"
BLOCK = "pretrained-chat"
FLAGS = json.loads((RELEASED / "flags.json").read_text())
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


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("command", FLAGS)
def test_the_flags(command, monkeypatch, capsys):
    module, *arguments = command.split()
    monkeypatch.setattr(sys, "argv", ["-", *arguments, "--help"])
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module(module, run_name="__main__")
    assert set(FLAGS[command]) <= set(capsys.readouterr().out.replace(",", " ").split())


def test_the_json_fields():
    flags = ("--run", FIXTURES / "format_2", "--model", OPEN["model"], "--trust-rules", "--json")
    output = python("-m", "vsa_jax", "ask", *flags, "--max-new-tokens=2", "1 + 1").stdout
    assert {"question", "text", "exact", "cut_off", *TRACE_FIELDS} <= set(json.loads(output))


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
