"""A block in the user's own transformers model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier, Event, Thread
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache, pipeline

from tests import tiny
from tests.commands import without
from tests.conftest import FIXTURES, OPEN
from vsa_jax import Block, NeurosymbolicLM, Trace, UserError
from vsa_jax.cli import export
from vsa_jax.text.chat_template import FIXED_DATE

QUESTIONS = ["What is 12 mod 5?", "What is the GCD of 840 and 360, please?", "Hi"]
CHATS = [[{"role": "user", "content": question}] for question in QUESTIONS]
GREEDY = {"max_new_tokens": 5, "do_sample": False}


@pytest.fixture
def model(model_folder):
    return AutoModelForCausalLM.from_pretrained(model_folder)


@pytest.fixture(scope="module")
def words():
    words = tiny.tokenizer()
    words.pad_token, words.padding_side = tiny.END_OF_TEXT, "left"
    # The template inserts today's date, and the JAX host a fixed one.
    words.chat_template = tiny.TEMPLATE.replace("{{ strftime_now('%d %b %Y') }}", FIXED_DATE)
    return words


@pytest.fixture(scope="module")
def block(paper_run):
    return Block.load(paper_run, threshold=0)


@pytest.fixture(scope="module")
def expected(paper_run):
    lm = NeurosymbolicLM.load(paper_run, threshold=0, dtype="float32", backend="jax")
    replies = lm.generate(CHATS, max_new_tokens=5)
    assert any(reply.trace.fired for reply in replies)
    return replies


def encoded(words, chats=CHATS):
    options = {"padding": len(chats) > 1, "return_dict": True, "return_tensors": "pt"}
    inputs = words.apply_chat_template(chats, add_generation_prompt=True, **options)
    return {name: inputs[name] for name in ("input_ids", "attention_mask")}


def texts(words, inputs, output):
    return words.batch_decode(output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def hooks(model):
    return [hook for module in model.modules() for hook in module._forward_pre_hooks.values()]


@pytest.mark.parametrize("options", [{}, {"use_cache": False}], ids=str)
def test_a_padded_batch_equals_the_jax_host(model, words, block, expected, options):
    inputs = encoded(words)
    with block.attach(model, words) as attached:
        output = model.generate(**inputs, **GREEDY, **options)
    assert texts(words, inputs, output) == [reply.text for reply in expected]
    for decision, traces, reply in zip(attached.decisions, attached.traces, expected, strict=True):
        assert (decision.fired, decision.operands) == (reply.trace.fired, reply.trace.operands)
        assert decision.similarities == pytest.approx(reply.trace.similarities, abs=1e-3)
        assert [t.solution for t in traces] == ([decision.solution] if reply.exact else [])


@pytest.mark.parametrize("option", ["prompt_lookup_num_tokens", "prefill_chunk_size"])
def test_guessed_tokens_and_chunks_change_nothing(model, words, block, expected, option):
    inputs = encoded(words, CHATS[1:2])
    with block.attach(model, words):
        output = model.generate(**inputs, **GREEDY, **{option: 3})
    assert texts(words, inputs, output) == [expected[1].text]


def test_samples_of_one_prompt_share_its_decision(model, words, block, expected):
    inputs, options = encoded(words), {"do_sample": True, "top_k": 1, "num_return_sequences": 2}
    with block.attach(model, words) as attached:
        output = model.generate(**inputs, **GREEDY | options)
    assert texts(words, inputs, output) == [reply.text for reply in expected for _ in range(2)]
    assert [d.fired for d in attached.decisions[1::2]] == [r.trace.fired for r in expected]
    assert len(attached.traces) == len(output)


@pytest.fixture(scope="module")
def steering(block):
    """A block that steers, and finds the text of a question's first token due, with 2500.75."""

    def read(views, threshold, audit):
        firsts = (view.pieces[view.turns[-1].start] for view in views)
        return [Trace(True, "", written=f"{first} 2500.75 2500.75") for first in firsts]

    reader = SimpleNamespace(layer=1, read=read)
    return Block(replace(block._block, reader=reader, writer=None), block._model)


@pytest.mark.parametrize(
    "options",
    [
        {"no_repeat_ngram_size": 2, "repetition_penalty": 2.0, "min_new_tokens": 15},
        {"do_sample": True, "temperature": 50.0, "top_k": 1},
        {"logits_processor": [lambda ids, scores: -scores]},
        {"num_beams": 3},
    ],
    ids=["penalties", "sampling", "a processor of the user's", "beams"],
)
def test_steering_holds_under_any_setting(model, words, steering, options):
    inputs = encoded(words)
    with steering.attach(model, words) as attached:
        output = model.generate(**inputs, max_new_tokens=20, **options)
    assert texts(words, inputs, output) == [t.answer for (t,) in attached.traces]
    assert all(text.endswith(" 2500.75 2500.75") for text in texts(words, inputs, output))


def test_each_thread_sees_its_own_traces(model, words, steering):
    both, inputs = Barrier(2, timeout=60), [encoded(words, [chat]) for chat in CHATS[1:]]

    def ask(own):
        both.wait()
        (text,) = texts(words, own, model.generate(**own, max_new_tokens=20))
        both.wait()
        return text, attached.traces[0][0].answer

    with steering.attach(model, words) as attached, ThreadPoolExecutor(2) as pool:
        (first, first_trace), (second, second_trace) = pool.map(ask, inputs)
    assert first == first_trace != second == second_trace


def test_the_users_tokenizer_is_left_as_it_was(model, words, steering):
    inputs, before = encoded(words), words.backend_tokenizer.padding
    with steering.attach(model, words):
        model.generate(**inputs, max_new_tokens=3)
    assert before
    assert words.backend_tokenizer.padding == before


