"""results.json as tables on the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from eval.figures import Figures, quoted
from vsa_jax.runtime.console import printable
from vsa_jax.tables.examples import NO_RULE


def show(results: Figures) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = max(console.width, 100) if not console.is_terminal else console.width
    if "gate" in results:
        console.print(_gate_table(results["gate"]))
        console.print(_curve_table(results["gate"]))
    if any(summary["by_family"] for summary in results["summary"].values()):
        console.print(_family_table(results["summary"]))
    if "cost" in results:
        console.print(_cost_table(results))
    console.print(_score_table(results))


def _table(title: str, labels: tuple[str, ...], numbers: tuple[str, ...]) -> Table:
    columns = (Column(printable(name), justify="right", overflow="fold") for name in numbers)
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
        rule if rule in (*results["trained_rules"], NO_RULE) else f"{rule}*": {
            m: methods[m][rule] for m in methods if rule in methods[m]
        }
        for rule in max(methods.values(), key=len)
    }
    table.caption = "* not trained." if any(label.endswith("*") for label in sections) else ""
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
                "" if figures["loss"] is None else f"{figures['loss']:.3f}",
                f"{figures['fired']:.1f}",
            )
    return table


def _cost_table(results: Figures) -> Table:
    numbers = ("n", "tokens each", "seconds each", "cut off", "with no answer")
    table = _table("Replies", ("method",), numbers)
    for method, cost in results["cost"].items():
        n, *counts = (
            results["summary"][method]["overall"][k] for k in ("n", "cut_off", "no_answer")
        )
        each = f"{cost['tokens']:.1f}", f"{cost['seconds']:.3f}"
        table.add_row(method, str(n), *each, *map(str, counts))
    return table


def _family_table(summaries: Figures) -> Table:
    kinds = {method: quoted(method)[0] for method in summaries}
    headings = (m if kind == "score" else f"{m} (lenient)" for m, kind in kinds.items())
    table = _table("Score by family of wording", ("family",), ("n", *headings))
    families = {method: summary["by_family"] for method, summary in summaries.items()}
    for family, figures in max(families.values(), key=len).items():
        cells = (
            f"{families[m][family][kind]:.1f}" if family in families[m] else ""
            for m, kind in kinds.items()
        )
        table.add_row(printable(family), str(figures["n"]), *cells)
    return table


def _gate_table(gate: Figures) -> Table:
    table = _table("Where the gate opened", ("turns",), ("n", "fired", "wrong reply"))
    rows = [("problems", gate["problems"])]
    for name, figures in gate["negatives"].items():
        rows.append((name, figures))
        if len(kinds := figures["by_kind"]) > 1:
            rows += [(f"  {kind}", counts) for kind, counts in kinds.items() if counts["fired"]]
    for label, counts in rows:
        table.add_row(
            printable(label), *(str(counts[column]) for column in ("n", "fired", "wrong"))
        )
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
