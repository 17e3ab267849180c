"""Fairness and bounds, counted in tokens. Each reply must be what a plain engine writes."""

from dataclasses import replace

import numpy as np
import pytest

from tests.conftest import OPEN
from tests.faces import eager_lm
from tests.tiny_gguf import save_gguf
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.generation.scheduler import LEAST_WORK, Scheduler
from vsa_jax.hosts.flax import memory as shelving
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.hosts.llamacpp.host import open_host
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import Prompt


class Jax:
    def __init__(self, monkeypatch):
        self.pipeline, self.tokens_run, embed = eager_lm()._pipeline, 0, Llama.embed

        def counting(llama, tokens):
            self.tokens_run += len(tokens)
            return embed(llama, tokens)

        monkeypatch.setattr(Llama, "embed", counting)
        monkeypatch.setattr(shelving, "SHORT", 128)

    def slots(self, memory):
        caches = [own.cache for own in (*memory.shelves.values(), *memory.idle)]
        caches += [tree.cache for tree in memory.held.values()]
        shape = self.pipeline.host.llama.shape
        channels = shape.hidden_size // shape.num_attention_heads * shape.num_key_value_heads
        return sum(cache[0].keys.size for cache in caches) // channels


class LlamaCpp:
    def __init__(self, path):
        own = open_host(GgufFile(str(path)), ModelOptions(threads=1))
        self.pipeline = replace(eager_lm()._pipeline, host=own)
        self.store = own.memory(self.pipeline.block.reader.layer, 512).store

    @property
    def tokens_run(self):
        return self.store.tokens_run

    def slots(self, memory):
        return self.store.context.cells


@pytest.fixture(scope="module")
def gguf(tmp_path_factory):
    return save_gguf(OPEN["model"], tmp_path_factory.mktemp("gguf"))


@pytest.fixture(params=["jax", "llamacpp"])
def host(request, monkeypatch, gguf):
    return Jax(monkeypatch) if request.param == "jax" else LlamaCpp(gguf)


def job(host, prompt, tokens=4):
    """Of a number, a prompt of so many random tokens."""
    if isinstance(prompt, int):
        prompt = np.random.default_rng(prompt).integers(10, 200, prompt).tolist()
    return Job(Draft(Request(Prompt(tuple(prompt), ()), tokens, ()), host.pipeline.prompter))


def assert_as_alone(host, jobs):
    for own in jobs:
        (alone,) = Engine(eager_lm()._pipeline, 1).run(
            [Job(Draft(own.draft.request, own.draft.prompter))]
        )
        assert own.draft.ids == alone.draft.ids


def test_a_long_prompt_holds_up_neither_a_running_reply_nor_a_short_prompt(host):
    engine = Scheduler(host.pipeline, 3, 4096)
    running, long, short = job(host, 10, 60), job(host, 250), job(host, 12)
    engine.waiting.append(running)
    engine.step()
    engine.waiting += [long, short]
    while not long.draft.ids:
        before = host.tokens_run
        assert running in engine.step()
        assert host.tokens_run - before <= 3 * LEAST_WORK
    assert short.draft.done
    list(engine.run([]))
    assert_as_alone(host, [running, long, short])


def test_a_chats_earlier_turns_are_not_run_again(host):
    engine, chats = Scheduler(host.pipeline, 2, 4096), [job(host, 70, 40), job(host, 71, 40)]
    list(engine.run(chats))
    for chat in chats:
        said, before = [*chat.draft.request.prompt.ids, *chat.draft.ids], host.tokens_run
        (turn,) = engine.run([job(host, [*said, 11, 12, 13], 1)])
        assert host.tokens_run - before <= LEAST_WORK + 1
        assert_as_alone(host, [turn])
        layer, ids = host.pipeline.block.reader.layer, turn.draft.request.prompt.ids
        fresh = eager_lm()._pipeline.host.prefill([ids], [layer]).states(layer, 0)
        np.testing.assert_allclose(engine.memory.prefill([ids]).states(layer, 0), fresh, atol=0.02)


def test_replies_wait_until_they_fit_and_the_cache_stays_within_its_limit(host):
    limit, most_running = 640, 0
    engine = Scheduler(host.pipeline, 8, limit)
    jobs = [job(host, size, 20) for size in (200, 10, 90, 11, 12, 201, 13)]
    engine.waiting += [*jobs, dropped := job(host, 400)]
    while engine.is_busy:
        engine.step()
        if dropped in engine.loading:
            engine.cancel(dropped)
        most_running = max(most_running, len(engine.running))
        assert host.slots(engine.memory) <= limit
    assert 1 < most_running < len(jobs)
    assert_as_alone(host, jobs)


def test_pieces_shrink_as_attention_makes_tokens_dearer(gguf):
    host, pieces = LlamaCpp(gguf), []
    engine, long = Scheduler(host.pipeline, 2, 4096), job(host, 1500)
    engine.waiting.append(job(host, 10, 200))
    engine.step()
    engine.waiting.append(long)
    while not long.draft.ids:
        engine.step()
        pieces.append(engine.memory.known(long.draft.request.prompt.ids))
    first, *_, last, _ = np.diff([0, *pieces])
    assert 0 < last <= first / 2


def test_llama_cpp_gives_its_room_back_and_keeps_the_latest_chat(gguf):
    host = LlamaCpp(gguf)
    engine = Scheduler(host.pipeline, 4, 2048)
    *_, latest = engine.run([job(host, size, 30) for size in (400, 401, 402)])
    assert host.slots(engine.memory) > 512
    engine.memory.rest()
    said, before = [*latest.draft.request.prompt.ids, *latest.draft.ids], host.tokens_run
    assert host.slots(engine.memory) == 512
    (turn,) = engine.run([job(host, said, 2)])
    assert host.tokens_run - before < LEAST_WORK
    assert_as_alone(host, [turn])


def test_what_a_trained_decoder_edited_is_not_reused():
    pipeline = eager_lm()._pipeline
    engine, prompt = Scheduler(pipeline, 1, 4096), pipeline.prompter.prompt(conversation("7 mod 3"))
    (own,) = engine.run([Job(Draft(pipeline.request(prompt, 4), pipeline.prompter))])
    ids = (*prompt.ids, *own.draft.ids, 11)
    assert own.trace.fired
    assert engine.memory.known(ids) <= len(prompt.ids)


def test_the_torch_host_runs_prompts_whole():
    pipeline = eager_lm("torch")._pipeline
    prompts = [pipeline.prompter.prompt(conversation(text)) for text in ("Hi " * 40, "Hello")]
    requests = [replace(pipeline.request(prompt, 3), stop_ids=()) for prompt in prompts]

    def replies(engine):
        jobs = [Job(Draft(request, pipeline.prompter), False) for request in requests]
        list(engine.run(jobs))
        return [own.draft.ids for own in jobs]

    assert replies(Scheduler(pipeline, 2, 4096)) == replies(Engine(pipeline, 1))
