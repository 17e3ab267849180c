"""`python -m eval.documented`: rewrite the docs' tables from the files in docs/results.

A table stands between the comments `<!-- table NAME -->` and `<!-- end -->`.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from eval.figures import Figures, quoted
from eval.scoring import wilson_interval
from eval.worked.figures import comparison_text, share_text
from vsa_jax.cli.command import run_command

ROOT = Path(__file__).parent.parent
PLACE = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
MODELS = {"360m": "360M", "1.7b": "1.7B"}
METHODS = {
    "standard": "model alone",
    "calculator": "regex calculator",
    "tools": "tool calling",
    "ns": "with the block",
}
SETS = {
    "skills": "skills",
    "everyday": "everyday arithmetic",
    "wording": "two integers, freely worded",
    "traps": "traps",
    "look_alikes": "look-alikes",
    "prose": "prose",
    "roman": "60 Roman numerals",
    "near_misses": "near misses",
    "non_math": "prompts with no mathematics",
    "train-1000.jsonl": "GSM8K questions",
    "no_calculation": "replies with no calculation",
}
LEFT_ALONE = ("look_alikes", "prose")
GGUFS = {"q8": "Q8_0", "q4": "Q4_K_M"}
GAINS = {
    "gain": "more problems right",
    "fall_in_wrong_sums": "fall in wrong sums",
}
TIMING = ("work", "ours, s", "baseline, s", "ratio (range)")
TIMED = {
    "extract": "extraction",
    "finetune_step": "fine-tune",
}
COMPARED = {
    "unaided": ("paper_test_split", "standard"),
    "chain of thought †": ("cot", "cot"),
    "LoRA, bottleneck †": ("lora", "lora"),
    "LoRA, attention †": ("lora", "lora:attention"),
    "`paper`": ("paper_test_split", "ns"),
    "`chat` †": ("chat_test_split", "ns"),
}

OTHER_WORKED = {
    "… in Q8_0": ("worked_q8", "ns"),
    "1.7B alone": ("worked_1.7b", "standard"),
    "`pretrained-1.7b`": ("worked_1.7b", "ns"),
}

Rows = Iterable[Sequence[object]]
"""The heading first."""
Sources = dict[str, tuple[str, str]]
"""By label, a file and a method."""


def _load(name: str) -> Figures:
    return json.loads((ROOT / f"docs/results/{name}.json").read_text(encoding="utf-8"))


def _link(name: str, label: str) -> str:
    return f"[{label}](results/{name}.json)"


def _words(key: str) -> str:
    return SETS.get(key, key.replace("_", " "))


def _share(hits: float, count: int) -> str:
    low, high = wilson_interval([n < round(hits) for n in range(count)])
    return f"{100 * hits / count:.1f}% ({low:.1f}-{high:.1f})"


def _count(figures: Figures, method: str, verdict: str) -> tuple[int, int]:
    """Of the questions that this method was asked."""
    return figures[method].get(verdict, 0), sum(figures[method].values())


def _answer_sets(name: str) -> Iterator[tuple[str, str, Figures]]:
    """Each set's key, title and counts."""
    return ((key, _words(key), own) for key, own in _load(name)["sets"].items())


def _verdicts(key: str, own: Figures, method: str) -> tuple[str, str]:
    right, wrong = (_share(*_count(own, method, verdict)) for verdict in ("right", "wrong"))
    return "" if key in LEFT_ALONE else right, wrong


def headline() -> Rows:
    large, small = (_load(f"worked_{name}")["summary"] for name in ("smollm3", "360m"))

    def cells(summary: Figures, cell: Callable[[Figures], str]) -> Iterator[str]:
        return (cell(summary[m]["overall"]) if m in summary else "not run" for m in METHODS)

    def right(own: Figures) -> str:
        return "{:.0f}% of {}".format(own["score"], own["n"])

    yield "word problems", *METHODS.values()
    yield "SmolLM3-3B, right", *cells(large, right)
    yield "its tokens a problem", *cells(large, lambda own: f"{own['tokens']:.0f}")
    yield "SmolLM3-3B on GSM8K, right", *cells(_load("gsm8k_smollm3")["summary"], right)
    yield "SmolLM2-360M, right", *cells(small, right)
    yield "SmolLM2-360M on GSM8K, right", *cells(_load("gsm8k_360m")["summary"], right)


