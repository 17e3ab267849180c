"""The bodies of requests. A field is honoured, has no bearing on the reply, or is refused."""

import json
from typing import Annotated, Any, ClassVar, Literal, Self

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
    "function_call": ["none", "auto"],
    "functions": [[]],
    "modalities": [["text"]],
    "store": [False],
    "suffix": [""],
    "verbosity": ["medium"],
}
# What only a chat has, with the values that a plain completion may still be sent.
NEUTRAL_IN_COMPLETIONS: dict[str, list[Any]] = {
    "reasoning_effort": ["none", "medium"],
    "tool_choice": ["none", "auto"],
    "tools": [[]],
    "top_logprobs": [0],
}
MOST_ALTERNATIVES = 20
MOST_BIASES = 1024

Count = Annotated[int, Field(ge=1)]
Penalty = Annotated[float, Field(ge=-2, le=2)]
Alternatives = Annotated[int, Field(ge=0, le=MOST_ALTERNATIVES)]
TokenId = Annotated[str, Field(pattern="^[0-9]{1,9}$")]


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


class JsonSchema(Fields):
    name: str = ""
    description: str = ""
    strict: bool = True
    """It is always followed strictly."""
    shape: dict[str, Any] = Field({}, alias="schema")


class ResponseFormat(Fields):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: JsonSchema | None = None

    @model_validator(mode="after")
    def _has_its_schema(self) -> Self:
        if self.type == "json_schema" and not self.json_schema:
            raise ValueError("the type json_schema needs a `json_schema`")
        return self

    @property
    def shape(self) -> dict[str, Any] | None:
        """The schema that the reply must follow, if any."""
        if self.type == "text":
            return None
        return self.json_schema.shape if self.json_schema else {"type": "object"}


class Function(Fields):
    model_config = ConfigDict(extra="ignore")

    name: str = Field(min_length=1)
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}


class Tool(Fields):
    model_config = ConfigDict(extra="ignore")

    type: Literal["function"] = "function"
    function: Function


class Body(Fields):
    neutral: ClassVar[dict[str, list[Any]]] = NEUTRAL

    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    n: Count = 1
    temperature: float = Field(0.0, ge=0, le=2)
    top_p: float = Field(1.0, ge=0, le=1)
    top_k: int = Field(0, ge=-1)
    min_p: float = Field(0.0, ge=0, le=1)
    frequency_penalty: Penalty = 0.0
    presence_penalty: Penalty = 0.0
    repetition_penalty: float = Field(1.0, ge=0.01, le=100)
    logit_bias: dict[TokenId, Annotated[float, Field(ge=-100, le=100)]] = Field(
        {}, max_length=MOST_BIASES
    )
    response_format: ResponseFormat = ResponseFormat()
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
            if name in cls.neutral and value is not None:
                _require_neutral(name, value, cls.neutral[name])
        known = {k: v for k, v in fields.items() if k not in NO_BEARING and k not in cls.neutral}
        try:
            return cls.model_validate(known)
        except ValidationError as error:
            first = error.errors()[0]
            # Within a union, the path also names the type that was tried.
            param = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
            is_unknown = first["type"] == "extra_forbidden"
            why = "This server does not support it" if is_unknown else first["msg"]
            raise Fault(400, f"`{param}`: {why}.", param) from error

    def sampler(self, seed: int) -> Sampler:
        temperature = self.temperature if self.top_p else 0.0  # a top_p of 0 keeps one token
        return Sampler(
            temperature,
            self.top_p or 1.0,
            max(0, self.top_k),
            seed,
            min_p=self.min_p,
            repetition_penalty=self.repetition_penalty,
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
            logit_bias=tuple((int(token), bias) for token, bias in self.logit_bias.items()),
        )


class ChatBody(Body):
    messages: list[Any]
    tools: list[Tool] = []
    tool_choice: Literal["none", "auto", "required"] | Tool = "auto"
    logprobs: bool = False
    top_logprobs: Alternatives = 0
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    chat_template_kwargs: dict[str, Any] = {}

    @property
    def alternatives(self) -> int | None:
        """How many of the likeliest tokens to report beside each. None reports no logprobs."""
        return self.top_logprobs if self.logprobs or self.top_logprobs else None


class CompletionBody(Body):
    neutral = NEUTRAL | NEUTRAL_IN_COMPLETIONS

    prompt: list[str | list[int]] = Field([""], min_length=1)
    logprobs: Alternatives | Literal[False] = False

    @property
    def alternatives(self) -> int | None:
        return None if self.logprobs is False else self.logprobs

    @field_validator("prompt", mode="before")
    @classmethod
    def _one_for_each(cls, prompt: Any) -> Any:
        """A text, a list of token ids, or a list of either."""
        is_ids = isinstance(prompt, list) and prompt and isinstance(prompt[0], int)
        return [prompt] if is_ids or isinstance(prompt, str) else prompt


def _require_neutral(name: str, value: Any, neutral: list[Any]) -> None:
    if value not in neutral:
        allowed = " or ".join(map(json.dumps, neutral))
        message = f"This server does not support `{name}`. Leave it out, or send {allowed}."
        raise Fault(400, message, name, "unsupported_parameter")
