"""`python -m eval.documented`: rewrite the docs' tables from the files in docs/results."""

from dataclasses import dataclass

from eval.documented.pages import pages, with_current_tables
from vsa_jax.cli.command import run_command


@dataclass(frozen=True)
class Options:
    """Rewrite the tables in README.md and docs/ from the files in docs/results."""


def rewrite(options: Options) -> None:
    for path in pages():
        path.write_text(with_current_tables(path.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    run_command(rewrite, Options)