def how_often_wrong() -> Rows:
    yield "whole questions", "right", "computed wrongly"
    for key, title, own in _answer_sets("answers"):
        if key not in ("wording", "prose"):
            right, wrong = (_count(own, "audited", verdict) for verdict in ("right", "wrong"))
            share = f"{right[0] / right[1]:.0%}" if key in ("skills", "everyday") else ""
            yield title, share, "{} of {}".format(*wrong)


def answers() -> Rows:
    yield _link("answers", "set"), "n", "right", "wrong", "right, no audit", "wrong, no audit"
    for key, title, own in _answer_sets("answers"):
        yield title, own["n"], *_verdicts(key, own, "audited"), *_verdicts(key, own, "bare")
        if new := [kind for name, kind in own["kinds"].items() if name.startswith("held_out")]:
            both = {m: sum((Counter(k[m]) for k in new), Counter()) for m in ("audited", "bare")}
            cells = (cell for method in both for cell in _verdicts(key, both, method))
            yield "… of kinds left out of training", both["bare"].total(), *cells


def skills() -> Rows:
    yield "kind", "right", "wrong", "model alone, right"
    for kind, own in _load("answers")["sets"]["skills"]["kinds"].items():
        ours, alone = ("{}/{}".format(*_count(own, m, "right")) for m in ("audited", "alone"))
        yield _words(kind), ours, _count(own, "audited", "wrong")[0], alone


def variants() -> Rows:
    yield "", "set", "right", "wrong"
    others = {name: f"`pretrained-{name}`" for name in ("smollm3", "1.7b")}
    others |= {name: f"`{name}-block`" for name in ("roman", "gpt2")}
    for name, label in {
        "strict": "threshold 0.9",
        "apps": "apps' prompts",
        **GGUFS,
        **others,
    }.items():
        for row, (key, title, own) in enumerate(_answer_sets(file := f"answers_{name}")):
            yield "" if row else _link(file, label), title, *_verdicts(key, own, "audited")


def layers() -> Rows:
    yield "reading", "set", "right", "wrong", "right, no audit", "wrong, no audit"
    for name, label in {"answers_layer0": "embeddings", "answers_layer9": "layer 9"}.items():
        for key, title, own in _answer_sets(name):
            both = (*_verdicts(key, own, "audited"), *_verdicts(key, own, "bare"))
            yield _link(name, label), title, *both


def paired() -> Rows:
    results = _load("gsm8k_smollm3")
    same = "{} of {}".format(*results["negatives"]["no_calculation"]["unchanged_of"])
    yield "right", *results["paired"], "replies with no calculation, unchanged"
    yield "problems", *results["paired"].values(), same


def _worked(name: str, others: Sources) -> Rows:
    """The file's methods, and then the others."""
    summary = _load(name)["summary"]
    sources = [(name, method, label) for method, label in METHODS.items() if method in summary]
    sources += [(*source, label) for label, source in others.items()]
    yield "", "n", "right", "wrong sums", "computed wrongly", "cut off"
    for file, method, label in sources:
        own = _load(file)["summary"][method]["overall"]
        right = _share(*own["score_of"])
        wrong = ("{}/{}".format(*own[f"{figure}_of"]) for figure in ("wrong_sums", "wrong_fires"))
        yield _link(file, label), own["n"], right, *wrong, own["cut_off"]


def costs() -> Rows:
    summary = _load("worked_smollm3")["summary"]
    yield "a problem", "tokens written", "seconds"
    for method in ("tools", "calculator", "ns"):
        own = summary[method]["overall"]
        yield METHODS[method], f"{own['tokens']:.0f}", f"{own['seconds']:.1f}"


