"""`make wheel`: build the wheel, install it in a new environment elsewhere, and use it there.

That environment borrows this one's dependencies, which would take minutes to install again.
The slim install then gets one that borrows nothing, and answers from a GGUF file.
`python -m tests.wheel --git` installs the last commit from a git URL in place of the wheel.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from eval.speed.gguf_file import gguf_file
from eval.speed.server_process import server_process
from vsa_jax.hosts.files import reopen_model
from vsa_jax.storage.run import Run

ROOT = Path(__file__).parent.parent
SOURCES = ("vsa_jax", "extract", "train", "eval", "slim")
SIZES = ("--train-size=32", "--validation-size=8", "--test-size=10")
FIXTURES = ROOT / "tests/fixtures"
BLOCK, MODEL = str(FIXTURES / "format_2"), str(FIXTURES / "model")
# With a threshold of 0 the tiny block fires on any question, and the random model says a number.
TINY = (f"--run={BLOCK}", f"--model={MODEL}", "--threshold=0", "--trust-rules", "--dtype=float32")
QUESTION = [{"role": "user", "content": "What is 7 mod 3?"}]
ATTACH = f"""
import json
from transformers import AutoModelForCausalLM, AutoTokenizer
from vsa_jax import Block

block = Block.load({BLOCK!r}, threshold=0, trust_rules=True)
model = AutoModelForCausalLM.from_pretrained({MODEL!r})
tokenizer = AutoTokenizer.from_pretrained({MODEL!r})
ids = tokenizer.apply_chat_template(
    {QUESTION}, add_generation_prompt=True, return_dict=True, return_tensors="pt"
)["input_ids"]
with block.attach(model, tokenizer) as attached:
    written = model.generate(ids, max_new_tokens=3, do_sample=False)[0, ids.shape[1] :]
text = tokenizer.decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
print(json.dumps([text, attached.traces[0][0].solution]))
"""


def served(command, folder):
    body = json.dumps({"messages": QUESTION, "max_tokens": 3}).encode()
    with (
        server_process(TINY, [command], cwd=folder) as server,
        urlopen(f"{server.url}/v1/chat/completions", body, timeout=300) as response,
    ):
        (choice,) = json.load(response)["choices"]
    return [choice["message"]["content"], choice["trace"]["solution"]]


def run_in(folder, *command):
    print("$", *command, flush=True)
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def package(folder, from_git, part=""):
    """What to give pip."""
    if from_git:
        return f"git+{ROOT.resolve().as_uri()}" + (part and f"#subdirectory={part}")
    # From a copy, so that nothing stale in build/ can stand in for a missing file.
    for name in SOURCES:
        stale = shutil.ignore_patterns("build", "*.egg-info")
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=stale)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "source")
    run_in(folder, sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", f"./source/{part}")
    shutil.rmtree(folder / "source")
    return next(folder.glob("*.whl"))


def check_slim(folder, from_git, wheels):
    run, source = partial(run_in, folder), package(folder, from_git, "slim")
    venv.create(folder / "env")
    scripts, links = folder / "env/bin", ("--find-links", wheels.resolve()) if wheels else ()
    pip = sys.executable, "-m", "pip", "--python", scripts / "python"
    run(*pip, "install", "--quiet", "--prefer-binary", *links, source)
    megabytes = sum(path.lstat().st_size for path in folder.glob("env/**/*")) / 1e6
    print(f"The slim install takes {megabytes:.0f} MB.")
    assert megabytes < 300
    assert not re.search(r"(?im)^(jax|torch|transformers)\b", run(*pip, "freeze"))

    model = gguf_file(reopen_model(Run("pretrained").settings.model))
    answer = run(scripts / "vsa-jax", "ask", "--model", model, "What is 48271 times 99173?")
    assert answer == f"{48271 * 99173}\n"
    for flags in ([], ["--run=pretrained-chat"], ["--writer=decoder", f"--model={model}"]):
        command = [scripts / "vsa-jax", "ask", "1+1", *flags]
        refused = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert re.search(r"(?m)^error: .*(slim install|trained decoder)", refused.stderr), refused


def check_full(folder, from_git):
    run, source = partial(run_in, folder), package(folder, from_git)
    venv.create(folder / "env")
    scripts = folder / "env/bin"
    run(sys.executable, "-m", "pip", "--python", scripts / "python", "install", "--no-deps", source)
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in run(scripts / "python", "-c", "import vsa_jax; print(vsa_jax)")
    assert list(packages.glob("vsa_jax-*/licenses/LICENSE"))
    assert (packages / "eval/harness/tasks/_problems_yaml").exists()

    assert run(scripts / "vsa-jax", "ask", "What is 48271 times 99173?") == f"{48271 * 99173}\n"
    run(scripts / "vsa-extract", "--model", MODEL, *SIZES)
    run(scripts / "vsa-train", "--steps=1")
    run(scripts / "vsa-benchmark", "--limit=10", "--max-new-tokens=2")
    assert "gcd" in json.loads((folder / "runs/default/results.json").read_text())["methods"]["ns"]
    assert "Table 1" in Path(run(scripts / "vsa-report").strip()).read_text(encoding="utf-8")

    # JAX behind the server and torch under `attach` must say the same.
    attached = json.loads(run(scripts / "python", "-c", ATTACH))
    assert attached[0] == str(attached[1])
    assert served(scripts / "vsa-jax", folder) == attached


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true")
    parser.add_argument("--find-links", type=Path, help="where llama-cpp-python's wheel is")
    options = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)  # it could lead back to the checkout
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # compiling is most of the time
    with tempfile.TemporaryDirectory() as full, tempfile.TemporaryDirectory() as slim:
        check_full(Path(full), options.git)
        check_slim(Path(slim), options.git, options.find_links)
