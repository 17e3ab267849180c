"""The packaged block inside llama.cpp, on SmolLM2-360M-Instruct in Q8_0."""

import json
from fractions import Fraction
from random import Random

import pytest

from eval.speed import __main__ as speed
from eval.speed.gguf_file import gguf_file
from tests.commands import python
from vsa_jax import NeurosymbolicLM
from vsa_jax.hosts.choice import choose_run
from vsa_jax.hosts.files import reopen_model
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.opening import runs_in_numpy
from vsa_jax.storage.run import PACKAGED, Run

pytestmark = pytest.mark.hub

KOFI = (
    "Kofi worked 34.5 hours one week and 41.25 hours the next. At $22.64 an hour, what did he "
    "earn for both weeks? Work it out step by step."
)
ASK = """
import sys
from vsa_jax.__main__ import main
main()
print(*{"jax", "torch", "transformers", "gguf", "h5py"} & set(sys.modules))
"""


@pytest.fixture(scope="module")
def original():
    return reopen_model(Run("pretrained").settings.model)


@pytest.fixture(scope="module")
def path(original):
    return gguf_file(original)


def test_ask_needs_none_of_the_large_libraries(path):
    result = python("-c", ASK, "ask", "--model", path, "What is 15% off $1,249.60?")
    assert result.stdout == "1062.16\n\n"
    assert "block pretrained " in result.stderr
    assert "warning" not in result.stderr


def test_sums_inside_a_streamed_reply_are_computed(path):
    begun = "Hours: 34.5 + 41.25 = 75.75\nPay: 75.75 * $22.64 = $"
    lm = NeurosymbolicLM.load(model=path)
    for reply, solution in ((begun[:21], "75.75"), (begun, "1714.98")):
        chat = [{"role": "user", "content": KOFI}, {"role": "assistant", "content": reply}]
        events = list(lm.stream(chat, max_new_tokens=12))
        text = "".join(event for event in events if isinstance(event, str))
        assert next(e for e in events if not isinstance(e, str)).solution == Fraction(solution)
        assert text.strip().replace(",", "").startswith(solution)


def test_the_tokenizer_gives_the_originals_ids_and_offsets(path, original):
    ours, rng = GgufFile(str(path)).prompter.tokenizer, Random(0)
    parts = [*KOFI.split(), " ", "  ", "\n", "\n\n", "'s", "é", "１", "²", "🦙", "<|im_end|>"]  # noqa: RUF001
    for _ in range(200):
        text = "".join(rng.choices(parts, [1] * (len(parts) - 10) + [5] * 10, k=12))
        how = {"return_offsets_mapping": True, "split_special_tokens": rng.random() < 0.5}
        expected = original.prompter.tokenizer(text, **how)
        assert ours(text, **how) == {key: expected[key] for key in ("input_ids", "offset_mapping")}


def test_safetensors_choose_their_block_too(original, tmp_path):
    assert choose_run(None, str(original.folder)) == "pretrained"
    larger = {"num_hidden_layers": 24, "hidden_size": 2048}
    larger |= {"num_attention_heads": 32, "num_key_value_heads": 32}
    (tmp_path / "config.json").write_text(json.dumps(original.fields | larger))
    assert choose_run(None, str(tmp_path)) == "pretrained-1.7b"


def test_each_packaged_block_that_steers_can_check_a_gguf():
    assert all(Landmarks.load(run.folder) for run in map(Run, PACKAGED) if runs_in_numpy(run))


@pytest.mark.port
def test_the_start_up_row_measures_each_process_by_itself(path, capsys):
    speed.speed(speed.Options(model=str(path), rows="gguf_start", runs=1, json=True))
    row, weights = json.loads(capsys.readouterr().out)["gguf_start"], path.stat().st_size / 2**20
    assert weights < row["baseline_peak_mib"] < 2 * weights
    assert weights < row["peak_mib"] < row["baseline_peak_mib"] + 150