def gains(name: str) -> Rows:
    results = _load(name)
    yield "", METHODS["ns"]
    yield from (
        (label, comparison_text(results["comparisons"][key])) for key, label in GAINS.items()
    )
    for key, own in results["negatives"].items():
        yield f"{_words(key)}, unchanged", share_text(own, "unchanged")


def _totals(name: str, method: str) -> tuple[int, str, str]:
    """On the paper's trained rules: how many problems, the share that is right, and the loss."""
    figures = _load(name)["methods"][method]
    groups = [figures[rule] for rule in _load("paper_test_split")["trained_rules"]]
    hits = sum(own[quoted(method)[0]] * own["n"] / 100 for own in groups)
    count, loss = sum(own["n"] for own in groups), sum(own["loss"] for own in groups) / len(groups)
    return count, _share(hits, count), f"{loss:.2f}"


def _on_the_papers_rules(sources: Sources) -> Rows:
    yield "", "n", "right", "loss"
    for label, (name, method) in sources.items():
        yield _link(name, label), *_totals(name, method)


def comparison() -> Rows:
    yield "% right", *(_link(name, label) for label, (name, _) in COMPARED.items())
    columns = [(_load(name)["methods"][method], method) for name, method in COMPARED.values()]
    for rule in columns[0][0]:
        yield _words(rule), *(f"{own[rule][quoted(method)[0]]:.1f}" for own, method in columns)
    _, right, loss = zip(*(_totals(*source) for source in COMPARED.values()), strict=True)
    yield "**total**", *right
    yield "loss", *loss


def wording() -> Rows:
    yield "", "n", "right", "computed wrongly"
    for label, name, method in (
        ("`chat`, 1 to 12 digits", "chat_lengths", "ns"),
        ("unaided, 1 to 12 digits", "standard_lengths", "standard"),
    ):
        own = _load(name)["summary"][method]["overall"]
        right = _share(own[quoted(method)[0]] * own["n"] / 100, own["n"])
        yield _link(name, label), own["n"], right, ""
    for label, name in (
        ("`chat`, free wording", "chat_wording"),
        ("`paper`, its own problems", "paper_test_split"),
        ("`chat` on GPT-2 †", "gpt2_wording"),
    ):
        results = _load(name)
        own, gate = results["summary"]["ns"]["overall"], results["gate"]
        right = _share(own["score"] * own["n"] / 100, own["n"])
        yield _link(name, label), own["n"], right, _share(gate["problems"]["wrong"], own["n"])
        for key, other in gate["negatives"].items():
            yield f"… {_words(key)}", other["n"], "", _share(other["wrong"], other["n"])


def wording_curve() -> Rows:
    yield "threshold", "% answered", "% of those wrong", "% of near misses wrong"
    for point in _load("chat_wording")["gate"]["curve"]:
        if point["threshold"] in (0.5, 0.9):
            cells = point["coverage"], point["error"], point["wrong_on_negatives"]["near_misses"]
            yield point["threshold"], *(f"{cell:.1f}" for cell in cells)


def _timing(row: Figures) -> tuple[str, ...]:
    ratio = "**{:.2f}** ({:.2f}-{:.2f})".format(row["ratio"], *row["ratio_range"])
    return row["work"], f"{row['ours']:.2f}", f"{row['baseline']:.2f}", ratio


def against_torch() -> Rows:
    yield _link("speed", "what"), *TIMING
    yield from ((TIMED.get(key, _words(key)), *_timing(row)) for key, row in _load("speed").items())


def against_llamacpp() -> Rows:
    yield _link("speed_gguf", TIMING[0]), *TIMING[1:], "ratio to lookup decoding"
    for name, row in _load("speed_gguf").items():
        yield *_timing(row), f"{row['lookup_ratio']:.2f}" if "lookup" in row else ""
        if name == "gguf_start":
            peaks = (f"{row[key]:.0f} MiB" for key in ("peak_mib", "baseline_peak_mib"))
            yield "its peak memory", *peaks, "", ""


