"""Puts each table in its page, between the comments `<!-- table NAME -->` and `<!-- end -->`."""

import re
from pathlib import Path

from eval.documented import paper, speed, whole_turns, word_problems
from eval.documented.cells import ROOT

PLACE = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
TABLES = whole_turns.TABLES | word_problems.TABLES | speed.TABLES | paper.TABLES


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
