"""A real server process, driven by the `openai` client. The last test ends it."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import openai
import pytest
from openai.types import Completion, ErrorObject, Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.faces import CHAT, QUESTION, eager_lm, ids_of, templated, torch_reply
from tests.server.conftest import CONTEXT, KEY, ORIGIN
from vsa_jax.server.app import BODY_SECONDS

BASE = {"extra_body": {"intervene": False}}
# The random model never ends its turn, so only a hang-up ends such a reply.
ENDLESS = {"messages": CHAT, "max_tokens": 100_000, "intervene": False}


def chat(client, messages=CHAT, **fields):
    return client.chat.completions.create(model="any name", messages=messages, **fields)


def send(server, body, path="/v1/chat/completions", method="POST"):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request(method, path, content, {"Authorization": f"Bearer {KEY}"})
    return closing(connection)


def answer(*request):
    with send(*request) as connection:
        response = connection.getresponse()
        return response.status, json.load(response)


def wait_for(server, running, waiting):
    wanted = {"status": "ok", "running": running, "waiting": waiting}
    for _ in range(6000):
        if (health := answer(server, None, "/health", "GET")[1]) == wanted:
            break
        time.sleep(0.01)
    assert health == wanted


def test_a_reply_has_openais_shape_and_its_traces(server):
    _, body = answer(server, {"messages": CHAT})
    reply, expected = ChatCompletion.model_validate(body), eager_lm().generate(QUESTION)
    (choice,), prompt = reply.choices, len(ids_of(templated()))
    assert (choice.message.content, choice.finish_reason) == (expected.trace.answer, "stop")
    assert choice.exact
    assert [(t["solution"], t["start"], t["end"]) for t in choice.traces] == [(0, 0, 1)]
    assert choice.trace["expression"] == expected.trace.expression
    assert (reply.usage.prompt_tokens, reply.usage.total_tokens) == (prompt, prompt + 2)


def test_without_the_block_it_is_the_base_model(client):
    (choice,) = chat(client, max_completion_tokens=4, **BASE).choices
    assert choice.message.content == torch_reply(ids_of(templated()), 4)
    assert (choice.finish_reason, choice.traces) == ("length", [])


def test_a_stream_adds_up_to_the_reply_and_ends_with_its_usage(client):
    fields = {"temperature": 1.5, "seed": 3, **BASE}
    whole = chat(client, **fields)
    *chunks, last = chat(client, stream=True, stream_options={"include_usage": True}, **fields)
    choices = [ChatCompletionChunk.model_validate(c.to_dict()).choices[0] for c in chunks]
    assert "".join(c.delta.content or "" for c in choices) == whole.choices[0].message.content
    assert choices[0].delta.role == "assistant"
    assert [c.finish_reason for c in choices] == [None] * (len(choices) - 1) + ["length"]
    assert (last.choices, last.usage) == ([], whole.usage)


def test_the_clients_stream_helper_gathers_a_computed_reply(client):
    with client.chat.completions.stream(model="any", messages=CHAT) as stream:
        (choice,) = stream.get_final_completion().choices
    assert (choice.message.content, choice.finish_reason) == ("0", "stop")


def test_sampling_and_stop_strings_are_those_of_the_library(client):
    sampling = {"temperature": 2, "top_p": 0.9, "max_new_tokens": 6, "intervene": False}
    texts = [eager_lm().generate(QUESTION, seed=seed, **sampling).text for seed in (5, 6)]
    fields = {"temperature": 2, "top_p": 0.9, "seed": 5, **BASE}
    assert [choice.message.content for choice in chat(client, n=2, **fields).choices] == texts
    assert texts[0] != texts[1]
    stop = texts[0][-3:]
    (choice,) = chat(client, stop=stop, **fields).choices
    assert (choice.message.content, choice.finish_reason) == (texts[0].split(stop)[0], "stop")


@pytest.mark.filterwarnings("ignore:deprecated")
def test_completions_take_texts_and_ids_and_find_turns(client):
    def complete(prompt, **fields):
        return client.completions.create(model="any", prompt=prompt, max_tokens=4, **fields)

    ids = ids_of("Tell me", bos=True)
    both = Completion.model_validate(complete(["Tell me", templated()]).to_dict())
    assert [choice.text for choice in both.choices] == [torch_reply(ids, 4), "0"]
    assert both.usage.prompt_tokens == len(ids) + len(ids_of(templated()))
    assert "".join(c.choices[0].text for c in complete(ids, stream=True)) == both.choices[0].text


def test_defaults_nulls_and_content_parts_are_taken(server):
    types = openai.types.chat.completion_create_params.CompletionCreateParamsStreaming
    nulls = dict.fromkeys(types.__annotations__)
    defaults = {"n": 1, "top_p": 1, "frequency_penalty": 0.0, "presence_penalty": 0, "stop": []}
    defaults |= {"logit_bias": {}, "logprobs": False, "tools": [], "tool_choice": "auto"}
    defaults |= {"response_format": {"type": "text"}, "user": "u", "stream": False, "store": False}
    parts = [{"role": "user", "content": [{"type": "text", "text": QUESTION}], "name": "n"}]
    assert len(nulls) > 30
    for fields in (nulls, defaults):
        _, body = answer(server, fields | {"messages": parts})
        assert body["choices"][0]["message"]["content"] == "0"


@pytest.mark.parametrize(
    ("param", "value"),
    [
        ("frequency_penalty", 3),
        ("logit_bias", {"999999": 1}),
        ("top_logprobs", 21),
        ("tool_choice", "required"),
        ("response_format", {"type": "json_schema"}),
        ("response_format", {"type": "json_schema", "json_schema": {"schema": {"type": "x"}}}),
        ("chat_template_kwargs", {"chat_template": "{{ 1 }}"}),
        ("store", True),
        ("audio", {"voice": "any"}),
        ("no_such_field", 1),
        ("temperature", -1),
        ("temperature", float("nan")),
        ("max_tokens", 0),
        ("n", 5),
        ("stop", ["a"] * 99),
        ("intervene", "no"),
        ("messages", None),
        ("messages", []),
        ("messages", [{"role": "user", "content": [{"type": "image_url"}]}]),
        ("messages", [{"role": "user", "content": "\ud800"}]),
    ],
)
def test_a_field_that_cannot_be_honoured_is_named(server, param, value):
    status, body = answer(server, {"messages": CHAT, param: value})
    assert (status, ErrorObject.model_validate(body["error"]).param) == (400, param)


@pytest.mark.parametrize(
    ("fields", "param", "code"),
    [
        ({"echo": True}, "echo", "unsupported_parameter"),
        ({"prompt": [10**6]}, "prompt", None),
        ({"prompt": [7] * CONTEXT}, "prompt", "context_length_exceeded"),
    ],
)
def test_so_is_one_of_a_completion(server, fields, param, code):
    status, body = answer(server, fields, "/v1/completions")
    assert (status, body["error"]["param"], body["error"]["code"]) == (400, param, code)


def test_other_faults_have_openais_shape_too(server):
    chunked = iter([b" " * 2**19] * 3)
    bodies = (b"{", b"[]", b"\xff", b"[" * 10**5, b'{"\\ud800": 1}', b" " * (2**20 + 1), chunked)
    answers = [answer(server, body) for body in bodies] + [answer(server, {}, "/v1/embeddings")]
    assert [status for status, _ in answers] == [400] * 5 + [413] * 2 + [404]
    assert all(ErrorObject.model_validate(body["error"]).message for _, body in answers)


def test_only_the_given_origin_may_call_from_a_browser(server):
    def allowed(method, origin, **headers):
        with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request(method, "/v1/chat/completions", None, {"Origin": origin, **headers})
            response = connection.getresponse()
            return response.status, response.getheader("Access-Control-Allow-Origin")

    asking = {"Access-Control-Request-Method": "POST"}
    asking["Access-Control-Request-Headers"] = "authorization, x-stainless-os"
    assert allowed("OPTIONS", ORIGIN, **asking) == (200, ORIGIN)
    assert allowed("OPTIONS", "http://other.test", **asking) == (400, None)
    assert allowed("POST", ORIGIN) == (401, ORIGIN)


def test_the_key_guards_the_api(client):
    (model,) = client.models.list()
    assert (
        Model.model_validate(model.to_dict()).id == client.models.retrieve("any").id == "format_2"
    )
    for call in (chat, lambda stranger: stranger.models.list()):
        with pytest.raises(openai.AuthenticationError):
            call(client.with_options(api_key="wrong"))


def test_requests_join_a_running_batch_and_reply_as_they_would_alone(server, client):
    def reply(seed):
        fields = {"seed": seed, "temperature": 2, "extra_body": {"intervene": seed == 1}}
        return chat(client, **fields).choices[0].message.content

    alone = [reply(seed) for seed in range(3)]
    with send(server, ENDLESS), ThreadPoolExecutor(3) as pool:
        wait_for(server, 1, 0)
        assert list(pool.map(reply, range(3))) == alone
    wait_for(server, 0, 0)


def test_a_full_queue_refuses_and_a_hang_up_frees_its_place(server, client):
    with ExitStack() as connections:
        for stream in (True, False, True, False):
            connections.enter_context(send(server, ENDLESS | {"stream": stream}))
        wait_for(server, 2, 2)
        with pytest.raises(openai.RateLimitError):
            chat(client)
    wait_for(server, 0, 0)
    assert chat(client).choices[0].message.content == "0"


def test_sigterm_finishes_the_running_and_the_waiting_replies(server, client):
    """It does not wait for a client that has sent half a body."""
    stalled = socket.create_connection(("127.0.0.1", server.port))
    head = f"POST /v1/completions HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n"
    stalled.sendall(f"{head}Content-Length: 99\r\n\r\n{{".encode())
    stream = chat(client, stream=True, n=4, max_tokens=90, **BASE)
    server.process.terminate()
    ends = [chunk.choices[0].finish_reason for chunk in stream]
    assert [*filter(None, ends)] == ["length"] * 4
    with stalled:
        assert server.process.wait(BODY_SECONDS / 2) == 0
    assert "Traceback" not in "".join(server.log)
