"""`python -m eval.speed.serving`."""

import json
import os
import re
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from eval.questions import BUILT_IN
from eval.speed.server_process import ServerProcess, server_process
from vsa_jax.cli.command import require_extra, run_command
from vsa_jax.cli.serve import KEY_VARIABLE
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.opening import open_trained
from vsa_jax.runtime.console import log
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED
from vsa_jax.text.messages import conversation

ROWS = "throughput,memory"
# Sums, word problems and plain chat, in turn: replies of very different lengths.
SETS = ("everyday", "word_problems", "non_math")
LEAST_SHARE = 0.8
CHECKPOINTS = 10
MEMORY_TOKENS = 8
HANG_UP_EVERY = 10
# Of the resident memory, over the second half of the requests.
MOST_GROWTH = 0.02


@dataclass(frozen=True)
class Options(ModelOptions):
    """Measure a real server process: its throughput against an offline batch, and its memory."""

    rows: str = ROWS
    run: str = PRETRAINED
    clients: int = 16
    """Each streams one reply after another. Also the batch size of both sides."""
    prompts: int = 96
    max_new_tokens: int = 48
    runs: int = 3
    """Timed runs of each side, taken in turn, after one that compiles."""
    requests: int = 2000
    """For the memory row."""


class Written(NamedTuple):
    text: str
    tokens: int


def questions(count: int) -> list[str]:
    sets = (BUILT_IN[name].read_text(encoding="utf-8").splitlines() for name in SETS)
    mixed = [json.loads(line)["question"] for line in chain(*zip(*sets, strict=False))]
    return [mixed[n % len(mixed)] for n in range(count)]


def ask(port: int, tokens: int, question: str, hang_up: bool = False) -> Written:
    """Through the standard library: the clients share the server's cores, so they must be light."""
    body = {"messages": [{"role": "user", "content": question}], "max_tokens": tokens}
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/v1/chat/completions", json.dumps(body))
        with connection.getresponse() as response:
            if hang_up:
                return Written("", 0)
            content = response.read().decode()
    if not content.endswith("data: [DONE]\n\n"):
        raise UserError(f"The server failed on {question!r}: {content[-300:]}")
    *chunks, last = (json.loads(e.removeprefix("data: ")) for e in content.split("\n\n")[:-2])
    text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    return Written(text, last["usage"]["completion_tokens"])


def throughput(server: ServerProcess, options: Options) -> dict[str, Any]:
    from vsa_jax.generation.engine import Engine, Job
    from vsa_jax.generation.loop import Draft
    from vsa_jax.generation.pipeline import Pipeline

    run = open_trained(options.run, DEFAULT_VARIANT)
    pipeline = Pipeline.load(run, DEFAULT_VARIANT, None, options)
    asked, prompter, tokens = questions(options.prompts), pipeline.prompter, options.max_new_tokens

    def offline() -> list[Written]:
        requests = (pipeline.request(prompter.prompt(conversation(q)), tokens) for q in asked)
        jobs = [Job(Draft(request, prompter)) for request in requests]
        deque(Engine(pipeline, options.clients).run(jobs), maxlen=0)
        return [Written(job.draft.text, len(job.draft.ids)) for job in jobs]

    def served(clients: int = options.clients) -> list[Written]:
        with ThreadPoolExecutor(clients) as pool:
            return list(pool.map(partial(ask, server.port, tokens), asked))

    alone = served(1)
    rates: dict[str, list[float]] = {"offline": [], "served": []}
    same = dict.fromkeys(rates, len(asked))
    for _ in range(1 + options.runs):
        for name, side in (("offline", offline), ("served", served)):
            started = time.perf_counter()
            replies = side()
            rates[name].append(sum(r.tokens for r in replies) / (time.perf_counter() - started))
            same[name] = min(same[name], sum(a == b for a, b in zip(replies, alone, strict=True)))
            log(f"{name}: {rates[name][-1]:.1f} tokens/s")
    shares = [a / b for a, b in zip(rates["served"][1:], rates["offline"][1:], strict=True)]
    return {
        "dtype": pipeline.host.dtype,
        "clients": options.clients,
        "prompts": len(asked),
        "served_tokens_per_second": median(rates["served"][1:]),
        "offline_tokens_per_second": median(rates["offline"][1:]),
        "share": median(shares),
        "share_range": [min(shares), max(shares)],
        "same_as_alone": same["served"],
        "offline_same_as_alone": same["offline"],
        "met": median(shares) >= LEAST_SHARE and same["served"] == len(asked),
    }


def memory(server: ServerProcess, options: Options) -> dict[str, Any]:
    """The first requests compile programs, which stay in memory, so the second half is judged."""
    status, asked = Path(f"/proc/{server.process.pid}/status"), questions(options.requests)
    resident = []
    with ThreadPoolExecutor(options.clients) as pool:
        for part in range(CHECKPOINTS):
            own = range(part * len(asked) // CHECKPOINTS, (part + 1) * len(asked) // CHECKPOINTS)
            hang_ups = [n % HANG_UP_EVERY == 0 for n in own]
            request = partial(ask, server.port, MEMORY_TOKENS)
            deque(pool.map(request, asked[own.start : own.stop], hang_ups), maxlen=0)
            resident.append(int(re.findall(r"VmRSS:\s*(\d+)", status.read_text())[0]) / 1024)
            log(f"{own.stop} requests: {resident[-1]:.0f} MiB")
    growth = resident[-1] / resident[CHECKPOINTS // 2 - 1] - 1
    return {
        "requests": len(asked),
        "resident_mib": resident,
        "second_half_growth": growth,
        "met": growth <= MOST_GROWTH,
    }


def _server_flags(options: Options) -> Sequence[str]:
    names = ("run", "model", "backend", "dtype", "device", "mesh")
    flags = [f"--{name}={getattr(options, name)}" for name in names if getattr(options, name)]
    trust = ["--trust-rules"] if options.trust_rules else []
    return [*flags, *trust, f"--batch-size={options.clients}", f"--max-queue={4 * options.clients}"]


def serving(options: Options) -> None:
    positive = ("clients", "prompts", "max_new_tokens", "runs", "requests")
    require_positive(**{name: getattr(options, name) for name in positive})
    measures = {"throughput": throughput, "memory": memory}
    names = [name.strip() for name in options.rows.split(",")]
    if unknown := [name for name in names if name not in measures]:
        raise UserError(f"--rows: {unknown[0]!r} is not one of {ROWS}.")
    if options.distributed:
        raise UserError("The server runs in one process.")
    if "memory" in names and not Path("/proc/self/status").exists():
        raise UserError("The memory row needs Linux. Pass --rows throughput.")
    require_extra("serve", "fastapi", "uvicorn")
    from vsa_jax.runtime.jax_setup import share_gpu

    share_gpu()  # the server inherits it, and both hold the model
    environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    with server_process(_server_flags(options), env=environment) as server:
        print(json.dumps({name: measures[name](server, options) for name in names}, indent=1))


if __name__ == "__main__":
    run_command(serving, Options)
