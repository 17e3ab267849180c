"""LoRA and chain of thought, each against plain torch."""

import json
import shutil

import jax
import numpy as np
import pytest
import torch
from transformers import LlamaForCausalLM

from eval import benchmark, chain_of_thought
from train import lora
from train.adapters import Lora
from train.objective import Objective
from vsa_jax.errors import UserError
from vsa_jax.hosts.flax.host import FlaxHost, through_the_port
from vsa_jax.hosts.flax.weights import load_llama
from vsa_jax.text.messages import Message
from vsa_jax.text.prompts import Answer

PROMPTS = [(0, 9, 8, 7, 30), (0, 9, 8, 5), (0, 4)]
ANSWERS = [Answer(ids, ()) for ids in [(11, 12, 3), (13, 3), (14, 3)]]


def random_lora(llama, kind):
    rng = np.random.default_rng(0)
    start = Lora.create(llama, kind, 4, 2, jax.random.key(0))
    return jax.tree.map(lambda a: a + rng.normal(0, 0.1, a.shape).astype("float32"), start)


def torch_loss(model, prompt, answer):
    logits = model(torch.tensor([[*prompt, *answer[:-1]]])).logits[0, len(prompt) - 1 :]
    return torch.nn.functional.cross_entropy(logits, torch.tensor(answer), reduction="sum")


@pytest.mark.parametrize("kind", ["bottleneck", "attention"])
def test_loss_and_gradient_match_torch(files, kind):
    llama, model = load_llama(files), LlamaForCausalLM.from_pretrained(files.folder)
    ours = random_lora(llama, kind)
    theirs = jax.tree.map(lambda a: torch.tensor(np.array(a), requires_grad=True), ours)
    for layer, projections in theirs.adapters.items():
        for name, f in projections.items():
            getattr(model.model.layers[int(layer)].self_attn, name).register_forward_hook(
                lambda _, inputs, output, f=f: output + inputs[0] @ f["down"] @ f["up"]
            )

    def mix(_, inputs):
        factors, (states,) = theirs.bottlenecks["2"], inputs
        mixed = 0.5 * states + 0.5 * states @ factors["down"] @ factors["up"]
        return torch.cat([states[:, : len(prompt) - 1], mixed[:, len(prompt) - 1 :]], 1)

    if kind == "bottleneck":
        model.model.layers[2].register_forward_pre_hook(mix)
    expected = 0
    for prompt, answer in zip(PROMPTS, ANSWERS, strict=True):
        expected += torch_loss(model, prompt, answer.ids) / len(PROMPTS)
    expected.backward()

    objective = Objective.for_lora(FlaxHost(through_the_port(llama)), ours)
    loss, gradient = objective.gradient(ours, objective.batch(PROMPTS, ANSWERS))
    assert float(loss) == pytest.approx(expected.item(), rel=1e-4)
    for got, wanted in zip(jax.tree.leaves(gradient), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(got, wanted.grad, atol=2e-3)


@pytest.mark.parametrize(("kind", "rank"), [("bottleneck", 2048), ("attention", 4)])
def test_both_start_as_the_unchanged_model(files, kind, rank):
    llama, model = load_llama(files), LlamaForCausalLM.from_pretrained(files.folder)
    start = Lora.create(llama, kind, rank, 2, jax.random.key(0))
    objective = Objective.for_lora(FlaxHost(llama), start)
    losses, _ = objective.judge(start, objective.batch(PROMPTS, ANSWERS))
    assert losses[0] == pytest.approx(torch_loss(model, PROMPTS[0], ANSWERS[0].ids).item(), 1e-4)


@pytest.fixture(scope="module")
def compared(paper_run, tmp_path_factory):
    run = shutil.copytree(paper_run, tmp_path_factory.mktemp("compared") / "run")
    for kind in ("bottleneck", "attention"):
        rates = {"learning_rates": (1e-7, 1e-3, 1e30), "dtype": "float32"}
        lora.train(lora.Options(str(run), kind, rank=64, examples=80, **rates))
    sizes = {"limit": 20, "cot_limit": 10, "cot_tokens": 6, "max_new_tokens": 3, "dtype": "float32"}
    methods = "standard,cot,lora,lora:attention,ns"
    benchmark.benchmark(benchmark.Options(str(run), methods=methods, **sizes))
    return run


@pytest.mark.parametrize("name", ["default", "attention"])
def test_the_best_rate_is_kept_and_a_diverging_one_is_dropped(compared, name):
    record = json.loads((compared / "lora" / name / "record.json").read_text())
    assert (record["learning_rate"], list(record["tried"])) == (1e-3, ["1e-07", "0.001"])
    assert record["curve"][-1]["step"] == 80 / 16
    method = "lora" if name == "default" else f"lora:{name}"
    summary = json.loads((compared / "results.json").read_text())["summary"]
    assert summary[method]["overall"]["loss"] != summary["standard"]["overall"]["loss"]


def test_a_lora_sees_as_many_examples_as_the_block(run_copy, monkeypatch):
    seen = []
    monkeypatch.setattr(lora, "_train", lambda workspace, name, settings: seen.append(settings))
    for fewest in (10, 2000):
        monkeypatch.setattr(lora, "FEWEST_EXAMPLES", fewest)
        lora.train(lora.Options(str(run_copy)))
    assert [settings["examples"] for settings in seen] == [30 * 16, 2000]
    with pytest.raises(UserError, match=r"train\.lora --kind attention"):
        benchmark.benchmark(benchmark.Options(str(run_copy), methods="lora:attention"))


def test_chain_of_thought_is_zero_shot_capped_and_counted(compared, files):
    results = json.loads((compared / "results.json").read_text())
    replies = map(json.loads, (compared / "results.replies.jsonl").read_text().splitlines())
    reasoned = [reply for reply in replies if reply["method"] == "cot"]
    assert {figures["n"] for figures in results["methods"]["cot"].values()} == {1}
    assert all(cost["seconds"] > 0 for cost in results["cost"].values())

    model, prompter, lengths = LlamaForCausalLM.from_pretrained(files.folder), files.prompter, []
    for reply in reasoned:
        ids = prompter.prompt(
            (chain_of_thought.SYSTEM_PROMPT, Message("user", reply["question"]))
        ).ids
        written = model.generate(torch.tensor([ids]), max_new_tokens=6, do_sample=False)
        lengths.append(written.shape[1] - len(ids))
        assert reply["reply"] == prompter.text(written[0, len(ids) :].tolist())
        context = (*ids, *prompter.ids(reply["reply"].rstrip("*# \n") + "\nFinal Answer: "))
        loss = torch_loss(model, context, prompter.ids(str(reply["solution"])))
        assert reply["loss"] == pytest.approx(loss.item(), rel=1e-3)
    assert results["cost"]["cot"]["tokens"] == np.mean(lengths)
    assert results["summary"]["cot"]["overall"]["cut_off"] == lengths.count(6) > 0
