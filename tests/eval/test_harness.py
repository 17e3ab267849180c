import json
import math
from types import SimpleNamespace

import pytest

from eval.harness import TASKS
from eval.questions import BUILT_IN
from tests.conftest import OPEN
from tests.faces import CHAT, RUN, eager_lm, ids_of, templated, torch_likelihood, torch_reply
from vsa_jax import UserError


@pytest.fixture(scope="module")
def base():
    from eval.harness.model import HarnessLM  # slow, so not for every worker that collects this

    return HarnessLM(RUN, intervene=False, max_length=40, trust_remote_code=True, **OPEN)


def rows(name):
    return map(json.loads, BUILT_IN[name].read_text(encoding="utf-8").splitlines())


def requests(*arguments):
    return [SimpleNamespace(args=args) for args in arguments]


@pytest.mark.usefixtures("base")
def test_lm_eval_runs_our_tasks_on_our_model(monkeypatch):
    from lm_eval import evaluator
    from lm_eval.tasks import TaskManager

    monkeypatch.setattr(evaluator, "add_env_info", lambda results: None)  # it runs pip
    manager = TaskManager(include_path=TASKS, include_defaults=False)
    chosen = list(rows("wording"))[:3]
    replies = eager_lm().generate([row["question"] for row in chosen], max_new_tokens=2)
    assert replies[0].exact
    results = evaluator.simple_evaluate(
        "vsa-jax",
        f"run={RUN},model={OPEN['model']},trust_rules=true,dtype=float32,threshold=0",
        tasks=["vsa_wording", "vsa_everyday_likelihood"],
        samples={"vsa_wording": [0, 1, 2], "vsa_everyday_likelihood": [0]},
        task_manager=manager,
        apply_chat_template=True,
        gen_kwargs={"max_gen_toks": 2},
        batch_size="auto",
        device="cuda:0",
        bootstrap_iters=0,
    )
    samples = results["samples"]["vsa_wording"]
    assert [sample["filtered_resps"] for sample in samples] == [[r.text] for r in replies]
    assert [sample["target"] for sample in samples] == [str(row["solution"]) for row in chosen]
    assert results["results"]["vsa_wording"]["exact,none"] == 0  # the tiny block misreads them
    alone = [row for row in rows("everyday") if "context" not in row]
    expected = eager_lm().log_likelihood(alone[0]["question"], alone[0]["solution"], end=False)
    perplexity = results["results"]["vsa_everyday_likelihood"]["perplexity,none"]
    assert -math.log(perplexity) == pytest.approx(expected, abs=1e-3)
    assert results["n-samples"]["vsa_everyday_likelihood"]["original"] == len(alone)


@pytest.mark.parametrize(
    ("reply", "exact", "lenient"), [("1250.5", 1, 1), ("It is $1,250.50.", 0, 1), ("1250", 0, 0)]
)
def test_a_reply_is_judged_exactly_and_leniently(reply, exact, lenient):
    from eval.harness.sets import judge

    assert judge({"answer": "1250.5"}, [reply]) == {"exact": exact, "lenient": lenient}


def test_likelihoods_are_those_of_transformers(base):
    long = "Tell me" + " a number" * 30
    asked = [("Tell me", " a number"), ("Tell me ", "a number"), ("", "Hello"), (long, " now")]
    expected = [("Tell me", " a number")] * 2 + asked[2:]
    found = base.loglikelihood(requests(*asked, (templated(), "12"), ("Hello", "")))
    pairs = [(ids_of(context, bos=True), ids_of(reply)) for context, reply in expected]
    pairs += [(ids_of(templated()), ids_of("12"))]
    wanted = [torch_likelihood((a + b)[-41 : -len(b)], b) for a, b in pairs]
    assert [likelihood for likelihood, _ in found] == pytest.approx([*wanted, 0], abs=1e-3)


def test_a_long_text_is_scored_in_windows(base):
    text = "Tell me" + " a number" * 24
    ids = ids_of(text, bos=True)
    wanted = torch_likelihood(ids[:1], ids[1:41]) + torch_likelihood(ids[-41:41], ids[41:])
    found = base.loglikelihood_rolling(requests((text,), ("",)))
    assert found == pytest.approx([wanted, 0], abs=1e-2)


def test_generation_is_that_of_transformers_and_stops(base):
    assert base.apply_chat_template(CHAT) == templated()
    text = torch_reply(ids_of("Tell me", bos=True), 4)
    settings = [{"max_gen_toks": 4, "until": until} for until in ([], text[-2:])]
    found = base.generate_until(requests(*(("Tell me", own) for own in settings)))
    assert found == [text, text.split(text[-2:])[0]]
    with pytest.raises(UserError, match="num_beams"):
        base.generate_until(requests(("Tell me", {"num_beams": 4})))


def test_a_long_reply_leaves_the_prompt_whole(base, capsys):
    ids = ids_of("Tell me a number", bos=True)
    request = base._job("Tell me a number", {"max_gen_toks": 40, "num_beams": 1}).draft.request
    assert (list(request.prompt.ids), request.max_new_tokens) == (ids, 41 - len(ids))
    assert "fewer tokens" in capsys.readouterr().err


def test_a_chat_that_is_too_long_loses_whole_exchanges(base, monkeypatch):
    exchange = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "12"}]
    kept = ids_of(templated([*exchange, *CHAT]))
    monkeypatch.setattr(base, "max_length", len(kept) + 4)
    prompt = base._job(templated([*exchange * 3, *CHAT]), {"max_gen_toks": 2}).draft.request.prompt
    assert (list(prompt.ids), len(prompt.turns)) == (kept, 3)
