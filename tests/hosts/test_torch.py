"""Model families that only torch runs: extraction, training and use."""

import json

import jax
import numpy as np
import pytest
import torch

from eval import benchmark
from extract import dump
from tests import tiny
from tests.hosts.running import opened
from train import encoder, lora
from train.objective import Objective
from vsa_jax import Block, NeurosymbolicLM, UserError
from vsa_jax.algebra import Codebook
from vsa_jax.hosts.files import find_model
from vsa_jax.recipes.decoder import Decoder, Writer
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run
from vsa_jax.text.messages import conversation

QUESTIONS = ["What is 12 mod 5?", "What is the GCD of 840 and 360?", "What is 7 XOR 901?"]


def test_the_loss_and_its_gradient_equal_the_jax_hosts(files):
    rng, book = np.random.default_rng(0), Codebook.create()
    shapes = (2048, 64), (64,), (64,)
    decoder = Decoder(*(rng.normal(size=s).astype("float32") for s in shapes), np.float32(2))
    writer = jax.device_put(Writer({1: decoder, 3: decoder}, "groups", 0.5, single_edit=False))
    prompts, answers = [(0, 9, 8, 7), (0, 4)], [*map(files.prompter.answer, ("-1.5", 7))]
    results = []
    for backend in ("jax", "torch"):
        objective = Objective.for_writer(opened(files, backend), book, 1)
        results.append(objective.gradient(writer, objective.batch(prompts, answers)))
    assert all(np.abs(results[1][1].decoders[layer].kernel).max() > 1e-3 for layer in (1, 3))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4), *results)


def test_token_directions_equal_the_jax_hosts(files):
    ours, theirs = (opened(files, name).token_directions([5, 900]) for name in ("jax", "torch"))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_family_is_extracted_trained_and_used(family, tmp_path):
    model, run = tiny.save_family(tmp_path / "model", family), str(tmp_path / "run")
    sizes = {"train_size": 160, "validation_size": 16, "test_size": 10, "dtype": "float32"}
    dump.dump(dump.Options(run, str(tmp_path / "model"), layers="2", **sizes))
    prompter = find_model(str(tmp_path / "model")).prompter
    for row, example in enumerate(Run(run).examples("train")[:3]):
        ids = torch.tensor([prompter.prompt(example.messages).ids])
        expected = model(ids, output_hidden_states=True).hidden_states[2][0, -1]
        np.testing.assert_allclose(Cache(Run(run)).last("train", 2)[row], expected, atol=2e-4)

    encoder.train(encoder.Options(run=run, steps=10, dtype="float32"))
    first, *_, last = json.loads((tmp_path / "run/decoders/default/record.json").read_text())[
        "curve"
    ]
    assert last["validation_loss"] < first["validation_loss"]

    lm = NeurosymbolicLM.load(run, dtype="float32", threshold=0)
    replies = lm.generate(QUESTIONS, max_new_tokens=5)
    assert any(reply.trace.fired for reply in replies)
    alone = lm.generate(QUESTIONS, max_new_tokens=5, intervene=False)
    assert [reply.text for reply in replies] != [reply.text for reply in alone]
    for question, reply, plain in zip(QUESTIONS, replies, alone, strict=True):
        ids = torch.tensor([prompter.prompt(conversation(question)).ids])

        def generated(ids=ids):
            output = model.generate(ids, max_new_tokens=5, do_sample=False)
            return prompter.text(output[0, ids.shape[1] :])

        assert generated() == plain.text
        with Block.load(run, threshold=0).attach(model, prompter.tokenizer) as attached:
            assert generated() == reply.text
        assert attached.decisions[0].solution == reply.trace.solution

    if family == "gpt2":
        benchmark.benchmark(benchmark.Options(run, limit=4, max_new_tokens=2, dtype="float32"))
        assert "gcd" in json.loads((tmp_path / "run/results.json").read_text())["methods"]["ns"]
        with pytest.raises(UserError, match="need the jax backend"):
            lora.train(lora.Options(run, dtype="float32"))
