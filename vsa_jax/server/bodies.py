"""The bodies of requests. A field is honoured, has no bearing on the reply, or is refused."""

import json
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from vsa_jax.generation.sampler import Sampler
from vsa_jax.server.faults import Fault

# Every stop string is looked for after every token, in the thread that all replies share.
MOST_STOPS = 32
LONGEST_STOP = 256
NO_BEARING = {
    *("model", "user", "metadata", "safety_identifier", "service_tier", "parallel_tool_calls"),
    *("prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
}
# What the server lacks, with the values that ask for none of it. Null always will do.
NEUTRAL: dict[str, list[Any]] = {
    "best_of": [1],
    "echo": [False],
    "frequency_penalty": [0],
    "function_call": ["none", "auto"],
    "functions": [[]],
    "logit_bias": [{}],
    "logprobs": [False],
    "min_p": [0],
    "modalities": [["text"]],
    "presence_penalty": [0],
    "reasoning_effort": ["none", "medium"],
    "repetition_penalty": [1],
    "response_format": [{"type": "text"}],
    "store": [False],
    "suffix": [""],
    "tool_choice": ["none", "auto"],
    "tools": [[]],
    "top_logprobs": [0],
    "verbosity": ["medium"],
}

Count = Annotated[int, Field(ge=1)]


class Fields(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class StreamOptions(Fields):
    include_usage: bool = False
    include_obfuscation: bool = False
    """Pads chunks to hide their sizes. It has no bearing on what they say."""


class Body(Fields):
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    n: Count = 1
    temperature: float = Field(0.0, ge=0, le=2)
    top_p: float = Field(1.0, ge=0, le=1)
    top_k: int = Field(0, ge=-1)
    seed: int | None = None
    stop: list[Annotated[str, Field(max_length=LONGEST_STOP)]] = Field([], max_length=MOST_STOPS)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    intervene: bool = True
    in_reply: bool = True

    @field_validator("stop", mode="before")
    @classmethod
    def _listed(cls, stop: Any) -> Any:
        return [stop] if isinstance(stop, str) else stop

    @classmethod
    def parse(cls, content: bytes) -> Self:
        try:
            fields = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise Fault(400, f"The body is not valid JSON: {error}") from error
        if not isinstance(fields, dict):
            raise Fault(400, "The body must be a JSON object.")
        for name, value in fields.items():
            _require_neutral(name, value)
        known = {k: v for k, v in fields.items() if k not in NO_BEARING and k not in NEUTRAL}
        try:
            return cls.model_validate(known)
        except ValidationError as error:
            first = error.errors()[0]
            param = ".".join(map(str, first["loc"]))
            is_unknown = first["type"] == "extra_forbidden"
            why = "This server does not support it" if is_unknown else first["msg"]
            raise Fault(400, f"`{param}`: {why}.", param) from error

    def sampler(self, seed: int) -> Sampler:
        temperature = self.temperature if self.top_p else 0.0  # a top_p of 0 keeps one token
        return Sampler(temperature, self.top_p or 1.0, max(0, self.top_k), seed)


class ChatBody(Body):
    messages: list[Any]


class CompletionBody(Body):
    prompt: list[str | list[int]] = Field([""], min_length=1)

    @field_validator("prompt", mode="before")
    @classmethod
    def _one_for_each(cls, prompt: Any) -> Any:
        """A text, a list of token ids, or a list of either."""
        is_ids = isinstance(prompt, list) and prompt and isinstance(prompt[0], int)
        return [prompt] if is_ids or isinstance(prompt, str) else prompt


def _require_neutral(name: str, value: Any) -> None:
    if name not in NEUTRAL or value is None:
        return
    # 0 equals False, but `logprobs: 0` asks for those of the chosen tokens.
    same_kind = (n for n in NEUTRAL[name] if isinstance(n, bool) == isinstance(value, bool))
    if value not in same_kind:
        allowed = " or ".join(map(json.dumps, NEUTRAL[name]))
        message = f"This server does not support `{name}`. Leave it out, or send {allowed}."
        raise Fault(400, message, name, "unsupported_parameter")
