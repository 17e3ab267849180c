"""What needs a fault or a watcher put in, and the command's own refusals."""

import json
import socket
from copy import deepcopy
from dataclasses import replace
from itertools import count, cycle
from queue import SimpleQueue

import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from starlette.testclient import TestClient

from tests.faces import CHAT, QUESTION, eager_lm, firing_in_replies
from tests.server.conftest import AFTER
from vsa_jax import NeurosymbolicLM, Trace, UserError
from vsa_jax.block.core import TrainedBlock
from vsa_jax.cli import command, serve
from vsa_jax.generation.sampler import Sampler
from vsa_jax.server.app import create_app
from vsa_jax.server.limits import Limits
from vsa_jax.server.worker import Order, Worker
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import Prompter
from vsa_jax.text.tools import ToolSupport


def test_a_reply_that_fails_in_the_batch_harms_no_other():
    pipeline, calls = eager_lm()._pipeline, count()

    class Failing(Sampler):
        def choose(self, logits, random):
            if next(calls) >= 3:
                raise RuntimeError("broken")
            return super().choose(logits, random)

    good = pipeline.request(pipeline.prompter.prompt(conversation(QUESTION)), 6, Sampler(2, seed=1))
    requests = (good, replace(good, sampler=Failing()), good)
    told = [SimpleQueue() for _ in requests]
    with Worker(pipeline, Limits(batch_size=2)) as worker:
        worker.submit(
            [Order(r, False, True, True, q.put) for r, q in zip(requests, told, strict=True)]
        )
        outcomes = []
        for events in told:
            text = ""
            while isinstance(event := events.get(timeout=120), str):
                text += event
            outcomes.append((text, event))
    alone = eager_lm().generate(QUESTION, max_new_tokens=6, temperature=2, seed=1, intervene=False)
    assert [(text, end.reply) for text, end in outcomes[::2]] == [(alone.text, alone)] * 2
    assert (outcomes[1][1].status, worker.held) == (500, 0)


def test_each_number_in_a_reply_has_a_trace_and_a_stream_announces_it():
    body = {"messages": CHAT, "max_tokens": 6}
    with (
        Worker(firing_in_replies(), Limits()) as worker,
        TestClient(create_app(worker, "tiny", None)) as client,
    ):
        whole, stream, without = (
            client.post("/v1/chat/completions", json=body | more)
            for more in ({}, {"stream": True}, {"in_reply": False})
        )
    (choice,) = whole.json()["choices"]
    text = choice["message"]["content"]
    assert [text[trace["start"] : trace["end"]] for trace in choice["traces"]] == ["42", "42"]
    assert without.json()["choices"][0]["traces"] == []
    streamed, starts = "", []
    for event in stream.text.split("\n\n")[:-2]:
        (piece,) = json.loads(event.removeprefix("data: "))["choices"]
        starts += [len(streamed)] if "computed" in piece else []
        streamed += piece["delta"].get("content", "")
    assert (streamed, starts) == (text, [trace["start"] for trace in choice["traces"]])
    assert piece["traces"] == choice["traces"]


def test_a_number_is_not_begun_unless_the_grammar_allows_all_of_it():
    def reply(schema):
        shape = {"type": "json_schema", "json_schema": {"schema": schema}}
        body = {"messages": CHAT, "max_tokens": 9, "response_format": shape}
        (choice,) = client.post("/v1/chat/completions", json=body).json()["choices"]
        return choice["message"]["content"], [trace["answer"] for trace in choice["traces"]]

    with Worker(firing_in_replies(), Limits()) as worker:
        client = TestClient(create_app(worker, "tiny", None))
        assert reply({"enum": [42, 7]})[1] == ["42"]
        text, computed = reply({"enum": [41, 7]})
    assert (text[0] in "47", "42" in text, computed) == (True, False, [])


