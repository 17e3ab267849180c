"""The model card of an export: what the block is for, how to load it, and its figures."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from vsa_jax.errors import UserError
from vsa_jax.storage.files import read_record
from vsa_jax.storage.run import DEFAULT_VARIANT, OWN, RECORD, SKILLS_FILE, Run

CARD = "README.md"
PAPER = "Improving Rule-based Reasoning in LLMs using Neurosymbolic Representations"
VERDICTS = ("right", "wrong", "missed", "declined")
OWN_RULES = (
    "Its own {} are Python code, in `{}`. That file runs only if you pass "
    "`--trust-rules` (`trust_rules=True` in Python). Read it first."
)


def model_card(run: Run, repository: str | None, caveat: str | None) -> ModelCard:
    model, data = run.settings.model, run.settings.data
    encoder = read_record(run.encoder / RECORD)
    layer = read_record(run.bridge / RECORD)["layer"] if run.bridge.exists() else run.read_layer
    is_local = Path(model.name).is_absolute()
    where = repository or "PATH_OR_HUB_ID"
    metadata = ModelCardData(
        library_name="vsa-jax",
        base_model=None if is_local else model.name,
        base_model_relation=None if is_local else "adapter",
        pipeline_tag="text-generation",
        tags=["neurosymbolic", "vector-symbolic-architecture"],
    )
    paragraphs = [
        f"# A vsa-jax block for {_plain(Path(model.name).name)}",
        "It reads a calculation from the frozen model's hidden states, computes it exactly, and "
        f"has the model write the result. The method is that of *{PAPER}*.",
        *([f"**Warning.** {caveat}"] if caveat else []),
        f'```sh\npython -m vsa_jax ask --run {where} "What is 48 times 91?"\n```',
        f'```python\nfrom vsa_jax import NeurosymbolicLM\n\nlm = NeurosymbolicLM.load("{where}")'
        "\n```",
        *(["It was trained on a local model: give `--model` its folder."] if is_local else []),
        *(_code(run) or ["It is safetensors and JSON, and holds no code."]),
        "## The block",
        _table(
            ("setting", "value"),
            ("recipe", data.recipe),
            ("rules", ", ".join(encoder["rules"])),
            ("read layer", layer),
            ("threshold", run.threshold),
            ("training examples", data.train_size),
        ),
        *(_adaptation(run) if run.bridge.exists() else _validation(run, encoder)),
        *_benchmarks(run),
    ]
    return ModelCard("\n\n".join([f"---\n{metadata.to_yaml()}\n---", *paragraphs]) + "\n")


def _code(run: Run) -> list[str]:
    skills = run.pointers / OWN / SKILLS_FILE
    files = {"rules": run.rules_file} if run.settings.data.own_rules else {}
    files |= {"skills": skills} if skills.exists() else {}
    return [OWN_RULES.format(n, own.relative_to(run.folder).as_posix()) for n, own in files.items()]


def _validation(run: Run, encoder: Mapping[str, Any]) -> Iterator[str]:
    if figures := encoder.get("layers", {}).get(str(encoder["layer"])):
        yield "## The reader on validation"
        yield f"On {run.settings.data.validation_size} examples from the training distribution."
        yield _table(("figure", "value"), *((name, f"{n:.4g}") for name, n in figures.items()))


def _adaptation(run: Run) -> Iterator[str]:
    origin = read_record(run.bridge / RECORD)
    yield "## The bridge"
    yield (
        f"The readers were trained on {_plain(Path(origin['trained_on']).name)}, and read this "
        "model through a bridge. `adapt` scored them on samples of these sets. A question is "
        "missed if an answer was due, and declined if none was."
    )
    scores = read_record(run.scores / RECORD)["scores"].items()
    yield _table(
        ("set", *VERDICTS), *((n, *(own.get(v, 0) for v in VERDICTS)) for n, own in scores)
    )


def _benchmarks(run: Run) -> Iterator[str]:
    """From the run's results files, but for any that is older than the block."""
    parts = run.encoder, run.bridge if run.bridge.exists() else run.decoder(DEFAULT_VARIANT)
    trained = max((part / RECORD).stat().st_mtime for part in parts)
    rows = []
    for path in sorted(run.results_folder.glob("results*.json")):
        if path.stat().st_mtime >= trained:
            with suppress(UserError):  # some other file of that name
                for method, summary in read_record(path)["summary"].items():
                    overall = summary["overall"]
                    scores = (f"{overall[name]:.1f}" for name in ("score", "lenient_score"))
                    rows.append((path.stem, method, overall["n"], *scores))
    if rows:
        yield "## Benchmarks"
        yield (
            "From `eval.benchmark`. `ns` is the model with the block, and `standard` is without. "
            "An exact reply is the bare number; a lenient score also finds it in a sentence."
        )
        yield _table(("results", "method", "problems", "% exact", "% lenient"), *rows)


def _table(head: tuple[str, ...], *rows: tuple[object, ...]) -> str:
    lines = [head, ["---"] * len(head), *([_plain(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _plain(text: str) -> str:
    """Names come from users, and must not become Markdown or HTML."""
    return re.sub(r"([\\`*<>\[\]|&$~])", r"\\\1", " ".join(text.split()))
