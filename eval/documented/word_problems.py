"""The tables of sums inside replies."""

from collections.abc import Callable, Iterator

from eval.documented.cells import Rows, Sources, Tables, in_words, link, load, share
from eval.figures import Figures
from eval.worked.figures import comparison_text, share_text

METHODS = {
    "standard": "model alone",
    "calculator": "regex calculator",
    "tools": "tool calling",
    "ns": "with the block",
}
GAINS = {
    "gain": "more problems right",
    "fall_in_wrong_sums": "fall in wrong sums",
}
THINKING = {"… thinking": ("thinking_smollm3", "ns")}
GSM8K_SMOLLM3 = {
    "SmolLM3 alone": ("gsm8k_smollm3", "standard"),
    "`pretrained-smollm3`": ("gsm8k_smollm3", "ns"),
}
OTHER_WORKED = {
    "… in Q8_0": ("worked_q8", "ns"),
    "1.7B alone": ("worked_1.7b", "standard"),
    "`pretrained-1.7b`": ("worked_1.7b", "ns"),
}


def headline() -> Rows:
    large, small = (load(f"worked_{name}")["summary"] for name in ("smollm3", "360m"))

    def cells(summary: Figures, cell: Callable[[Figures], str]) -> Iterator[str]:
        return (cell(summary[m]["overall"]) if m in summary else "not run" for m in METHODS)

    def right(own: Figures) -> str:
        return "{:.0f}% of {}".format(own["score"], own["n"])

    yield "word problems", *METHODS.values()
    yield "SmolLM3-3B, right", *cells(large, right)
    yield "its tokens a problem", *cells(large, lambda own: f"{own['tokens']:.0f}")
    yield "SmolLM3-3B on GSM8K, right", *cells(load("gsm8k_smollm3")["summary"], right)
    yield "SmolLM2-360M, right", *cells(small, right)
    yield "SmolLM2-360M on GSM8K, right", *cells(load("gsm8k_360m")["summary"], right)


def paired() -> Rows:
    results = load("gsm8k_smollm3")
    same = "{} of {}".format(*results["negatives"]["no_calculation"]["unchanged_of"])
    yield "SmolLM3, right", *results["paired"], "replies with no calculation, unchanged"
    yield "problems", *results["paired"].values(), same


def _worked(name: str, others: Sources) -> Rows:
    """The file's methods, and then the others."""
    summary = load(name)["summary"]
    sources = [(name, method, label) for method, label in METHODS.items() if method in summary]
    sources += [(*source, label) for label, source in others.items()]
    yield "", "n", "right", "wrong sums", "computed wrongly", "cut off"
    for file, method, label in sources:
        own = load(file)["summary"][method]["overall"]
        right = share(*own["score_of"])
        wrong = ("{}/{}".format(*own[f"{figure}_of"]) for figure in ("wrong_sums", "wrong_fires"))
        yield link(file, label), own["n"], right, *wrong, own["cut_off"]


def costs() -> Rows:
    summary = load("worked_smollm3")["summary"]
    yield "a problem", "tokens written", "seconds"
    rows = {METHODS[method]: summary[method] for method in ("tools", "calculator", "ns")}
    rows |= {label: load(name)["summary"][method] for label, (name, method) in THINKING.items()}
    for label, own in rows.items():
        yield label, f"{own['overall']['tokens']:.0f}", f"{own['overall']['seconds']:.1f}"


def gains() -> Rows:
    results = [load(f"worked_{name}") for name in ("360m", "smollm3")]
    yield METHODS["ns"], "360M", "SmolLM3"
    for key, label in GAINS.items():
        yield label, *(comparison_text(own["comparisons"][key]) for own in results)
    for key, own in results[0]["negatives"].items():
        yield f"{in_words(key)}, unchanged", share_text(own, "unchanged"), "see below"


TABLES: Tables = {
    "headline": headline,
    "worked": lambda: _worked("worked_360m", OTHER_WORKED),
    "gains": gains,
    "worked_smollm3": lambda: _worked("worked_smollm3", THINKING),
    "costs": costs,
    "gsm8k": lambda: _worked("gsm8k_360m", GSM8K_SMOLLM3),
    "paired": paired,
}