def test_a_thought_and_the_calls_that_the_model_chooses_are_told_apart(monkeypatch):
    pipeline, arguments = eager_lm()._pipeline, '{"a": 1.10}'
    call = f'<tool_call>\n{{"name": "add", "arguments": {arguments}}}\n</tool_call>'
    script = cycle([*pipeline.prompter.ids(f"<think>\nHm.\n</think>\n\nWait.\n{call}{call}"), 3])
    monkeypatch.setattr(Sampler, "choose", lambda *given: next(script))
    monkeypatch.setattr(ToolSupport, "offers_tools", True)
    body = {"messages": CHAT, "intervene": False, "tools": [{"function": {"name": "add"}}]}
    with Worker(pipeline, Limits()) as worker:
        client = TestClient(create_app(worker, "tiny", None))
        whole, stream = (
            client.post("/v1/chat/completions", json=body | {"stream": s}) for s in (False, True)
        )
        monkeypatch.setattr(ToolSupport, "offers_tools", False)
        (in_words,) = client.post("/v1/chat/completions", json=body).json()["choices"]
    gathering = ChatCompletionStreamState()
    for event in stream.text.split("\n\n")[:-2]:
        gathering.handle_chunk(ChatCompletionChunk(**json.loads(event.removeprefix("data: "))))
    for reply in (ChatCompletion(**whole.json()), gathering.get_final_completion()):
        (choice,) = reply.choices
        message, calls = choice.message, choice.message.tool_calls
        assert (message.reasoning_content, message.content) == ("Hm.", "Wait.")
        assert [(c.function.name, c.function.arguments) for c in calls] == [("add", arguments)] * 2
        assert (choice.finish_reason, calls[0].id != calls[1].id) == ("tool_calls", True)
    assert (in_words["finish_reason"], "tool_calls" in in_words["message"]) == ("stop", False)


def test_a_whole_turn_is_answered_whether_the_model_thinks_or_not(monkeypatch):
    def counting_tokens(block, views):
        return [Trace(True, "", solution=len(view.states)) for view in views]

    monkeypatch.setattr(TrainedBlock, "observe", counting_tokens)
    pipeline = eager_lm()._pipeline
    words = deepcopy(pipeline.prompter.tokenizer)
    words.chat_template += AFTER
    prompter, block = Prompter(words, frozenset({3})), replace(pipeline.block, writer=None)
    lm = NeurosymbolicLM(pipeline := replace(pipeline, prompter=prompter, block=block))
    thinking, plain = (lm.read(QUESTION, think=think) for think in (True, False))
    assert thinking.solution > plain.solution == lm.read(QUESTION).solution
    replies = lm.generate([QUESTION] * 2, think=[True, False])
    assert [reply.text for reply in replies] == [thinking.answer, plain.answer]
    assert next(lm.stream(QUESTION, think=True)) == thinking
    with Worker(pipeline, Limits()) as worker:
        client = TestClient(create_app(worker, "tiny", None, think=True))
        whole, stream = (
            client.post("/v1/chat/completions", json={"messages": CHAT, "stream": s})
            for s in (False, True)
        )
    (choice,) = whole.json()["choices"]
    assert (choice["message"]["content"], "reasoning" in stream.text) == (thinking.answer, False)


def test_a_reply_is_cut_to_what_the_cache_holds_and_cors_is_off():
    body = {"messages": CHAT, "intervene": False, "max_tokens": 8192}
    with Worker(firing_in_replies(), Limits(cache_tokens=128)) as worker:
        client = TestClient(create_app(worker, "tiny", None))
        reply = client.post("/v1/chat/completions", json=body).json()
        long = client.post("/v1/chat/completions", json={"messages": CHAT * 15_000})
        asking = client.options("/v1/chat/completions", headers={"Origin": "http://a.test"})
    assert reply["choices"][0]["finish_reason"] == "length"
    assert reply["usage"]["total_tokens"] == worker.context < 128
    assert (long.status_code, long.json()["error"]["code"]) == (400, "context_length_exceeded")
    assert (asking.status_code, "--cors" in asking.text) == (403, True)
    with pytest.raises(UserError, match="--cache-tokens must be at least 128"):
        Worker(firing_in_replies(), Limits(cache_tokens=0))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"api_key": ""}, "--api-key"),
        ({"batch_size": 0}, "--batch-size"),
        ({"cors": ("localhost:3000",)}, "--cors"),
        ({"think": True, "no_think": True}, "not both"),
        ({"port": 70_000}, "port 70000"),
        ({"port": 0, "run": "runs/mistyped"}, "has no run.json"),
    ],
)
def test_bad_flags_are_named(flags, message):
    with pytest.raises(UserError, match=message):
        serve.serve(serve.Options(**flags))


def test_a_port_in_use_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="in use"):
        serve.serve(serve.Options(port=taken.getsockname()[1]))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda module: None)
    with pytest.raises(UserError, match=r"fastapi.*\[serve\]"):
        serve.serve(serve.Options(port=0))
