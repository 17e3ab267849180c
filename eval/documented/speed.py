"""The tables of time and memory."""

from eval.documented.cells import Rows, Tables, in_words, link, load
from eval.figures import Figures

TIMING = ("work", "ours, s", "baseline, s", "ratio (range)")
TIMED = {
    "extract": "extraction",
    "finetune_step": "fine-tune",
}


def _timing(row: Figures) -> tuple[str, ...]:
    ratio = "**{:.2f}** ({:.2f}-{:.2f})".format(row["ratio"], *row["ratio_range"])
    return row["work"], f"{row['ours']:.2f}", f"{row['baseline']:.2f}", ratio


def against_torch() -> Rows:
    yield link("speed", "what"), *TIMING
    yield from (
        (TIMED.get(key, in_words(key)), *_timing(row)) for key, row in load("speed").items()
    )


def against_llamacpp() -> Rows:
    yield link("speed_gguf", TIMING[0]), *TIMING[1:], "ratio to lookup decoding"
    for name, row in load("speed_gguf").items():
        yield *_timing(row), f"{row['lookup_ratio']:.2f}" if "lookup" in row else ""
        if name == "gguf_start":
            peaks = (f"{row[key]:.0f} MiB" for key in ("peak_mib", "baseline_peak_mib"))
            yield "its peak memory", *peaks, "", ""


def resources() -> Rows:
    yield link("resources", "in JAX"), "perplexity"
    yield from ((dtype, f"{own:.2f}") for dtype, own in load("resources")["perplexity"].items())


def serving() -> Rows:
    results = load("serving")
    yield link("serving", "served"), ""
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


TABLES: Tables = {
    "peer": against_llamacpp,
    "serving": serving,
    "torch": against_torch,
    "resources": resources,
}
