"""A host and a tokenizer of a few lines, which need neither JAX nor transformers."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from tokenizers import Tokenizer

from vsa_jax import NeurosymbolicLM
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.host import SHORTEST_MATCH
from vsa_jax.opening import load_block
from vsa_jax.storage.run import Run
from vsa_jax.text.chat_template import Turn
from vsa_jax.text.prompts import Prompt, Prompter

WORDS = Tokenizer.from_file(str(Path(__file__).parent.parent / "fixtures/model/tokenizer.json"))


class BarePrompter(Prompter):
    """A prompt is the last message and a backtick, which comes before "a"."""

    def __init__(self):
        self.tokenizer = SimpleNamespace(backend_tokenizer=WORDS, get_vocab=WORDS.get_vocab)
        self.end_id, self.stop_ids, self.stop_strings, self.special_ids = 0, {0}, (), {0}

    def prompt(self, messages, *args, **kwargs):
        ids = self.ids(messages[-1].content)
        return Prompt((*ids, WORDS.token_to_id("`")), (Turn("user", 0, len(ids)),))

    def text(self, ids):
        return WORDS.decode(list(ids))

    def encode(self, text, split_special_tokens):
        encoded = WORDS.encode(text, add_special_tokens=False)
        return zip(encoded.ids, encoded.offsets, strict=True)


class CountingHost:
    """After each token it says the next in the vocabulary. It is its own running batch."""

    dtype, depth, max_positions = "float32", 32, 512

    shortest_match = SHORTEST_MATCH

    def __init__(self, width):
        self.table = np.random.default_rng(0).normal(size=(WORDS.get_vocab_size(), width))

    def states(self, tokens):
        return self.table[list(tokens)].astype(np.float32)

    def prefill(self, prompts, keep=(), stop=None, earlier=None):
        return SimpleNamespace(states=lambda layer, row: self.states(prompts[row]), wait=tuple)

    def replies(self):
        return self

    def join(self, prefill, rows):
        pass

    def leave(self, row):
        pass

    def width(self, rows):
        return 4

    def step(self, feeds, edit):
        for row, (step, tokens) in feeds.items():
            for show in edit.values():
                show(self.states(tokens), np.full(len(tokens), row), step + np.arange(len(tokens)))
        odds = 99 * np.eye(len(self.table), k=1, dtype=np.float32)
        return {row: odds[list(feed.tokens)] for row, feed in feeds.items()}


def counting_lm():
    block = load_block(Run("pretrained"))
    host = CountingHost(len(block.reader.encoder.statistics.mean))
    return NeurosymbolicLM(Pipeline(host, BarePrompter(), block))
