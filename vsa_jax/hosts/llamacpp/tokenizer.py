"""A GGUF's tokenizer, rebuilt in `tokenizers`, with the few methods of transformers' that we use.

llama.cpp's own gives no offsets, and splits a few words otherwise than the model's original does.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from vsa_jax.errors import UserError
from vsa_jax.hosts.llamacpp.header import Header
from vsa_jax.hosts.llamacpp.template import compiled

CONTROL, USER_DEFINED, UNUSED = 3, 4, 5
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class Family(NamedTuple):
    """What a GGUF leaves out, and only names."""

    words: str | None = None
    """Without a pattern, words are split as in GPT-2."""
    single_digits: bool = False
    whole_words: bool = False
    """A word of the vocabulary is one token, whatever the merges would make of it."""
    composed: bool = False
    adds_bos: bool = False


LLAMA_3 = Family(WORDS.replace("DIGITS", r"\p{N}{1,3}"), whole_words=True)
FAMILIES = {
    "gpt-2": Family(),
    "smollm": Family(single_digits=True),
    "llama-bpe": LLAMA_3._replace(adds_bos=True),
    "smaug-bpe": LLAMA_3,  # as the converter names SmolLM3's
    "qwen2": Family(WORDS.replace("DIGITS", r"\p{N}"), composed=True),
}


class GgufTokenizer:
    def __init__(self, header: Header) -> None:
        kind = header.require("tokenizer.ggml.model", str)
        name = header.get("tokenizer.ggml.pre", str) if kind == "gpt2" else None
        if name not in FAMILIES:
            raise UserError(
                f"{header.name} has a tokenizer of the kind {name or kind!r}. A GGUF must have one "
                f"of {', '.join(FAMILIES)}. Use this model's safetensors."
            )
        self.backend_tokenizer = _rebuilt(header, FAMILIES[name])
        self.added_tokens_decoder = self.backend_tokenizer.get_added_tokens_decoder()
        self.chat_template: str | None = header.get("tokenizer.chat_template", str)
        self.bos_token_id, self.bos_token = self._named(header, "bos")
        self.eos_token_id, self.eos_token = self._named(header, "eos")
        adds_bos = header.get("tokenizer.ggml.add_bos_token", bool, FAMILIES[name].adds_bos)
        self._opening = [self.bos_token_id] if adds_bos and self.bos_token else []

    def _named(self, header: Header, role: str) -> tuple[int | None, str | None]:
        index = header.get(f"tokenizer.ggml.{role}_token_id", int, -1)
        token = self.backend_tokenizer.id_to_token(index) if 0 <= index < 2**32 else None
        return (index, token) if token else (None, None)

    def __len__(self) -> int:
        return self.backend_tokenizer.get_vocab_size()

    def __call__(
        self,
        text: str,
        add_special_tokens: bool = True,
        split_special_tokens: bool = False,
        return_offsets_mapping: bool = True,
        verbose: bool = False,
    ) -> dict[str, list[Any]]:
        self.backend_tokenizer.encode_special_tokens = split_special_tokens
        # For a batch, other threads run meanwhile.
        (encoded,) = self.backend_tokenizer.encode_batch([text])
        opening = self._opening if add_special_tokens else []
        offsets = [(0, 0)] * len(opening) + encoded.offsets
        return {"input_ids": opening + encoded.ids, "offset_mapping": offsets}

    def decode(
        self,
        ids: Sequence[int],
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool = False,
    ) -> str:
        return self.backend_tokenizer.decode(ids, skip_special_tokens)

    def get_vocab(self) -> dict[str, int]:
        return self.backend_tokenizer.get_vocab()

    def get_chat_template(self, tools: object = None) -> str | None:
        return self.chat_template

    def apply_chat_template(
        self,
        messages: Sequence[Mapping[str, Any]],
        chat_template: str | None = None,
        tokenize: bool = False,
        **variables: Any,
    ) -> str:
        assert not tokenize, "it gives text only"
        tokens = {"bos_token": self.bos_token, "eos_token": self.eos_token}
        defaults = {"tools": None, "documents": None, "add_generation_prompt": False}
        given = defaults | {name: token for name, token in tokens.items() if token} | variables
        return compiled(chat_template or self.chat_template).render(given, messages=messages)


def _rebuilt(header: Header, family: Family) -> Tokenizer:
    tokens = header.require("tokenizer.ggml.tokens", list)
    kinds = header.require("tokenizer.ggml.token_type", np.ndarray).tolist()
    if not len(tokens) == len(set(tokens)) == len(kinds):  # llama.cpp would abort
        raise header.damaged("its tokens repeat, or do not match their types")
    vocabulary = {token: n for n, token in enumerate(tokens) if kinds[n] != UNUSED}
    # Most halves are tokens, and sharing those strings saves a third of the memory at the peak.
    merges = header.get("tokenizer.ggml.merges", list, [])
    try:
        for n, merge in enumerate(merges):
            left, right = merge.split(" ")
            merges[n] = tokens[vocabulary[left]], tokens[vocabulary[right]]
        core = Tokenizer(models.BPE(vocabulary, merges, ignore_merges=family.whole_words))
    except Exception as error:  # tokenizers raises a bare Exception
        raise header.damaged(f"its merges do not fit its tokens: {error}") from error
    splits: list[Any] = [pre_tokenizers.Digits(True)] if family.single_digits else []
    splits += [pre_tokenizers.Split(Regex(family.words), "isolated")] if family.words else []
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not family.words)
    core.pre_tokenizer = pre_tokenizers.Sequence([*splits, to_bytes])
    core.decoder = decoders.ByteLevel()
    if family.composed:
        core.normalizer = normalizers.NFC()
    core.add_tokens(
        [
            AddedToken(token, special=kind == CONTROL, normalized=False)
            for token, kind in zip(tokens, kinds, strict=True)
            if kind in (CONTROL, USER_DEFINED)
        ]
    )
    return core
