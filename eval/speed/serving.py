"""`python -m eval.speed.serving`."""

import json
import os
import re
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, fields
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median

from eval.questions import BUILT_IN
from eval.speed.chat_client import Json, ask, chunks, posted, text_of, user
from eval.speed.server_process import ServerProcess, server_process
from vsa_jax.cli.command import require_extra, run_command
from vsa_jax.cli.serve import KEY_VARIABLE
from vsa_jax.errors import UserError, require_positive
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.opening import open_trained
from vsa_jax.runtime.console import log
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED
from vsa_jax.text.messages import conversation

ROWS = "throughput,turns,pause,refusal,memory"
# Sums, word problems and plain chat, in turn: replies of very different lengths.
SETS = ("everyday", "word_problems", "non_math")
LEAST_SHARE = 0.8
TURNS, MOST_TURN_RATIO = 10, 2
ORDINARY_STEPS, MOST_PAUSED_STEPS = 40, 20
# Beyond the time that the same body takes to be read and refused for an unknown field.
MOST_REFUSAL_SECONDS = 0.25
CHECKPOINTS = 10
MEMORY_TOKENS = 2
FRESH_EVERY, HANG_UP_EVERY = 5, 10
# Of the resident memory, over the second half of the requests.
MOST_GROWTH = 0.02


@dataclass(frozen=True)
class Options(ModelOptions):
    """Measure a real server process: its throughput, its fairness and its memory."""

    rows: str = ROWS
    run: str = PRETRAINED
    out: Path | None = None
    """A file for the JSON, which is also printed."""
    clients: int = 16
    """Each streams one reply after another. Also the batch size of both sides."""
    prompts: int = 96
    max_new_tokens: int = 48
    runs: int = 3
    """Of each side of the throughput row, in turn. Also the number of chats."""
    no_warm_up: bool = False
    """Skip the untimed run of each row, which only JAX needs, to compile."""
    long_prompt: int = 4000
    """In tokens, for the pause row."""
    requests: int = 2000
    """For the memory row."""


def questions(count: int, names: Sequence[str] = SETS) -> list[str]:
    sets = (BUILT_IN[name].read_text(encoding="utf-8").splitlines() for name in names)
    mixed = [json.loads(line)["question"] for line in chain(*zip(*sets, strict=False))]
    return [mixed[n % len(mixed)] for n in range(count)]


