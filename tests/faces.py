"""A tiny block that fires on any question, and plain torch to compare it with."""

from dataclasses import replace
from functools import cache

import torch
from transformers import AutoModelForCausalLM

from tests.conftest import FIXTURES, OPEN
from vsa_jax import NeurosymbolicLM, Trace
from vsa_jax.block.reader import Cue
from vsa_jax.hosts.files import find_model
from vsa_jax.text.chat_template import FIXED_CLOCK
from vsa_jax.text.prompts import Prompter

RUN = str(FIXTURES / "format_2")
FLAGS = (f"--run={RUN}", f"--model={OPEN['model']}", "--trust-rules", "--dtype=float32")
QUESTION = "What is 7 mod 3?"
CHAT = [{"role": "user", "content": QUESTION}]


@cache
def eager_lm(backend="jax"):
    return NeurosymbolicLM.load(RUN, threshold=0, backend=backend, **OPEN)


@cache
def tokenizer():
    return find_model(OPEN["model"]).prompter.tokenizer


@cache
def torch_model():
    model = AutoModelForCausalLM.from_pretrained(OPEN["model"], dtype=torch.float32)
    return model.requires_grad_(False)


def templated(messages=CHAT):
    template = FIXED_CLOCK + tokenizer().chat_template
    return tokenizer().apply_chat_template(
        messages, chat_template=template, add_generation_prompt=True, tokenize=False
    )


def ids_of(text, bos=False):
    return tokenizer()(text, add_special_tokens=bos)["input_ids"]


def torch_reply(ids, tokens):
    written = torch_model().generate(torch.tensor([ids]), max_new_tokens=tokens, do_sample=False)
    return tokenizer().decode(written[0, len(ids) :], skip_special_tokens=True)


def torch_likelihood(ids, reply):
    logits = torch_model()(torch.tensor([[*ids, *reply]])).logits[0, len(ids) - 1 : -1]
    return logits.log_softmax(-1)[range(len(reply)), reply].sum().item()


class FiresTwice:
    """A watcher that finds 42 due at a reply's first and fourth tokens."""

    def cues(self, states):
        return [Cue(True, False, False, False)] * len(states)

    def start(self, view, reader, threshold, audit):
        return self

    def read(self, states, cue, pieces):
        return Trace(len(states) in (1, 4), "", solution=42, expression="6 * 7")

    def stored(self):
        return {}, {}


def firing_in_replies(backend="jax"):
    pipeline = eager_lm(backend)._pipeline
    block = pipeline.block
    block = replace(block, threshold=9.0, watcher=FiresTwice())
    # The tiny model may end its turn: go on, and show that token as text.
    prompter = Prompter(tokenizer(), frozenset({0}))
    prompter.text = tokenizer().decode
    return replace(pipeline, block=block, prompter=prompter)
