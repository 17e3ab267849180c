"""Tiny random LLaMAs with a Llama-3-style tokenizer, built offline."""

import json
import re
import string
from collections import Counter
from copy import deepcopy

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

from vsa_jax.recipes.paper.examples import SYSTEM_PROMPT
from vsa_jax.recipes.wording.sections import read_sections

BOS, END_OF_TEXT, END_OF_MESSAGE, END_OF_TURN = "<|bos|>", "<|eos|>", "<|eom|>", "<|eot|>"
SPECIAL = [BOS, END_OF_TEXT, END_OF_MESSAGE, END_OF_TURN, "<|header|>", "<|/header|>"]
SPLIT = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
TEMPLATE = (
    "{{ bos_token }}Today: {{ strftime_now('%d %b %Y') }}{% for m in messages %}"
    "<|header|>{{ m.role }}<|/header|>\n\n{{ m.content | trim }}<|eot|>{% endfor %}"
    "{% if add_generation_prompt %}<|header|>assistant<|/header|>\n\n{% endif %}"
)


def llama3_rope(factor):
    return {
        "rope_type": "llama3",
        "factor": factor,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    }


LLAMA_31 = {"rope_scaling": llama3_rope(8.0), "tie_word_embeddings": False}
LLAMA_32 = {"rope_scaling": llama3_rope(32.0), "tie_word_embeddings": True}


def tokenizer():
    """Bytes, all 1,110 number tokens, and common words. Like Llama 3's, it has no pad token."""
    sections = read_sections("questions", "parts", "chatter").values()
    text = " ".join(line for section in sections for line in section)
    words = [word for word, _ in Counter(re.findall("[A-Za-z]{2,}", text)).most_common(500)]
    words += ["user", "assistant", "system", "Today", *re.findall(r"\w+", SYSTEM_PROMPT.content)]
    numbers = [f"{n:0{size}}" for size in (1, 2, 3) for n in range(10**size)]
    tokens = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet()), *numbers, "ĊĊ"]
    tokens += [space + word for word in words for space in ("", "Ġ")]
    vocabulary = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    core = Tokenizer(models.BPE(vocabulary, [], ignore_merges=True))
    core.add_special_tokens(SPECIAL)
    core.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(SPLIT), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    core.decoder = decoders.ByteLevel()
    core.post_processor = processors.TemplateProcessing(f"{BOS} $A", special_tokens=[(BOS, 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token=BOS, eos_token=END_OF_TURN, chat_template=TEMPLATE
    )


def save_model(folder, seed=0, shard_size="1GB", **changes):
    """Returns the torch model. Its norm weights are not 1, which would hide a skipped norm."""
    words = tokenizer()
    settings = {
        "vocab_size": len(words),
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 131_072,
        "rope_theta": 500_000.0,
        "initializer_range": 0.08,
        "bos_token_id": 0,
        "eos_token_id": [1, 2, 3],
    }
    torch.manual_seed(seed)
    model = LlamaForCausalLM(LlamaConfig(**deepcopy(settings | LLAMA_31 | changes))).eval()
    model.requires_grad_(False)
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight.uniform_(0.7, 1.3)
        elif "embed_tokens" in name:
            weight.normal_()  # tokens stay legible in the residual stream, as in a trained model
        elif "lm_head" in name:
            weight.normal_(std=0.25)
    model.save_pretrained(folder, max_shard_size=shard_size)
    words.save_pretrained(folder)
    return model


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


FAMILIES = {
    "qwen2": {},
    "mistral": {"sliding_window": 24},
    "gemma2": {"head_dim": 16, "sliding_window": 24, "query_pre_attn_scalar": 9},
    "phi": {},
    "phi3": {"pad_token_id": None},
    "gpt2": {},
}


def save_family(folder, family):
    """A model that only torch runs, with the same tokenizer."""
    words = tokenizer()
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 3}
    sizes |= {"num_attention_heads": 4, "max_position_embeddings": 512, "vocab_size": len(words)}
    sizes |= {} if family == "gpt2" else {"num_key_value_heads": 2}
    ends = {"bos_token_id": 0, "eos_token_id": 3, "initializer_range": 0.1}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, **sizes, **ends, **FAMILIES[family])
    model = (
        AutoModelForCausalLM.from_config(config, attn_implementation="eager")
        .eval()
        .requires_grad_(False)
    )
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return model


def sentencepiece_tokenizer():
    """Like Llama 2's: single digits, and a space token before a text that stands alone."""
    tokens = ["<unk>", "<s>", "</s>", "▁", "\n", *string.printable[:94]]
    core = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    core.add_special_tokens(tokens[:3])
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    core.decoder = decoders.Metaspace(prepend_scheme="first", split=False)
    template = (
        "{% for m in messages %}{% if m.role == 'user' %}<s>[INST] {{ m.content }} [/INST]"
        "{% elif m.role == 'assistant' %} {{ m.content }} </s>"
        "{% elif m.role == 'system' %}{{ raise_exception('no system role') }}"
        "{% endif %}{% endfor %}"
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=template
    )
