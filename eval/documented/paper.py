"""The tables of the `paper` and `chat` recipes."""

from eval.documented.cells import Rows, Sources, Tables, in_words, link, load, share
from eval.figures import quoted

MODELS = {"360m": "360M", "1.7b": "1.7B"}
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
        ("`chat` on GPT-2 †", "gpt2_wording"),
    ):
        results = load(name)
        own, gate = results["summary"]["ns"]["overall"], results["gate"]
        right = share(own["score"] * own["n"] / 100, own["n"])
        yield link(name, label), own["n"], right, share(gate["problems"]["wrong"], own["n"])
        for key, other in gate["negatives"].items():
            yield f"… {in_words(key)}", other["n"], "", share(other["wrong"], other["n"])


def wording_curve() -> Rows:
    yield "threshold", "% answered", "% of those wrong", "% of near misses wrong"
    for point in load("chat_wording")["gate"]["curve"]:
        if point["threshold"] in (0.5, 0.9):
            cells = point["coverage"], point["error"], point["wrong_on_negatives"]["near_misses"]
            yield point["threshold"], *(f"{cell:.1f}" for cell in cells)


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
