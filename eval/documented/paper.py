"""The tables of the `paper` and `chat` recipes."""

from statistics import fmean

from eval.documented.cells import Rows, Sources, Tables, in_words, link, load, share
from eval.figures import quoted
from eval.reporting import paper as published

SHOWN_LAYERS = ("2", "7", "17", "21", "23")
COMPARED = {
    "unaided": ("paper_test_split", "standard"),
    "chain of thought †": ("cot", "cot"),
    "LoRA, bottleneck †": ("lora", "lora"),
    "LoRA, attention †": ("lora", "lora:attention"),
    "`paper`": ("paper_test_split", "ns"),
    "`chat` †": ("chat_test_split", "ns"),
}


def _totals(name: str, method: str) -> tuple[int, str, str]:
    """On the paper's trained rules: how many problems, the share that is right, and the loss."""
    figures = load(name)["methods"][method]
    groups = [figures[rule] for rule in load("paper_test_split")["trained_rules"]]
    hits = sum(own[quoted(method)[0]] * own["n"] / 100 for own in groups)
    count, loss = sum(own["n"] for own in groups), sum(own["loss"] for own in groups) / len(groups)
    return count, share(hits, count), f"{loss:.2f}"


def _on_the_papers_rules(sources: Sources) -> Rows:
    yield "", "n", "right", "loss"
    for label, (name, method) in sources.items():
        yield link(name, label), *_totals(name, method)


def comparison() -> Rows:
    yield "% right", *(link(name, label) for label, (name, _) in COMPARED.items())
    columns = [(load(name)["methods"][method], method) for name, method in COMPARED.values()]
    for rule in columns[0][0]:
        yield in_words(rule), *(f"{own[rule][quoted(method)[0]]:.1f}" for own, method in columns)
    _, right, loss = zip(*(_totals(*source) for source in COMPARED.values()), strict=True)
    yield "**total**", *right
    yield "loss", *loss


def beside_the_paper() -> Rows:
    results = load("paper_smollm3")["methods"]
    columns = {
        "paper, unaided": (published.METHODS["standard"], "score"),
        "paper's block": (published.METHODS["ns"], "score"),
        "unaided": (results["standard"], quoted("standard")[0]),
        "block": (results["ns"], "score"),
        "true operands": (results["oracle"], "score"),
    }
    yield link("paper_smollm3", "% right"), *columns
    groups = {in_words(rule): [rule] for rule in (*published.TRAINED, *published.HELD_OUT)}
    for label, rules in (groups | {"**trained rules**": [*published.TRAINED]}).items():
        means = (fmean(own[rule][key] for rule in rules) for own, key in columns.values())
        yield label, *(f"{mean:.1f}" for mean in means)


def by_layer() -> Rows:
    figures = load("paper_smollm3_layers")["layers"]
    layers = [figures[layer] for layer in SHOWN_LAYERS]
    yield link("paper_smollm3_layers", "layer"), *SHOWN_LAYERS
    for part in ("encoder", "decoder"):
        yield f"{part}'s RMSE", *(f"{own[f'{part}_rmse']:.3f}" for own in layers)
    errors = (fmean(own[key] for key in own if key.endswith("_error")) for own in layers)
    yield "% of digits misread", *(f"{error:.0f}" for error in errors)


def wording() -> Rows:
    yield "", "n", "right", "computed wrongly"
    for label, name, method in (
        ("`chat`, 1 to 12 digits", "chat_lengths", "ns"),
        ("unaided, 1 to 12 digits", "standard_lengths", "standard"),
    ):
        own = load(name)["summary"][method]["overall"]
        right = share(own[quoted(method)[0]] * own["n"] / 100, own["n"])
        yield link(name, label), own["n"], right, ""
    for label, name in (
        ("`chat`, free wording", "chat_wording"),
        ("`paper`, its own problems", "paper_test_split"),
    ):
        results = load(name)
        own, gate = results["summary"]["ns"]["overall"], results["gate"]
        right = share(own["score"] * own["n"] / 100, own["n"])
        yield link(name, label), own["n"], right, share(gate["problems"]["wrong"], own["n"])
        for key, other in gate["negatives"].items():
            yield f"… {in_words(key)}", other["n"], "", share(other["wrong"], other["n"])


TABLES: Tables = {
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
    "mixing": lambda: _on_the_papers_rules(
        {
            "no fine-tune": ("ablations", "oracle"),
            "50/50 mixing": ("ablations", "oracle:even"),
            "RMS-norm mixing": ("ablations", "oracle:rms"),
        }
    ),
    "beside_the_paper": beside_the_paper,
    "by_layer": by_layer,
    "wording": wording,
}