def test_a_streamers_thread_keeps_the_block_after_the_with(model, words, steering):
    inputs, left, tokens = encoded(words, CHATS[:1]), Event(), []
    streamer = SimpleNamespace(put=lambda ids: (left.wait(60), tokens.append(ids)), end=tuple)
    with steering.attach(model, words) as attached:
        model.generate(**encoded(words, CHATS[2:]), max_new_tokens=1)
        options = {"streamer": streamer, "max_new_tokens": 20}
        thread = Thread(target=model.generate, kwargs=inputs | options)
        thread.start()
    left.set()
    thread.join()
    text = words.decode(torch.cat(tokens[1:]), skip_special_tokens=True)
    assert text == attached.traces[0][0].answer == "What 2500.75 2500.75"
    assert hooks(model) == []


def test_a_pipeline(model, words, block, expected):
    generator = pipeline("text-generation", model, tokenizer=words, device="cpu")
    with block.attach(model, words):
        outputs = generator(CHATS, batch_size=2, **GREEDY)
    assert [o["generated_text"][-1]["content"] for (o,) in outputs] == [r.text for r in expected]


def test_a_shut_gate_leaves_samples_as_they_were_in_bfloat16(model_folder, words, paper_run):
    model = AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.bfloat16)

    def sample():
        torch.manual_seed(0)
        return model.generate(**encoded(words), max_new_tokens=6, do_sample=True).tolist()

    plain = sample()
    with Block.load(paper_run, threshold=9).attach(model, words) as attached:
        assert sample() == plain
    assert attached.traces == [[], [], []]
    with Block.load(paper_run, threshold=0).attach(model, words):
        assert sample() != plain


def test_nothing_is_left_behind_after_an_exception(model, words, block):
    inputs = encoded(words)
    before = model.generate(**inputs, **GREEDY)
    with pytest.raises(ZeroDivisionError), block.attach(model, words):
        model.generate(**inputs, **GREEDY, logits_processor=[lambda ids, scores: 1 / 0])
    assert (hooks(model), "generate" in vars(model)) == ([], False)
    assert torch.equal(model.generate(**inputs, **GREEDY), before)


def test_what_it_cannot_read_is_left_to_the_model(model, words, block):
    bare, inputs, cache = (
        words("12 mod 5", return_tensors="pt"),
        encoded(words, CHATS[:1]),
        DynamicCache(),
    )
    with block.attach(model, words) as attached:
        model.generate(bare["input_ids"], **GREEDY)
        assert "chat template" in attached.decisions[0].reason
        model(inputs["input_ids"][:, :-3], past_key_values=cache, use_cache=True)
        model.generate(**inputs, past_key_values=cache, **GREEDY)
        assert "KV cache" in attached.decisions[0].reason


def test_misuse_is_named(model, words, block):
    flipped = {name: tensor.flip(1) for name, tensor in encoded(words).items()}
    with block.attach(model, words):
        with pytest.raises(UserError, match="padding_side"):
            model.generate(**flipped, **GREEDY)
        with pytest.raises(UserError, match="already"), block.attach(model, words):
            pass
    with pytest.raises(UserError, match="AutoModelForCausalLM"), block.attach(words, model):
        pass
    assert hooks(model) == []


@pytest.mark.parametrize("part", ["weights", "digit", "shape", "config", "tokenizer"])
def test_the_wrong_model_is_refused(model, words, block, tmp_path, part):
    if part == "weights":
        model = tiny.save_model(tmp_path, seed=1)
    elif part == "digit":
        model.get_input_embeddings().weight.data[words.vocab["7"]] *= 1.02
    elif part == "config":
        model = tiny.save_model(tmp_path, rope_theta=10_000.0)
    elif part == "shape":
        model = tiny.save_family(tmp_path, "qwen2")
    else:
        words = tiny.sentencepiece_tokenizer()
    message = f"another model.*{part.replace('digit', 'weights')}"
    with pytest.raises(UserError, match=message), block.attach(model, words):
        pass
    assert hooks(model) == []


def test_a_block_of_format_2_attaches_without_its_models_files():
    model = AutoModelForCausalLM.from_pretrained(OPEN["model"])
    words = AutoTokenizer.from_pretrained(OPEN["model"])
    block = Block.load(FIXTURES / "format_2", trust_rules=True)
    with block.attach(model, words) as attached:
        model.generate(**encoded(words, CHATS[:1]), **GREEDY)
    assert "luhn" in attached.decisions[0].similarities
    model.get_input_embeddings().weight.data *= 1.1
    with pytest.raises(UserError, match="weights"), block.attach(model, words):
        pass


def test_a_reason_block_attaches_without_jax(tmp_path):
    export.export(export.Options(tmp_path, str(FIXTURES / "format_3")))
    program = f"""
from transformers import AutoModelForCausalLM, AutoTokenizer
from vsa_jax import Block
model = AutoModelForCausalLM.from_pretrained({OPEN["model"]!r})
words = AutoTokenizer.from_pretrained({OPEN["model"]!r})
text = words.apply_chat_template({CHATS[0]}, add_generation_prompt=True, tokenize=False)
inputs = words(text, add_special_tokens=False, return_tensors="pt")
with Block.load({str(tmp_path)!r}, trust_rules=True).attach(model, words) as attached:
    model.generate(inputs["input_ids"], max_new_tokens=2)
print(attached.decisions[0].confidence is not None)
"""
    assert without("jax flax optax orbax h5py", program) == "True\n"
