"""`python -m eval.plot`: accuracy against operand length, from benchmark results."""

from dataclasses import dataclass
from pathlib import Path

import tyro
from matplotlib.figure import Figure

from eval.figures import quoted
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log
from vsa_jax.storage.files import read_record


@dataclass(frozen=True)
class Options:
    """Plot each method's accuracy against the digits of the longer operand."""

    results: tyro.conf.Positional[tuple[Path, ...]]
    """Files written by eval.benchmark."""
    out: Path = Path("length.png")
    overwrite: bool = False


def draw(paths: tuple[Path, ...]) -> Figure:
    figure = Figure(figsize=(6.4, 3.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    for path in paths:
        results = read_record(path)
        if "summary" not in results:
            raise UserError(f"{path} holds no benchmark results.")
        for method, summary in results["summary"].items():
            if not summary["by_length"]:
                raise UserError(f"{path} has no operands to plot by: its questions had none.")
            kind, interval = quoted(method)
            baseline = "unaided" if method == "standard" else method
            label = f"with the block ({method})" if kind == "score" else f"{baseline} (lenient)"
            lengths, points = [*map(int, summary["by_length"])], summary["by_length"].values()
            axes.plot(lengths, [point[kind] for point in points], "o-", label=label)
            low, high = zip(*(point[interval] for point in points), strict=True)
            axes.fill_between(lengths, low, high, alpha=0.2)
            axes.set(xticks=lengths, title=results["model"])
    axes.set(xlabel="digits in the longer operand", ylabel="% right (95% interval)", ylim=(-3, 103))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="center right")
    return figure


def plot(options: Options) -> None:
    if not options.results:
        raise UserError("Name at least one results file, such as runs/default/results.json.")
    if options.out.exists() and not options.overwrite:
        raise UserError(f"{options.out} exists. Choose another --out, or pass --overwrite.")
    if options.out.suffix not in (".png", ".svg", ".pdf"):
        raise UserError("--out must end in .png, .svg or .pdf.")
    draw(options.results).savefig(options.out)
    log(f"Wrote {options.out}.")


if __name__ == "__main__":
    run_command(plot, Options)
