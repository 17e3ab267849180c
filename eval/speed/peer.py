"""The rows against llama.cpp, and the cost of watching. No question is asked twice of one side.

In the `gguf` rows both sides run one file in llama.cpp. In the `llamacpp` rows ours runs in JAX.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

import numpy as np

from eval.speed.bench import Bench, flops
from eval.speed.timing import Race, Work
from eval.worked.measure import INSTRUCTION, TOKENS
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
# JAX compiles for each shape that it meets, so it warms up on whole replies.
JAX_WARM_UPS = 2
WARM_UP_TOKENS = 4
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
    "A shop sells {n} mugs at ${price} each and {m} bowls at $13.45 each. What does it take in?",
    "A dinner costs ${price}, and 4 friends share it equally after a {n}% tip. What does each pay?",
    "A van uses 9.4 litres each 100 km, and fuel is $1.{n} a litre. What do {m}2 km cost?",
)


class Workload(NamedTuple):
    description: str
    questions: Callable[[int], Sequence[str]]
    """Those of each round."""
    tokens: int
    to_its_end: bool = False
    """Our reply ends by itself, and the other side writes as many tokens."""


def _essays(rows: int, turn: int) -> list[str]:
    numbers = range(turn * rows, (turn + 1) * rows)
    asks = [ask.format(subject) for ask in ASKS for subject in SUBJECTS]
    # Once all have been asked, a number in front makes each a new prompt.
    return [
        f"{n}. " * (n >= len(asks)) + asks[n * (len(SUBJECTS) + 1) % len(asks)] for n in numbers
    ]


def _problem(turn: int) -> list[str]:
    draw = partial(Random(turn).randrange, 11, 99)
    problem = PROBLEMS[turn % len(PROBLEMS)].format(n=draw(), m=draw(), price=f"{draw()}.{draw()}")
    return [f"{problem} {INSTRUCTION}"]


def _product(turn: int) -> list[str]:
    draw = partial(Random(turn).randrange, 10 ** (DIGITS - 1), 10**DIGITS)
    return [f"What is {draw()} times {draw()}?"]


def _workload(kind: str) -> Workload:
    batch = f"{len(SUBJECTS)} replies of {BATCH_TOKENS} tokens"
    return {
        "one": Workload(f"one reply of {ONE_TOKENS} tokens", partial(_essays, 1), ONE_TOKENS),
        "batch": Workload(batch, partial(_essays, len(SUBJECTS)), BATCH_TOKENS),
        "worked": Workload("one step-by-step reply", _problem, TOKENS, True),
        "answer": Workload(f"a product of two {DIGITS}-digit numbers", _product, 3 * DIGITS, True),
    }[kind]


def _prompts(pipeline: Pipeline, questions: Sequence[str]) -> list[Prompt]:
    return [pipeline.prompter.prompt(conversation(question)) for question in questions]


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


def _in_turn(work: Callable[[int], object]) -> Work:
    turns = count()
    return lambda: work(next(turns))


def against_llamacpp(row: str, bench: Bench) -> Race:
    from eval.speed.llamacpp import LlamaCpp

    side, _, kind = row.partition("_")
    in_jax, workload = side == "llamacpp", _workload(kind)
    pipeline = bench.fastest if in_jax else bench.on_gguf()
    # Both sides are on a GPU, or neither.
    layers = 0 if in_jax and bench.device == "cpu" else bench.gpu_layers
    rows, lengths = len(workload.questions(0)), []
    plain, looking = (LlamaCpp(bench.gguf, rows, bench.threads, layers) for _ in range(2))

    check = _prompts(pipeline, ["Hello."])[0].ids
    replies = pipeline.host.replies()
    replies.join(pipeline.host.prefill([check], [pipeline.block.reader.layer]), {0: 0})
    logits = replies.step({0: Feed(0, check[-1:])}, {})[0][0]
    replies.leave(0)
    if not np.corrcoef(logits, plain.first_logits([check])[0])[0, 1] >= LEAST_CORRELATION:
        raise UserError("Our logits and llama.cpp's differ, so none is timed.")

    def ours(turn: int) -> None:
        tokens = workload.tokens if turn or in_jax else WARM_UP_TOKENS
        prompts = _prompts(pipeline, workload.questions(turn))
        lengths.append(len(_ours(pipeline, prompts, tokens, workload.to_its_end)[0].draft.ids))

    def theirs(peer: LlamaCpp, turn: int) -> None:
        prompts = _prompts(pipeline, workload.questions(turn))
        peer.generate([prompt.ids for prompt in prompts], lengths[turn], lookup=peer is looking)

    warm_ups = JAX_WARM_UPS if in_jax else 1
    notes = {"dtype": pipeline.host.dtype, "threads": bench.threads, "cpu": sorted(cpu_features())}
    return Race(
        workload.description,
        _in_turn(ours),
        {bench.gguf.quantisation: _in_turn(partial(theirs, plain))},
        0,
        notes=lambda dtype: notes | {"tokens": [rows * n for n in lengths[warm_ups:]]},
        warm_ups=warm_ups,
        varies=True,
        lookup=_in_turn(partial(theirs, looking)),
    )


def watch_overhead(bench: Bench) -> Race:
    """One token a pass, since the two sides' replies differ, and so would their guesses."""
    pipeline = bench.fastest

    def side(in_reply: bool, turn: int) -> None:
        # The sides share a cache of prefixes, so each has questions of its own.
        prompts = _prompts(pipeline, _problem(turn + in_reply * 1000 * len(PROBLEMS)))
        _ours(pipeline, prompts, WATCHED_TOKENS, False, in_reply, guessing=False)

    return Race(
        f"a step-by-step reply of {WATCHED_TOKENS} tokens",
        _in_turn(partial(side, True)),
        {pipeline.host.dtype: _in_turn(partial(side, False))},
        flops(bench.files, WATCHED_TOKENS, pipeline.host.depth, WATCHED_TOKENS),
        close=True,
        warm_ups=len(PROBLEMS),
    )
