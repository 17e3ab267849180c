"""`python -m eval.documented`: rewrite the docs' tables from the files in docs/results.

A table stands between the comments `<!-- table NAME -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eval.figures import Figures, quoted
from eval.scoring import wilson_interval
from eval.worked.figures import SHARES, comparison_text, share_text
from vsa_jax.cli.command import run_command

ROOT = Path(__file__).parent.parent
PLACE = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
MODELS = {"360m": "360M", "1.7b": "1.7B"}
WORKED_METHODS = {"standard": "alone", "ns": "with the block", "calculator": "`calculator`"}
TIMING = ("work", "ours, s", "baseline, s", "ratio (range)")
COMPARED = {
    "unaided": ("paper_test_split", "standard"),
    "chain of thought †": ("cot", "cot"),
    "LoRA, bottleneck †": ("lora", "lora"),
    "LoRA, attention †": ("lora", "lora:attention"),
    "`paper`": ("paper_test_split", "ns"),
    "`chat` †": ("chat_test_split", "ns"),
}

Rows = Iterable[Sequence[object]]
"""The heading first."""
Sources = dict[str, tuple[str, str]]
"""By label, a file and a method."""


def _load(name: str) -> Figures:
    return json.loads((ROOT / f"docs/results/{name}.json").read_text(encoding="utf-8"))


def _link(name: str) -> str:
    return f"[`{name}`](results/{name}.json)"


def _share(hits: float, count: int) -> str:
    low, high = wilson_interval([n < round(hits) for n in range(count)])
    return f"{100 * hits / count:.1f}% ({low:.1f}-{high:.1f}), {round(hits):,} of {count:,}"


def _pooled(groups: Iterable[Figures], method: str) -> str:
    counts = [(own[quoted(method)[0]] * own["n"] / 100, own["n"]) for own in groups]
    return _share(sum(hits for hits, _ in counts), sum(count for _, count in counts))


def _overall(name: str, method: str = "ns") -> str:
    return _pooled([_load(name)["summary"][method]["overall"]], method)


def _on_the_papers_rules(sources: Sources) -> Rows:
    yield "", "right", "loss", "file"
    rules = _load("paper_test_split")["trained_rules"]
    for label, (name, method) in sources.items():
        groups = [_load(name)["methods"][method][rule] for rule in rules]
        loss = sum(own["loss"] for own in groups) / len(groups)
        yield label, _pooled(groups, method), f"{loss:.2f}", _link(name)


def _by_rule(sources: Sources) -> Rows:
    yield "% right", *sources
    columns = [(_load(name)["methods"][method], method) for name, method in sources.values()]
    for rule in columns[0][0]:
        yield f"`{rule}`", *(f"{own[rule][quoted(method)[0]]:.1f}" for own, method in columns)


def headline() -> Rows:
    yield (
        "SmolLM2, on word problems",
        "n",
        "right: alone",
        "with the block",
        "wrong sums: alone",
        "with the block",
    )
    for size, title in MODELS.items():
        summary = _load(f"worked_{size}")["summary"]
        pair = [summary[method]["overall"] for method in ("standard", "ns")]
        cells = (f"{own[name]:.0f}%" for name in ("score", "wrong_sums") for own in pair)
        yield title, pair[0]["n"], *cells


def _worked(name: str) -> Rows:
    results = _load(name)
    methods = {WORKED_METHODS[m]: own["overall"] for m, own in results["summary"].items()}
    yield _link(name), *methods

    def of_the_block(title: str, cell: str) -> Sequence[str]:
        return title, *(cell if m == WORKED_METHODS["ns"] else "" for m in methods)

    for figure, title in SHARES.items():
        yield title, *(share_text(own, figure) for own in methods.values())
    yield "fires", *(own["fires"] for own in methods.values())
    yield "replies cut off", *(own["cut_off"] for own in methods.values())
    for title, figures in results["comparisons"].items():
        yield of_the_block(title.replace("_", " "), comparison_text(figures))
    for title, figures in results["negatives"].items():
        yield of_the_block(f"`{title}` replies unchanged", share_text(figures, "unchanged"))


def _gate(names: dict[str, str]) -> Rows:
    gates = [_load(name)["gate"] for name in names.values()]
    yield "", *(f"{label}: {_link(name)}" for label, name in names.items())
    yield "questions answered rightly", *map(_overall, names.values())
    yield "computed wrongly", *(_share(g["problems"]["wrong"], g["problems"]["n"]) for g in gates)
    for title in gates[0]["negatives"]:
        sets = (gate["negatives"].get(title) for gate in gates)
        yield (
            f"`{title}` given a wrong number",
            *(_share(s["wrong"], s["n"]) if s else "" for s in sets),
        )


def everyday_kinds() -> Rows:
    kinds = _load("reason_everyday")["summary"]["ns"]["by_family"]
    yield "right, of about 40 a kind", "kinds"
    for low, high, title in ((95, 101, "95% or more"), (85, 95, "85 to 95%"), (0, 85, "under 85%")):
        found = (
            f"{k} {own['score']:.1f}" for k, own in kinds.items() if low <= own["score"] < high
        )
        yield title, ", ".join(found) or "none"


def _curve(name: str, negatives: str) -> Rows:
    yield "threshold", "% answered", "% of those wrong", f"% of `{negatives}` given a wrong number"
    for point in _load(name)["gate"]["curve"]:
        if point["threshold"] in (0.3, 0.5, 0.7, 0.9):
            cells = point["coverage"], point["error"], point["wrong_on_negatives"][negatives]
            yield point["threshold"], *(f"{cell:.1f}" for cell in cells)


def _right(sources: Sources) -> Rows:
    yield "", "right", "file"
    yield from ((label, _overall(*source), _link(source[0])) for label, source in sources.items())


def _timing(name: str, row: Figures) -> tuple[str, ...]:
    ratio = "**{:.2f}** ({:.2f}-{:.2f})".format(row["ratio"], *row["ratio_range"])
    return f"`{name}`", row["work"], f"{row['ours']:.2f}", f"{row['baseline']:.2f}", ratio


def against_torch() -> Rows:
    yield _link("speed"), *TIMING
    yield from (_timing(name, row) for name, row in _load("speed").items())


def against_llamacpp() -> Rows:
    yield _link("speed_gguf"), *TIMING, "ratio to lookup decoding"
    for name, row in _load("speed_gguf").items():
        yield *_timing(name, row), f"{row['lookup_ratio']:.2f}" if "lookup" in row else ""
        if name == "gguf_start":
            peaks = (f"{row[key]:.0f} MiB" for key in ("peak_mib", "baseline_peak_mib"))
            yield "", "its peak memory", *peaks, "", ""


def agreement() -> Rows:
    results = _load("agreement")
    yield f"{_link('agreement')}, of {results['n']}", "same text as JAX", "same trace"
    for name, title in (("torch", "`--backend torch`"), ("attached", "`attach`, with `generate`")):
        yield title, results[name]["same_text"], results[name]["same_trace"]


def resources() -> Rows:
    results = _load("resources")
    resident, perplexity = results["resident_mib"], results["perplexity"]
    yield _link("resources"), ""
    yield (
        f"resident MiB after {', '.join(resident)} prompts",
        ", ".join(map(str, resident.values())),
    )
    yield "peak MiB", results["peak_mib"]
    yield from ((f"perplexity in {dtype}", f"{own:.2f}") for dtype, own in perplexity.items())


def serving() -> Rows:
    results = _load("serving")
    yield _link("serving"), ""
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
    "worked_360m": lambda: _worked("worked_360m"),
    "worked_large": lambda: _worked("worked_1.7b"),
    "gsm8k": lambda: _worked("gsm8k_360m"),
    "everyday": lambda: _gate({"360M": "reason_everyday"}),
    "everyday_kinds": everyday_kinds,
    "everyday_curve": lambda: _curve("reason_everyday", "look_alikes"),
    "reason_sets": lambda: _right(
        {
            "random expressions in symbols": ("reason_expressions", "ns"),
            "the paper's test set": ("reason_paper", "ns"),
            "integers of 1 to 12 digits": ("reason_lengths", "ns"),
        }
    ),
    "own_rule": lambda: _right(
        {"`luhn.csv`": ("luhn", "ns"), "`everyday`": ("luhn_everyday", "ns")}
    ),
    "agreement": agreement,
    "resources": resources,
    "serving": serving,
    "gpt2": lambda: _gate({"GPT-2": "gpt2_wording"}),
    "comparison": lambda: _on_the_papers_rules(COMPARED),
    "comparison_by_rule": lambda: _by_rule(COMPARED),
    "ablations": lambda: _on_the_papers_rules(
        {
            "no fine-tune": ("ablations", "oracle"),
            "50/50 mixing, 20 steps": ("ablations", "oracle:even"),
            "RMS-norm mixing, 20 steps": ("ablations", "oracle:rms"),
        }
    ),
    "larger": lambda: _on_the_papers_rules(
        {
            f"{title}, {label}": (f"small_{recipe}_{size}", method)
            for label, recipe, method in (
                ("unaided", "paper", "standard"),
                ("`paper`", "paper", "ns"),
                ("`paper`, true operands", "paper", "oracle"),
                ("`chat`", "chat", "ns"),
            )
            for size, title in MODELS.items()
        }
    ),
    "authors": lambda: _by_rule(
        {
            "unaided": ("paper", "standard"),
            "`paper`": ("paper", "ns"),
            "`paper`, true operands": ("paper", "oracle"),
            "`chat`": ("chat_zero_shot", "ns"),
            "`chat`, two worked examples": ("chat_two_shot", "ns"),
        }
    ),
    "lengths": lambda: _right(
        {"`chat`": ("chat_lengths", "ns"), "unaided": ("standard_lengths", "standard")}
    ),
    "wording": lambda: _gate({"`chat`": "chat_wording", "`paper`": "paper_test_split"}),
    "wording_curve": lambda: _curve("chat_wording", "near_misses"),
    "peer": against_llamacpp,
    "torch": against_torch,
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
