"""`python -m eval.report`: the paper's tables and figures for your runs, as one HTML page."""

import base64
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2

from eval.reporting import insides, scores
from eval.reporting.evidence import Evidence
from eval.reporting.section import Section
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log
from vsa_jax.storage.files import staged
from vsa_jax.storage.run import DEFAULT_RUN, Run

PAGE = "report.html"


@dataclass(frozen=True)
class Options:
    """Write one self-contained page from each run's results*.json, and its figures as files."""

    run: tuple[str, ...] = (DEFAULT_RUN,)
    """One or more run folders."""
    out: Path | None = None
    """A folder. Default: report/ in the first run."""


class Chapter(NamedTuple):
    run: Run
    prefix: str
    sections: list[Section]


def sections_of(evidence: Evidence) -> list[Section]:
    return [
        scores.table_1(evidence),
        scores.abstract(evidence),
        scores.cost(evidence),
        *insides.layer_figures(evidence),
        insides.similarities(evidence),
        *insides.gate_histograms(evidence),
        scores.table_4(evidence),
        insides.fine_tuning(evidence),
        insides.errors(evidence),
    ]


def report(options: Options) -> None:
    if not options.run:
        raise UserError("--run needs at least one run folder.")
    runs = [Evidence.gather(Run(name)) for name in options.run]
    folder = options.out or runs[0].run.results_folder / "report"
    if folder.is_file() or folder.suffix == ".html":
        raise UserError(f"--out names a folder, for {PAGE} and its figures. Try {folder.parent}.")
    headline = scores.headline(runs)
    chapters = [
        Chapter(evidence.run, f"run-{n}-" if len(runs) > 1 else "", sections_of(evidence))
        for n, evidence in enumerate(runs, start=1)
    ]
    figures = {headline.name: headline.figure}
    figures |= {c.prefix + section.name: section.figure for c in chapters for section in c.sections}
    images = {}
    for name, figure in figures.items():
        if figure:
            with staged(folder / f"{name}.png") as partial:
                figure.savefig(partial, format="png")
                images[name] = base64.b64encode(partial.read_bytes()).decode()

    source = files("eval.reporting").joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    with staged(folder / PAGE) as partial:
        page = template.render(headline=headline, chapters=chapters, images=images)
        partial.write_text(page, encoding="utf-8")
    log(f"Wrote {len(images)} figures, and the page:")
    print(folder / PAGE)


def main() -> None:
    run_command(report, Options)


if __name__ == "__main__":
    main()
