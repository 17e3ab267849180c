"""What needs a fault or a watcher put in, and the command's own refusals."""

import json
import socket
from dataclasses import replace
from itertools import count
from queue import SimpleQueue

import pytest
from starlette.testclient import TestClient

from tests.faces import CHAT, QUESTION, eager_lm, firing_in_replies
from vsa_jax import UserError
from vsa_jax.cli import command, serve
from vsa_jax.generation.sampler import Sampler
from vsa_jax.server.app import create_app
from vsa_jax.server.limits import Limits
from vsa_jax.server.worker import Order, Worker
from vsa_jax.text.messages import conversation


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


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"api_key": ""}, "--api-key"),
        ({"batch_size": 0}, "--batch-size"),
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