@dataclass(frozen=True)
class Rows:
    """Each timed run has prompts of its own, as the server remembers those it has seen."""

    server: ServerProcess
    pipeline: Pipeline
    options: Options

    @property
    def untimed(self) -> int:
        return 0 if self.options.no_warm_up else 1

    def throughput(self) -> Json:
        options, pipeline, prompter = self.options, self.pipeline, self.pipeline.prompter

        def offline(asked: list[str]) -> int:
            prompts = (prompter.prompt(conversation(question)) for question in asked)
            jobs = [
                Job(Draft(pipeline.request(p, options.max_new_tokens), prompter)) for p in prompts
            ]
            return sum(len(job.draft.ids) for job in Engine(pipeline, options.clients).run(jobs))

        def reply(question: str) -> int:
            return ask(self.server.port, [user(question)], max_tokens=options.max_new_tokens).tokens

        def served(asked: list[str]) -> int:
            with ThreadPoolExecutor(options.clients) as pool:
                return sum(pool.map(reply, asked))

        rates: dict[str, list[float]] = {"offline": [], "served": []}
        for side in (offline, served):
            side(["Hello"])
        for run in range(self.untimed + options.runs):
            asked = questions((run + 1) * options.prompts)[-options.prompts :]
            for name, side in (("offline", offline), ("served", served)):
                started = time.perf_counter()
                rate = side(asked) / (time.perf_counter() - started)
                log(f"{name}: {rate:.1f} tokens/s")
                rates[name] += [rate] if run >= self.untimed else []
        shares = [a / b for a, b in zip(rates["served"], rates["offline"], strict=True)]
        return {
            "dtype": pipeline.host.dtype,
            "clients": options.clients,
            "prompts": options.prompts,
            "served_tokens_per_second": median(rates["served"]),
            "offline_tokens_per_second": median(rates["offline"]),
            "share": median(shares),
            "share_range": [min(shares), max(shares)],
            "met": median(shares) >= LEAST_SHARE,
        }

    def turns(self) -> Json:
        """The last turn asks what the first did. Before both, the system prompt has been run."""
        chats, firsts, lasts = self.untimed + self.options.runs, [], []
        ask(self.server.port, [user("Hello")], max_tokens=1)
        for chat in range(chats):
            asked = [f"{chat}. {q}" for q in questions((chat + 1) * TURNS, ["non_math"])[-TURNS:]]
            messages, seconds = [], []
            for question in [*asked[:-1], asked[0]]:
                messages.append(user(question))
                reply = ask(self.server.port, messages, max_tokens=self.options.max_new_tokens)
                messages.append({"role": "assistant", "content": reply.text})
                seconds.append(reply.first_seconds)
            log(f"first text of each turn: {', '.join(f'{own:.2f}' for own in seconds)} s")
            firsts.append(seconds[0])
            lasts.append(seconds[-1])
        first, last = median(firsts[self.untimed :]), median(lasts[self.untimed :])
        ratio = last / first
        return {"first_seconds": first, "tenth_seconds": last, "met": ratio <= MOST_TURN_RATIO}

    def pause(self) -> Json:
        for run in range(self.untimed + 1):
            step, longest, seconds = self._pause(f"{run}. ")
        return {
            "prompt_tokens": self.options.long_prompt,
            "prompt_seconds": seconds,
            "step_seconds": step,
            "longest_pause_steps": longest / step,
            "met": longest <= MOST_PAUSED_STEPS * step,
        }

    def _pause(self, opening: str) -> tuple[float, float, float]:
        """The other reply may not end, and wanders, so that each pass gives one token of it."""
        prompter, port, size = self.pipeline.prompter, self.server.port, self.options.long_prompt
        long = prompter.text(prompter.ids(opening + " ".join(questions(size // 2)))[:size])
        # A token that is part of a character sends nothing, so two pauses would look like one.
        tokens = range(len(prompter.tokenizer))
        parts = {n for n in tokens if "\N{REPLACEMENT CHARACTER}" in prompter.text([n])}
        barred = dict.fromkeys(prompter.special_ids | prompter.stop_ids | parts, -100)
        wandering = {"temperature": 2, "top_k": 50, "seed": 0, "logit_bias": barred}
        log(f"Sending a prompt of {size:,} tokens, beside a running reply.")
        with (
            closing(chunks(port, [user("Tell me a story.")], **wandering)) as stream,
            ThreadPoolExecutor(1) as pool,
        ):
            arrivals = (time.perf_counter() for chunk in stream if text_of(chunk))
            before = list(islice(arrivals, ORDINARY_STEPS))
            arriving, during = pool.submit(ask, port, [user(long)], max_tokens=1), before[-1:]
            for arrival in arrivals:
                during.append(arrival)
                if arriving.done():
                    break
            else:
                raise UserError("The other reply ended before the long prompt had been run.")
        step = median(b - a for a, b in pairwise(before))
        return step, max(b - a for a, b in pairwise(during)), arriving.result().first_seconds

    def refusal(self) -> Json:
        """The slowest of three shapes of chat, of up to 900 KB."""

        def seconds(body: Json, code: str | None) -> float:
            content, started = json.dumps(body), time.perf_counter()
            with posted(self.server.port, content) as response:
                if response.status != 400 or json.load(response)["error"]["code"] != code:
                    raise UserError("The server did not refuse an over-long chat as such.")
            return time.perf_counter() - started

        chats = [user("hi")] * 25_000, [user("hi " * 30)] * 5000, [user("hi " * 300_000)]
        refused = max(seconds({"messages": chat}, "context_length_exceeded") for chat in chats)
        read = max(seconds({"messages": chat, "unknown": 1}, None) for chat in chats)
        met = refused <= read + MOST_REFUSAL_SECONDS
        return {"refused_seconds": refused, "read_seconds": read, "met": met}

    def memory(self) -> Json:
        """The first requests fill the caches, so the second half is judged."""
        count, port, resident = self.options.requests, self.server.port, []
        fresh = questions(count // FRESH_EVERY + 1, ["everyday"])

        def request(n: int) -> None:
            asked = [user(f"{n % FRESH_EVERY} + 1" if n % FRESH_EVERY else fresh[n // FRESH_EVERY])]
            with closing(chunks(port, asked, max_tokens=MEMORY_TOKENS)) as stream:
                deque(islice(stream, 1 if n % HANG_UP_EVERY == 1 else None), maxlen=0)

        with ThreadPoolExecutor(self.options.clients) as pool:
            for start, stop in pairwise(n * count // CHECKPOINTS for n in range(CHECKPOINTS + 1)):
                deque(pool.map(request, range(start, stop)), maxlen=0)
                resident.append(self._mib("VmRSS"))
                log(f"{stop} requests: {resident[-1]:.0f} MiB")
        growth = resident[-1] / resident[CHECKPOINTS // 2 - 1] - 1
        return {
            "requests": count,
            "resident_mib": resident,
            "peak_mib": self._mib("VmHWM"),
            "second_half_growth": growth,
            "met": growth <= MOST_GROWTH,
        }

    def _mib(self, field: str) -> float:
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def _server_flags(options: Options) -> Sequence[str]:
    given = {f.name: getattr(options, f.name) for f in fields(ModelOptions)} | {"run": options.run}
    given |= {"batch_size": options.clients, "max_queue": 4 * options.clients}
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in given.items()
        if value is not None and value is not False
    ]


def serving(options: Options) -> None:
    positive = ("clients", "prompts", "max_new_tokens", "runs", "long_prompt", "requests")
    require_positive(**{name: getattr(options, name) for name in positive})
    names = [name.strip() for name in options.rows.split(",")]
    if unknown := [name for name in names if name not in ROWS.split(",")]:
        raise UserError(f"--rows: {unknown[0]!r} is not one of {ROWS}.")
    if options.distributed:
        raise UserError("The server runs in one process.")
    if "memory" in names and not Path("/proc/self/status").exists():
        raise UserError("The memory row needs Linux. Leave it out of --rows.")
    if options.out and not options.out.parent.is_dir():
        raise UserError(f"--out: there is no folder {options.out.parent}.")
    require_extra("serve", "fastapi", "uvicorn")
    from vsa_jax.runtime.jax_setup import share_gpu

    share_gpu()  # the server inherits it, and both hold the model
    environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    with server_process(_server_flags(options), env=environment) as server:
        run = open_trained(options.run, DEFAULT_VARIANT)
        rows = Rows(server, Pipeline.load(run, DEFAULT_VARIANT, None, options), options)
        print(results := json.dumps({name: getattr(rows, name)() for name in names}, indent=1))
    if options.out:
        options.out.write_text(results + "\n", encoding="utf-8")


if __name__ == "__main__":
    run_command(serving, Options)
