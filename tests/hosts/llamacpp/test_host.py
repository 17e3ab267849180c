"""A real llama.cpp, against transformers on the same weights."""

import gc
import signal
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from vsa_jax import UserError
from vsa_jax.hosts.host import Feed
from vsa_jax.hosts.llamacpp import context, store
from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.hosts.llamacpp.host import open_host
from vsa_jax.hosts.llamacpp.library import api
from vsa_jax.hosts.options import ModelOptions

LAYER = 2


@pytest.fixture(params=["callback", "layer inputs"])
def host(request, tiny_gguf, monkeypatch):
    if request.param == "callback":
        monkeypatch.setattr(context, "SHOW_INPUTS", ())
    return open_host(GgufFile(str(tiny_gguf)), ModelOptions(threads=1))


@pytest.fixture(scope="module")
def exact(model_folder):
    model = AutoModelForCausalLM.from_pretrained(model_folder)

    def run(tokens):
        result = model(torch.tensor([tokens]), output_hidden_states=True)
        return [states[0].numpy() for states in result.hidden_states], result.logits[0].numpy()

    return torch.no_grad()(run)


def assert_close(ours, theirs):
    """llama.cpp keeps its KV cache in float16."""
    assert ours.shape == theirs.shape
    assert (np.linalg.norm(ours - theirs, axis=1) < 0.02 * np.linalg.norm(theirs, axis=1)).all()


def tokens(rng, count):
    return tuple(rng.randrange(10, 2000) for _ in range(count))


@pytest.mark.parametrize(("keep", "stop"), [((0, 1, 2, 3, 4), None), ((0, 3), None), ((2,), 2)])
def test_a_batch_has_the_states_of_torch(host, exact, keep, stop):
    rng = Random(0)
    start = tokens(rng, 20)
    prompts = [start + tokens(rng, 7), tokens(rng, 1), start, start, start + tokens(rng, 600)]
    prefill = host.prefill(prompts, keep, stop)
    for row, prompt in enumerate(prompts):
        states, _ = exact(prompt)
        for layer in set(keep) - {host.depth}:  # torch's last is after the norm
            assert_close(prefill.states(layer, row), states[layer])
        assert len(prefill.states(keep[-1], row)) == len(prompt)


def test_rows_that_join_guess_and_leave_at_random_give_the_logits_of_torch(
    host, exact, monkeypatch
):
    monkeypatch.setattr(store, "FIRST_CELLS", 256)
    monkeypatch.setattr(store, "CELLS_TO_SPARE", 256)
    monkeypatch.setattr(store, "FIRST_SEQUENCES", 2)
    rng, replies, rows, texts, waiting = Random(1), host.replies(), {}, [()], []
    for turn in range(60):
        prompt = rng.choice(texts)[: rng.randrange(80)] + tokens(rng, rng.randrange(1, 120))
        # A prefill may lose its room in the cache before it is joined.
        waiting.append((prompt, host.prefill([prompt], [LAYER])))
        while waiting and len(rows) < 5 and (not rows or rng.random() < 0.6):
            prompt, prefill = waiting.pop(rng.randrange(len(waiting)))
            replies.join(prefill, {(row := 1000 * turn + len(waiting)): 0})
            rows[row] = [prompt[:-1], prompt[-1:]]
        feeds, seen = {}, {}
        for row, (_, reply) in rows.items():
            step = rng.randrange(max(0, len(reply) - 3), len(reply))
            rows[row][1] = reply[: step + 1] + tokens(rng, rng.randrange(4))
            feeds[row] = Feed(step, rows[row][1][step:])

        def look(states, owners, steps, seen=seen):
            seen.update(zip(zip(owners.tolist(), steps.tolist(), strict=True), states, strict=True))
            return states

        for row, logits in replies.step(feeds, {LAYER: look}).items():
            (before, reply), (step, fed) = rows[row], feeds[row]
            states, expected = exact(before + reply)
            assert_close(logits, expected[-len(fed) :])
            shown = np.stack([seen[row, step + n] for n in range(len(fed))])
            assert_close(shown, states[LAYER][-len(fed) :])
            rows[row][1] += tokens(rng, 1)
            if rng.random() < 0.15:
                replies.leave(row)
                texts.append(before + rows.pop(row)[1])
    assert 256 < prefill.store.context.cells <= 1024
    assert prefill.store.context.sequences == 8


def test_only_new_tokens_are_run(host):
    rng = Random(2)
    system, first, second, reply = (tokens(rng, 30) for _ in range(4))
    prefill, replies = host.prefill([system + first, system + second], [LAYER]), host.replies()
    assert prefill.store.tokens_run == 90
    replies.join(prefill, {0: 0})
    replies.step({0: Feed(0, (first[-1], *reply))}, {})
    replies.leave(0)
    host.prefill([system + first + reply + second], [LAYER])
    assert prefill.store.tokens_run == 90 + 30 + 30


def test_a_dropped_batch_gives_its_room_back(host):
    replies, prefill = host.replies(), host.prefill([(5, 6, 7)])
    replies.join(prefill, {0: 0, 1: 0})
    assert sum(line.is_held for line in prefill.store.lines) == 2
    del replies
    gc.collect()
    assert not any(line.is_held for line in prefill.store.lines)


def test_threads_may_share_a_host(host, exact):
    def reply(seed):
        prompt, replies = tokens(Random(seed), 200), host.replies()
        replies.join(host.prefill([prompt[:-5]], [LAYER]), {0: 0})
        return prompt, replies.step({0: Feed(0, prompt[-6:])}, {})[0]

    for prompt, logits in ThreadPoolExecutor(4).map(reply, range(12)):
        assert_close(logits, exact(prompt)[1][-6:])


def test_ctrl_c_inside_the_callback_is_not_lost(host, exact, monkeypatch, request):
    # A job in a shell's background starts with Ctrl-C ignored.
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, former))
    call = context.Tap.__call__
    with monkeypatch.context() as patch:
        patch.setattr(context.Tap, "__call__", lambda *a: signal.raise_signal(2) or call(*a))
        with pytest.raises(KeyboardInterrupt):
            host.prefill([(5, 6, 7)], [LAYER], LAYER)
    states = host.prefill([(5, 6, 7)], [LAYER], LAYER).states(LAYER, 0)
    assert_close(states, exact((5, 6, 7))[0][LAYER])


@pytest.mark.parametrize("edit", [{LAYER: lambda s, *_: s + 1}, {3: lambda s, *_: s}])
def test_an_edit_is_refused_and_never_dropped(host, edit):
    replies = host.replies()
    replies.join(host.prefill([(5, 6)], [LAYER]), {0: 0})
    with pytest.raises(UserError, match="no edit"):
        replies.step({0: Feed(0, [6])}, edit)


def test_more_replies_than_llamacpp_has_sequences_are_refused(host):
    with pytest.raises(UserError, match="Lower the batch size"):
        host.replies().join(host.prefill([(5, 6)]), dict.fromkeys(range(300), 0))


@pytest.mark.parametrize(
    ("options", "layers"), [({}, -1), ({"gpu_layers": 3}, 3), ({"device": "cpu"}, 0)]
)
def test_gpu_layers_reach_llamacpp(tiny_gguf, monkeypatch, options, layers):
    load, given = api.llama_model_load_from_file, []
    monkeypatch.setattr(
        api, "llama_model_load_from_file", lambda p, s: given.append(s.n_gpu_layers) or load(p, s)
    )
    open_host(GgufFile(str(tiny_gguf)), ModelOptions(**options))
    assert given == [layers]
