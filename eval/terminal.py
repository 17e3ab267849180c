"""results.json as tables on the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from eval.figures import Figures


def show(results: Figures) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = max(console.width, 100) if not console.is_terminal else console.width
    if "gate" in results:
        console.print(_gate_table(results["gate"]))
        console.print(_curve_table(results["gate"]))
    if any(summary["by_family"] for summary in results["summary"].values()):
        console.print(_family_table(results["summary"]))
    console.print(_score_table(results))


def _table(title: str, labels: tuple[str, ...], numbers: tuple[str, ...]) -> Table:
    columns = (Column(name, justify="right", overflow="fold") for name in numbers)
    names = (Column(name, no_wrap=True) for name in labels)
    return Table(*names, *columns, title=title, box=box.SIMPLE_HEAD, collapse_padding=True)


def _with_interval(value: float, interval: list[float] | None) -> str:
    return f"{value:.1f}" + (f" ({interval[0]:.0f}-{interval[1]:.0f})" if interval else "")


def _score_table(results: Figures) -> Table:
    table = _table(
        "Percent right, with 95% intervals",
        ("rule", "method"),
        ("score", "lenient", "first", "loss", "fired"),
    )
    methods = results["methods"]
    sections = {
        rule if rule in results["trained_rules"] else f"{rule}*": {
            m: methods[m][rule] for m in methods
        }
        for rule in next(iter(methods.values()))
    }
    notes = ["* not trained."] if any(label.endswith("*") for label in sections) else []
    for method, summary in results["summary"].items():
        if cut_off := summary["overall"]["cut_off"]:
            notes.append(f"{method}: {cut_off} replies hit --max-new-tokens.")
    table.caption = " ".join(notes)
    means = {method: summary["trained_mean"] for method, summary in results["summary"].items()}
    if all(means.values()):
        sections["trained mean"] = means
    for label, by_method in sections.items():
        for index, (method, figures) in enumerate(by_method.items()):
            table.add_row(
                "" if index else label,
                method,
                _with_interval(figures["score"], figures.get("score_interval")),
                _with_interval(figures["lenient_score"], figures.get("lenient_interval")),
                f"{figures['first_token_score']:.1f}",
                f"{figures['loss']:.3f}",
                f"{figures['fired']:.1f}",
            )
    return table


def _family_table(summaries: Figures) -> Table:
    kinds = {method: "lenient_score" if method == "standard" else "score" for method in summaries}
    headings = (f"{m} (lenient)" if m == "standard" else m for m in summaries)
    table = _table("Score by family of wording", ("family",), ("n", *headings))
    for family, figures in next(iter(summaries.values()))["by_family"].items():
        cells = (f"{summaries[m]['by_family'][family][kind]:.1f}" for m, kind in kinds.items())
        table.add_row(family, str(figures["n"]), *cells)
    return table


def _gate_table(gate: Figures) -> Table:
    table = _table("Where the gate opened", ("turns",), ("n", "fired", "wrong reply"))
    rows = [("problems", gate["problems"])]
    for name, figures in gate["negatives"].items():
        rows.append((name, figures))
        if len(kinds := figures["by_kind"]) > 1:
            rows += [(f"  {kind}", counts) for kind, counts in kinds.items() if counts["fired"]]
    for label, counts in rows:
        table.add_row(label, *(str(counts[column]) for column in ("n", "fired", "wrong")))
    return table


def _curve_table(gate: Figures) -> Table:
    wrong = (f"wrong on {name}" for name in gate["negatives"])
    table = _table(
        "Coverage against error, in percent", ("threshold",), ("coverage", "error", *wrong)
    )
    for point in gate["curve"]:
        cells = (point["coverage"], point["error"], *point["wrong_on_negatives"].values())
        table.add_row(str(point["threshold"]), *(f"{cell:.2f}" for cell in cells))
    return table
