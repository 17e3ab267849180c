"""From a request's body to what the engine runs: one `Request` for each choice."""

import secrets
from copy import deepcopy

from vsa_jax.errors import UserError
from vsa_jax.generation.loop import Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.server.bodies import Body, ChatBody, CompletionBody
from vsa_jax.server.faults import Fault
from vsa_jax.server.limits import Limits
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import Prompt, Prompter
from vsa_jax.text.raw import RawPrompter


class Intake:
    """For one thread at a time. It has a tokenizer of its own, so it holds up no running reply."""

    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        shared = pipeline.prompter
        self.prompter = Prompter(deepcopy(shared.tokenizer), shared.stop_ids)
        self.raw, self.limits = RawPrompter(self.prompter), limits
        self.context = min(limits.max_context, pipeline.host.max_positions)

    def requests(self, body: ChatBody | CompletionBody) -> list[Request]:
        is_chat = isinstance(body, ChatBody)
        param = "messages" if is_chat else "prompt"
        choices = body.n * (1 if isinstance(body, ChatBody) else len(body.prompt))
        if choices > self.limits.places:
            message = f"This asks for {choices} choices, and the limit is {self.limits.places}."
            raise Fault(400, message, "n" if body.n > 1 else param)
        try:
            if isinstance(body, ChatBody):
                prompts = [self.prompter.prompt(conversation(body.messages))]
            else:
                prompts = [self._raw(prompt) for prompt in body.prompt]
        except UserError as error:
            raise Fault(400, str(error), param) from error
        return [self._request(body, prompt, n, param) for prompt in prompts for n in range(body.n)]

    def _raw(self, prompt: str | list[int]) -> Prompt:
        ids = self.raw.ids(prompt) if isinstance(prompt, str) else prompt
        self._room_after(len(ids), "prompt")  # looking for turns in a long text is slow
        return self.raw.prompt(ids)

    def _room_after(self, tokens: int, param: str) -> int:
        if tokens >= self.context:
            message = f"The prompt has {tokens} tokens, and the context holds {self.context}."
            raise Fault(400, message, param, "context_length_exceeded")
        return self.context - tokens

    def _request(self, body: Body, prompt: Prompt, choice: int, param: str) -> Request:
        room = self._room_after(len(prompt.ids), param)
        name = "max_completion_tokens" if body.max_completion_tokens else "max_tokens"
        tokens = getattr(body, name) or min(room, self.limits.max_new_tokens)
        if tokens > room:
            message = f"`{name}` is {tokens}, and the context has room for {room} after the prompt."
            raise Fault(400, message, name, "context_length_exceeded")
        stop = [*filter(None, body.stop), *(self.prompter.stop_strings if prompt.turns else ())]
        # Always seeded, so that a reply that must be begun again comes out the same.
        seed = secrets.randbits(63) if body.seed is None else body.seed + choice
        return Request(prompt, tokens, self.prompter.stop_ids, stop, body.sampler(seed))
