"""`make wheel`: build the wheel, install it in a new environment elsewhere, and use it there.

That environment borrows this one's dependencies, which would take minutes to install again.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCES = ("vsa_jax", "extract", "train", "eval")
SIZES = ("--train-size=32", "--validation-size=8", "--test-size=10")


def check(folder):
    def run(*command):
        print("$", *command, flush=True)
        return subprocess.run(
            command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    # From a copy, so that nothing stale in build/ can stand in for a missing file.
    for name in SOURCES:
        shutil.copytree(ROOT / name, folder / "source" / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder / "source")
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "./source")
    shutil.rmtree(folder / "source")
    venv.create(folder / "env")
    scripts, (wheel,) = folder / "env/bin", folder.glob("*.whl")
    run(sys.executable, "-m", "pip", "--python", scripts / "python", "install", "--no-deps", wheel)
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in run(scripts / "python", "-c", "import vsa_jax; print(vsa_jax)")

    assert run(scripts / "vsa-jax", "ask", "What is 48271 times 99173?") == f"{48271 * 99173}\n"
    run(scripts / "vsa-extract", "--model", ROOT / "tests/fixtures/model", *SIZES)
    run(scripts / "vsa-train", "--steps=1")
    run(scripts / "vsa-benchmark", "--limit=10", "--max-new-tokens=2")
    assert "gcd" in json.loads((folder / "runs/default/results.json").read_text())["methods"]["ns"]
    assert "Table 1" in Path(run(scripts / "vsa-report").strip()).read_text(encoding="utf-8")


if __name__ == "__main__":
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # compiling is most of the time
    with tempfile.TemporaryDirectory() as name:
        check(Path(name))
