import re

import pytest

from eval.documented import pages as documented

PAGES = {path.name: path for path in documented.pages()}


@pytest.mark.parametrize("name", PAGES)
def test_its_tables_are_those_of_the_result_files(name):
    page = PAGES[name].read_text(encoding="utf-8")
    assert documented.with_current_tables(page) == page, "run python -m eval.documented"


def test_each_table_stands_once():
    text = "".join(path.read_text(encoding="utf-8") for path in PAGES.values())
    assert sorted(name for _, name, _ in documented.PLACE.findall(text)) == sorted(
        documented.TABLES
    )


@pytest.mark.parametrize("name", PAGES)
def test_its_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text()):
        path = PAGES[name].parent / (target or name)
        assert path.exists(), target
        if anchor:
            headings = re.findall("(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor
