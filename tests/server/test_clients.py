"""What chat apps send, through the `openai` client and LangChain."""

import json
from typing import Literal

import pytest
import torch
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field

from tests.faces import CHAT, QUESTION, ids_of, templated, tokenizer, torch_model
from tests.server.conftest import KEY

BASE = {"intervene": False}


class Size(BaseModel, extra="forbid"):
    count: int = Field(ge=0, le=99)


class Order(BaseModel):
    """Order some fruit."""

    fruit: Literal["apple", "pear"]
    size: Size


@pytest.fixture(scope="module")
def langchain(server):
    url = f"{server.url}/v1"
    return ChatOpenAI(model="tiny", base_url=url, api_key=KEY, max_tokens=200, max_retries=0)


def chat(client, messages=CHAT, **fields):
    return client.chat.completions.create(model="any", messages=messages, **fields)


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_langchain_gets_structured_output(langchain, method):
    structured = langchain.with_structured_output(Order, method=method)
    assert isinstance(order := structured.invoke(QUESTION), Order)
    assert list(structured.stream(QUESTION))[-1] == order


def test_langchain_calls_a_tool_and_goes_on(langchain):
    asked = HumanMessage(QUESTION)
    called = langchain.bind_tools([Order], tool_choice="any").invoke([asked])
    assert called.tool_calls, called
    (call,) = called.tool_calls
    assert (call["name"], called.response_metadata["finish_reason"]) == ("Order", "tool_calls")
    assert Order(**call["args"])
    result = ToolMessage("Done", tool_call_id=call["id"])
    assert langchain.bind_tools([Order]).invoke([asked, called, result, asked]).content == "0"


def test_tools_reach_the_prompt_unless_none_may_be_called(client):
    tools = [{"type": "function", "function": {"name": "f"}}]
    auto, none = (chat(client, tools=tools, tool_choice=c).usage for c in ("auto", "none"))
    assert auto.prompt_tokens > none.prompt_tokens == len(ids_of(templated()))


def test_the_block_answers_only_where_the_schema_takes_its_answer(client):
    def choice(schema):
        shape = {"type": "json_schema", "json_schema": {"name": "s", "schema": schema}}
        return chat(client, response_format=shape, max_tokens=60, temperature=2).choices[0]

    number, other = choice({"type": "integer"}), choice({"enum": [["a"], ["b"]]})
    assert (number.message.content, number.exact) == ("0", True)
    assert json.loads(other.message.content) in (["a"], ["b"])
    assert (other.exact, other.traces, other.trace["fired"]) == (False, [], False)


def test_a_computed_answer_holds_against_every_setting(client):
    bias = {str(ids_of("0")[0]): -100, str(ids_of("5")[0]): 100}
    fields = {"temperature": 2, "frequency_penalty": 2, "presence_penalty": 2, "logit_bias": bias}
    more = {"repetition_penalty": 9, "min_p": 0.5}
    ours, base = (chat(client, **fields, extra_body=more | own).choices[0] for own in ({}, BASE))
    assert (ours.message.content, base.message.content[0]) == ("0", "5")


def test_logprobs_are_those_of_torch_whole_and_streamed(client):
    fields = {"logprobs": True, "top_logprobs": 3, "max_tokens": 4, "extra_body": BASE}
    (choice,) = chat(client, **fields).choices
    first = choice.logprobs.content[0]
    top = torch_model()(torch.tensor([ids_of(templated())])).logits[0, -1].log_softmax(-1).topk(3)
    assert [own.logprob for own in first.top_logprobs] == pytest.approx(top.values, abs=1e-3)
    assert [own.token for own in first.top_logprobs] == tokenizer().batch_decode(
        top.indices[:, None]
    )
    spelt = bytes(byte for own in choice.logprobs.content for byte in own.bytes)
    assert spelt.decode(errors="replace") == choice.message.content
    chunks = [chunk.choices[0].logprobs for chunk in chat(client, stream=True, **fields)]
    streamed = [own.token for chunk in filter(None, chunks) for own in chunk.content]
    assert streamed == [own.token for own in choice.logprobs.content]
    plain = client.completions.create(model="", prompt=templated(), logprobs=0, extra_body=BASE)
    assert plain.choices[0].logprobs.token_logprobs[0] == pytest.approx(first.logprob, abs=1e-3)


def test_a_thought_is_kept_apart(client):
    switch = {"chat_template_kwargs": {"enable_thinking": True, "unread": 1}}
    fives = BASE | {"logit_bias": {str(ids_of("5")[0]): 100}}
    thought = chat(client, extra_body=switch | fives).choices[0].message
    assert (thought.content, thought.reasoning_content) == ("", "555555")
    assert chat(client, reasoning_effort="high", extra_body=fives).choices[0].message == thought


def test_a_last_message_may_be_the_developers(client):
    note = {"role": "developer", "content": QUESTION}
    for messages in ([note], [*CHAT, note]):
        assert chat(client, messages).choices[0].message.content == "0"
