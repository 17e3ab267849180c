"""A model and its block, as lm-eval's model `vsa-jax`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import islice
from typing import Any

import numpy as np
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.api.registry import register_model
from lm_eval.models.utils import normalize_gen_kwargs
from lm_eval.utils import get_rolling_token_windows, make_disjoint_window

from vsa_jax.errors import UserError, require_positive
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.sampler import Sampler
from vsa_jax.generation.scoring import Score, score
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.opening import open_trained
from vsa_jax.runtime.console import log, track
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED
from vsa_jax.text.chat_template import PLAIN_TEMPLATE, render
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import Prompt
from vsa_jax.text.raw import RawPrompter

BATCH_SIZE = 16
# The most of `max_length` that a reply may take from its prompt.
REPLYS_SHARE = 1 / 4
SCORED_AT_ONCE = 256
NO_TURNS = (
    "warning: no prompt is in the model's chat template, so the block answers no whole turn. "
    "Pass --apply_chat_template."
)


@register_model("vsa-jax")
class HarnessLM(LM):
    """`options` are those of `ModelOptions`, such as `model`, `dtype` and `trust_rules`.

    `trust_remote_code` is for lm-eval's data sets. No model's code is run either way.
    """

    def __init__(
        self,
        run: str = PRETRAINED,
        variant: str = DEFAULT_VARIANT,
        threshold: float | None = None,
        intervene: bool = True,
        in_reply: bool = True,
        max_length: int | None = None,
        batch_size: int | str = BATCH_SIZE,
        max_batch_size: int | None = None,
        device: str = "auto",
        trust_remote_code: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        if unknown := sorted(set(options) - {field.name for field in fields(ModelOptions)}):
            raise UserError(f"The vsa-jax model takes no argument {unknown[0]!r}.")
        if not (isinstance(intervene, bool) and isinstance(in_reply, bool)):
            raise UserError("intervene and in_reply must each be true or false.")
        is_auto = str(batch_size).startswith("auto")
        self.batch_size = (max_batch_size or BATCH_SIZE) if is_auto else int(batch_size)
        require_positive(batch_size=self.batch_size, max_length=max_length)
        # lm-eval's command line says cuda:0 by default, whatever the machine has.
        chosen = ModelOptions(device="cpu" if device == "cpu" else "auto", **options)
        folder = open_trained(str(run), str(variant))
        self.pipeline = Pipeline.load(folder, str(variant), threshold, chosen)
        self.raw, self.model_name = RawPrompter(self.pipeline.prompter), folder.settings.model.name
        self.intervene, self.in_reply = intervene, in_reply
        positions = self.pipeline.host.max_positions
        self.max_length, self._warned = min(max_length or positions, positions), set[str]()

    @property
    def tokenizer_name(self) -> str:
        return self.model_name.replace("/", "__")

    def chat_template(self, chat_template: bool | str = False) -> str | None:
        tokenizer = self.pipeline.prompter.tokenizer
        if not chat_template:
            return None
        return tokenizer.get_chat_template() if tokenizer.chat_template else PLAIN_TEMPLATE

    def apply_chat_template(
        self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True
    ) -> str:
        """A last message of the assistant's is left open."""
        tokenizer, messages = self.pipeline.prompter.tokenizer, conversation(chat_history)
        if messages[-1].role == "assistant" and not add_generation_prompt:
            return render(tokenizer, messages[:-1]).text + messages[-1].content
        return render(tokenizer, messages).text

    def generate_until(self, requests: list[Instance]) -> list[str]:
        jobs = {self._job(*request.args): request for request in requests}
        self._warn_if_no_turns([job.draft.request.prompt for job in jobs])
        finished = Engine(self.pipeline, self.batch_size).run(list(jobs))
        for job in track(finished, "Generating", len(jobs)):
            self.cache_hook.add_partial("generate_until", jobs[job].args, job.draft.text)
        return [job.draft.text for job in jobs]

    def loglikelihood(self, requests: list[Instance]) -> list[tuple[float, bool]]:
        pairs = [self._pair(*request.args) for request in requests]
        self._warn_if_no_turns([prompt for prompt, _ in pairs])
        return [(own.log_likelihood, own.greedy) for own in self._score(pairs)]

    def loglikelihood_rolling(self, requests: list[Instance]) -> list[float]:
        texts = [self._windows(request.args[0]) for request in requests]
        scores = iter(self._score([window for windows in texts for window in windows]))
        return [sum((s.log_likelihood for s in islice(scores, len(own))), 0.0) for own in texts]

    def _job(self, context: str, given: Mapping[str, Any]) -> Job:
        settings = dict(normalize_gen_kwargs(dict(given)))
        tokens, stop = settings.pop("max_gen_toks"), [*filter(None, settings.pop("until"))]
        settings.pop("do_sample", None)  # without it, the temperature has been set to 0
        if settings.get("num_beams") == 1:
            del settings["num_beams"]
        if unknown := sorted(set(settings) - {field.name for field in fields(Sampler)}):
            raise UserError(f"The vsa-jax model cannot honour the generation setting {unknown[0]}.")
        # lm-eval seeds NumPy's global generator.
        settings.setdefault("seed", np.random.randint(2**31))
        sampler, ids = Sampler(**settings), self.raw.ids(context)
        room = max(self.max_length + 1 - len(ids), int(self.max_length * REPLYS_SHARE), 1)
        if tokens > room:
            tokens = room
            self._warn("a reply is allowed fewer tokens than the task asks for")
        request = self.pipeline.request(self._prompt(ids, tokens), tokens, sampler, stop)
        return Job(Draft(request, self.pipeline.prompter), self.intervene, self.in_reply)

    def _pair(self, context: str, continuation: str) -> tuple[Prompt, Sequence[int]]:
        ids, whole = self.raw.ids(context), self.raw.ids(context + continuation)
        if context and not self.raw.prompt(ids).turns:
            # As in lm-eval's own models, a space belongs to the word after it. A chat template's
            # last line break does not: the block reads the prompt up to there.
            ids = self.raw.ids(context.rstrip())
        if whole[: len(ids)] == ids:
            reply = whole[len(ids) :]
        else:  # a token spans the boundary
            ids, reply = self.raw.ids(context), self.pipeline.prompter.ids(continuation)
        return self._prompt(ids, len(reply)), reply

    def _prompt(self, ids: Sequence[int], reply_tokens: int) -> Prompt:
        """If it is too long, it loses its oldest text. A chat keeps its template."""
        if not 0 <= reply_tokens <= self.max_length:
            raise UserError(f"{reply_tokens} tokens do not fit max_length={self.max_length}.")
        prompt, excess = self.raw.prompt(ids), len(ids) - 1 + reply_tokens - self.max_length
        if excess <= 0:
            return prompt
        self._warn("a prompt has lost its oldest text")
        asked = [turn for turn in prompt.turns if turn.role == "user"]
        if not asked or asked[0].start + excess >= asked[-1].stop:
            return self.raw.prompt(ids[excess:])
        # Whole exchanges go first, and then the start of the last question.
        first, starts = asked[0].start, (turn.start for turn in asked)
        kept = next((start for start in starts if start >= first + excess), first + excess)
        return self.raw.prompt([*ids[:first], *ids[kept:]])

    def _warn(self, what: str) -> None:
        if what not in self._warned:
            self._warned.add(what)
            log(f"warning: {what}, to fit max_length={self.max_length}.")

    def _windows(self, text: str) -> list[tuple[Prompt, Sequence[int]]]:
        ids = self.pipeline.prompter.ids(text)
        windows = get_rolling_token_windows(ids, self.raw.first_id, self.max_length, 1)
        return [(Prompt(tuple(a), ()), b) for a, b in map(make_disjoint_window, windows)]

    def _score(self, pairs: Sequence[tuple[Prompt, Sequence[int]]]) -> list[Score]:
        """An empty continuation is certain."""
        scored, scores = [pair for pair in pairs if pair[1]], []
        starts = range(0, len(scored), SCORED_AT_ONCE)
        for start in track(starts, "Scoring", len(starts)):
            prompts, replies = zip(*scored[start : start + SCORED_AT_ONCE], strict=True)
            how = self.intervene, self.in_reply, self.batch_size
            scores += score(self.pipeline, prompts, replies, *how)
        found = iter(scores)
        return [next(found) if reply else Score(0.0, True) for _, reply in pairs]

    def _warn_if_no_turns(self, prompts: Sequence[Prompt]) -> None:
        if self.intervene and prompts and not any(prompt.turns for prompt in prompts):
            log(NO_TURNS)
