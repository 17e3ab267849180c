"""The rows against llama.cpp, and the cost of watching. Each run of a row asks new questions."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from random import Random

import jax
import numpy as np

from eval.speed.bench import Bench, flops
from eval.speed.timing import Race, Work, memory_bandwidth
from eval.worked.measure import INSTRUCTION, TOKENS
from train.adapters import require_flax
from vsa_jax.errors import UserError
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.host import Feed
from vsa_jax.runtime.hardware import cpu_features
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import Prompt

ONE_TOKENS = 128
BATCH_TOKENS = 64
WATCHED_TOKENS = 96
DIGITS = 12
# Between the logits of two 8-bit models. A wrong layout of the weights gives far less.
LEAST_CORRELATION = 0.97
SUBJECTS = (
    *("the Roman Empire", "bread", "the bicycle", "jazz", "the printing press", "coffee"),
    *("chess", "the telescope", "Antarctica", "railways", "paper money", "the piano"),
    *("vaccines", "the Silk Road", "photography", "lighthouses"),
)
ASKS = (
    "Tell me at length about the history of {}.",
    "Write a long essay on {}.",
    "Explain in detail why people care about {}.",
)
PROBLEMS = (
    "A shop sells 84 mugs at $27.01 each and 36 bowls at $13.45 each. What does it take in?",
    "A dinner costs $111.94, and 4 friends share it equally after a 22% tip. What does each pay?",
    "A van uses 9.4 litres each 100 km, and fuel is $1.87 a litre. What do 642 km cost?",
)

Rounds = Sequence[Sequence[Prompt]]


def _prompts(bench: Bench, *questions: str) -> list[Prompt]:
    return [bench.files.prompter.prompt(conversation(question)) for question in questions]


def _ours(
    pipeline: Pipeline,
    prompts: Sequence[Prompt],
    tokens: int,
    to_its_end: bool,
    in_reply: bool = True,
    guessing: bool = True,
) -> list[Job]:
    """`tokens` at most if it is `to_its_end`, and else just so many."""
    requests = [pipeline.request(prompt, tokens) for prompt in prompts]
    requests = requests if to_its_end else [replace(r, stop_ids=(), stop=()) for r in requests]
    jobs = [Job(Draft(request, pipeline.prompter), in_reply=in_reply) for request in requests]
    deque(Engine(pipeline, len(jobs), guessing).run(jobs), maxlen=0)
    return jobs


def _in_turn(works: Sequence[Work]) -> Work:
    turns = cycle(works)
    return lambda: next(turns)()


def _race(bench: Bench, description: str, rounds: Rounds, counts: Sequence[int]) -> Race:
    from eval.speed.gguf_file import gguf_file
    from eval.speed.llamacpp import LlamaCpp

    pipeline, first = bench.fastest, rounds[0][0].ids
    peer = LlamaCpp(gguf_file(bench.files), bench.files.config.vocab_size, len(rounds[0]))
    replies = pipeline.host.replies()
    replies.join(pipeline.host.prefill([first]), {0: 0})
    logits = replies.step({0: Feed(0, first[-1:])}, {})[0][0]
    if not np.corrcoef(logits, peer.first_logits([first])[0])[0, 1] >= LEAST_CORRELATION:
        raise UserError("Our logits and llama.cpp's differ, so none is timed.")
    pairs, written = list(zip(rounds, counts, strict=True)), len(rounds[0]) * int(np.mean(counts))
    notes = {"tokens": written, "dtype": pipeline.host.dtype, "cpu": sorted(cpu_features())}
    return Race(
        description,
        _in_turn([partial(_ours, pipeline, prompts, n, False) for prompts, n in pairs]),
        {"Q8_0": _in_turn([partial(peer.generate, [p.ids for p in ps], n) for ps, n in pairs])},
        flops(bench.files, written, pipeline.host.depth, written),
        notes=lambda dtype: notes,
        warm_ups=len(rounds),
    )


def _lengths(bench: Bench, rounds: Rounds) -> list[int]:
    """Of our own replies, so that both sides write as many tokens as those have."""
    return [len(_ours(bench.fastest, prompts, TOKENS, True)[0].draft.ids) for prompts in rounds]


def _essays(bench: Bench, rows: int, rounds: int) -> Rounds:
    return [
        _prompts(bench, *(ask.format(subject) for subject in (SUBJECTS[n:] + SUBJECTS)[:rows]))
        for n, ask in enumerate(ASKS[:rounds])
    ]


def _problems(bench: Bench) -> Rounds:
    return [_prompts(bench, f"{problem} {INSTRUCTION}") for problem in PROBLEMS]


def llamacpp_one(bench: Bench) -> Race:
    race = _race(bench, f"one reply of {ONE_TOKENS} tokens", _essays(bench, 1, 3), [ONE_TOKENS] * 3)
    weights = sum(leaf.nbytes for leaf in jax.tree.leaves(require_flax(bench.fastest.host).llama))
    limit = {"seconds_at_memory_bandwidth": ONE_TOKENS * weights / memory_bandwidth()}
    return replace(race, notes=lambda dtype: race.notes(dtype) | limit)


def llamacpp_worked(bench: Bench) -> Race:
    rounds = _problems(bench)
    return _race(bench, "one step-by-step reply", rounds, _lengths(bench, rounds))


def llamacpp_batch(bench: Bench) -> Race:
    description = f"{len(SUBJECTS)} replies of {BATCH_TOKENS} tokens"
    return _race(bench, description, _essays(bench, len(SUBJECTS), 2), [BATCH_TOKENS] * 2)


def llamacpp_answer(bench: Bench) -> Race:
    draw = partial(Random(0).randrange, 10 ** (DIGITS - 1), 10**DIGITS)
    pairs = [(draw(), draw()) for _ in range(3)]
    rounds = [_prompts(bench, f"What is {x} times {y}?") for x, y in pairs]
    counts = [len(bench.files.prompter.answer(x * y).ids) - 1 for x, y in pairs]
    return _race(bench, f"a product of two {DIGITS}-digit numbers", rounds, counts)


def watch_overhead(bench: Bench) -> Race:
    """One token a pass, since the two sides' replies differ, and so would their guesses."""

    def side(in_reply: bool) -> Work:
        work = partial(_ours, bench.fastest, tokens=WATCHED_TOKENS, to_its_end=False)
        return _in_turn([partial(work, p, in_reply=in_reply, guessing=False) for p in rounds])

    rounds, host = _problems(bench), bench.fastest.host
    return Race(
        f"a step-by-step reply of {WATCHED_TOKENS} tokens",
        side(True),
        {host.dtype: side(False)},
        flops(bench.files, WATCHED_TOKENS, host.depth, WATCHED_TOKENS),
        close=True,
        warm_ups=len(rounds),
    )
