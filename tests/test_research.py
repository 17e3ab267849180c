import json
from dataclasses import replace
from fractions import Fraction
from html.parser import HTMLParser

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from scipy.special import log_softmax

from tests import faces
from tests.conftest import FIXTURES, OPEN, ROOT
from tests.faces import CHAT, QUESTION, eager_lm, ids_of, templated
from vsa_jax import NeurosymbolicLM, Problem, Reply, Trace, UserError
from vsa_jax.algebra import bind, power
from vsa_jax.algebra.sequences import SequenceCode
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.sampler import Sampler
from vsa_jax.generation.scoring import score
from vsa_jax.recipes.vectors import unbind_expression, unbind_problem
from vsa_jax.text.messages import conversation

BACKENDS = pytest.mark.parametrize("backend", ["jax", "torch"])


def rebuilt(encoding):
    return sum(bind(encoding.roles[r], encoding.symbols[s]) for r, s, _ in encoding.parts)


@BACKENDS
def test_hidden_states_are_those_of_transformers(backend):
    states, model = eager_lm(backend).hidden_states(QUESTION), faces.torch_model()
    expected = model(torch.tensor([ids_of(templated())]), output_hidden_states=True).hidden_states
    *inputs, output = states.layers.values()
    found = [*inputs, model.model.norm(torch.tensor(output))]
    np.testing.assert_allclose(np.stack(found), torch.cat(expected), atol=1e-4)
    assert "".join(states.tokens) == templated()


def test_a_problems_vector_comes_apart_into_its_rule_signs_and_digits():
    book = eager_lm().codebook
    vector = book.encode([Problem("gcd", -305, 17)])[0]
    encoding = unbind_problem(book, vector, book.query_without_crosstalk)
    assert "".join(part.symbol for part in encoding.parts) == f"gcd-{305:012}{17:012}"
    np.testing.assert_allclose(rebuilt(encoding), vector, atol=1e-4)


def test_an_expressions_vector_comes_apart_into_its_symbols():
    code = SequenceCode.create(positions=6, symbols=4)
    vector = power(code.generator(), jnp.array([2, 4 + 3, 8 + 1, 12 + 0])).sum(0)
    encoding = unbind_expression(code, ["1", "2", "+"], vector)
    assert [part.symbol for part in encoding.parts] == ["2", "+", "1", "end"]
    np.testing.assert_allclose(rebuilt(encoding), vector, atol=1e-4)


@pytest.mark.parametrize("version", [1, 2])
def test_the_vector_is_the_one_that_the_gate_read(version):
    lm = eager_lm() if version == 2 else NeurosymbolicLM.load(FIXTURES / "format_1", **OPEN)
    (rule, *rest), trace = lm.encode(QUESTION).parts, lm.read(QUESTION)
    operands = (int("".join(p.symbol for p in rest if p.role[0] == name)) for name in "xy")
    assert (rule.symbol, tuple(operands)) == (trace.rule, trace.operands)
    assert rule.similarity == pytest.approx(trace.similarity, abs=1e-4)


def test_so_is_that_of_an_expression_reader():
    lm = NeurosymbolicLM.load(FIXTURES / "format_3", **OPEN)
    assert lm.read(QUESTION).reason == "no calculation was read"
    assert [part[:2] for part in lm.encode(QUESTION).parts] == [("position 0", "end")]


def test_a_patch_is_written_whatever_was_read():
    lm, begun = eager_lm(), [*CHAT, {"role": "assistant", "content": "It is"}]
    reply = lm.patch(QUESTION, Fraction(84, 2), max_new_tokens=4)
    assert (reply.text, reply.exact, reply.traces[0].solution) == ("42", True, 42)
    assert lm.patch(begun, "42", max_new_tokens=1).text == "42"
    assert "42" not in lm.generate(begun, max_new_tokens=1).text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lm: lm.patch(QUESTION, "many"), "plain numbers"),
        (lambda lm: lm.patch(QUESTION, 2.5), "whole numbers only"),
        (lambda lm: lm.log_likelihood(QUESTION, None), "a number or a string"),
        (lambda lm: lm.hidden_states(QUESTION, [3]), "from 0 to 2"),
        (lambda lm: lm.encode([*CHAT, {"role": "assistant", "content": "It"}]), "come last"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(UserError, match=message):
        call(eager_lm())


def test_without_the_block_a_likelihood_is_that_of_transformers():
    lm, prompt = eager_lm(), ids_of(templated())
    for answer, end, reply in ((0, True, "0<|eot|>"), ("It is one", False, "It is one")):
        found = lm.log_likelihood(QUESTION, answer, intervene=False, end=end)
        assert found == pytest.approx(faces.torch_likelihood(prompt, ids_of(reply)), abs=1e-3)


@BACKENDS
@pytest.mark.parametrize("in_reply", [False, True])
def test_with_the_block_it_is_the_chance_that_decoding_gave_the_reply(
    backend, in_reply, monkeypatch
):
    pipeline = faces.firing_in_replies(backend) if in_reply else eager_lm(backend)._pipeline
    prompt, chances = pipeline.prompter.prompt(conversation(QUESTION)), []

    def choose(sampler, logits, random):
        chances.append(log_softmax(logits).max())
        return int(logits.argmax())

    monkeypatch.setattr(Sampler, "choose", choose)
    job = Job(Draft(pipeline.request(prompt, 6), pipeline.prompter))
    list(Engine(pipeline, 1).run([job]))
    assert len(job.fires) == 1 + in_reply
    whole, first = score(pipeline, [prompt] * 2, [job.draft.ids, job.draft.ids[:1]])
    assert whole == (pytest.approx(sum(chances), abs=1e-3), True)
    assert first == (pytest.approx(chances[0], abs=1e-3), True)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.titles, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.titles += [value for name, value in attributes if name == "title"]

    def handle_data(self, data):
        self.text += data


def test_replies_and_traces_draw_users_text_as_text():
    odd = '"><b>&amp;'
    trace = Trace(True, odd, solution=42, expression=odd)
    traces = tuple(replace(trace, start=n, end=n + 2) for n in (0, 2 + len(odd)))
    reply = Page(Reply(f"42{odd}42{odd}", Trace(False, ""), False, traces)._repr_html_())
    assert (reply.tags, reply.text) == ({"pre", "mark"}, f"42{odd}42{odd}")
    assert reply.titles == [f"{odd} = 42"] * 2
    for table in (Page(own._repr_html_()) for own in (trace, replace(trace, fired=False))):
        assert (table.tags, table.text.count(odd)) == ({"table", "tr", "th", "td"}, 2)


def test_the_notebook_runs():
    notebook = json.loads((ROOT / "docs/examples/inside.ipynb").read_text(encoding="utf-8"))
    names = {}
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
        exec(compile("".join(cell["source"]), cell["id"], "exec"), names)
        if "parameters" in cell["metadata"].get("tags", ()):
            names["settings"] = {"run": faces.RUN, "threshold": 0, **OPEN}
    assert (names["reply"].exact, names["patched"].text) == (True, "42")
    assert names["likelihoods"][True] != names["likelihoods"][False]