def resources() -> Rows:
    yield _link("resources", "in JAX"), "perplexity"
    yield from ((dtype, f"{own:.2f}") for dtype, own in _load("resources")["perplexity"].items())


def serving() -> Rows:
    results = _load("serving")
    yield _link("serving", "served"), ""
    if row := results.get("throughput"):
        rates = (f"{row[f'{side}_tokens_per_second']:.0f}" for side in ("served", "offline"))
        yield "tokens a second, served and offline", " and ".join(rates)
    if row := results.get("turns"):
        seconds = f"{row['first_seconds']:.2f} and {row['tenth_seconds']:.2f}"
        yield "seconds to the first text, in the first turn and the tenth", seconds
    if row := results.get("pause"):
        during = f"longest pause during a prompt of {row['prompt_tokens']:,} tokens"
        yield during, f"{row['longest_pause_steps']:.1f} steps"
    if row := results.get("refusal"):
        seconds = f"{row['refused_seconds']:.2f} and {row['read_seconds']:.2f}"
        yield "seconds to refuse an over-long chat, and only to read it", seconds
    if row := results.get("memory"):
        yield f"resident MiB after {row['requests']:,} requests", f"{row['resident_mib'][-1]:.0f}"
        yield "growth over the second half", f"{row['second_half_growth']:.1%}"


TABLES: dict[str, Callable[[], Rows]] = {
    "headline": headline,
    "wrong": how_often_wrong,
    "answers": answers,
    "skills": skills,
    "variants": variants,
    "worked": lambda: _worked("worked_360m", OTHER_WORKED),
    "gains": lambda: gains("worked_360m"),
    "worked_smollm3": lambda: _worked("worked_smollm3", {}),
    "gains_smollm3": lambda: gains("worked_smollm3"),
    "costs": costs,
    "gsm8k": lambda: _worked("gsm8k_360m", {}),
    "gsm8k_smollm3": lambda: _worked("gsm8k_smollm3", {}),
    "paired": paired,
    "layers": layers,
    "peer": against_llamacpp,
    "serving": serving,
    "torch": against_torch,
    "resources": resources,
    "comparison": comparison,
    "authors": lambda: _on_the_papers_rules(
        {
            "unaided": ("paper", "standard"),
            "`paper`": ("paper", "ns"),
            "`paper`, true operands": ("paper", "oracle"),
            "`chat`": ("chat_zero_shot", "ns"),
            "`chat`, `--shots 2`": ("chat_two_shot", "ns"),
        }
    ),
    "small": lambda: _on_the_papers_rules(
        {
            "no fine-tune": ("ablations", "oracle"),
            "50/50 mixing": ("ablations", "oracle:even"),
            "RMS-norm mixing": ("ablations", "oracle:rms"),
        }
        | {
            f"{title}, {label}": (f"small_{recipe}_{size}", method)
            for label, recipe, method in (
                ("unaided", "paper", "standard"),
                ("`paper`", "paper", "ns"),
                ("true operands", "paper", "oracle"),
                ("`chat`", "chat", "ns"),
            )
            for size, title in MODELS.items()
        }
    ),
    "wording": wording,
    "wording_curve": wording_curve,
}


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def with_current_tables(page: str) -> str:
    def table(place: re.Match[str]) -> str:
        heading, *rows = TABLES[place[2]]()
        lines = (
            f"| {' | '.join(map(str, row))} |\n" for row in (heading, ["---"] * len(heading), *rows)
        )
        return place[1] + "".join(lines) + place[3]

    return PLACE.sub(table, page)


@dataclass(frozen=True)
class Options:
    """Rewrite the tables in README.md and docs/ from the files in docs/results."""


def rewrite(options: Options) -> None:
    for path in pages():
        path.write_text(with_current_tables(path.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    run_command(rewrite, Options)
