import json

from eval import terminal
from tests.conftest import FIXTURES

ESCAPE = "\x1b]0;x\x07\x9b2J"


def test_escapes_from_a_file_are_shown_and_not_obeyed(capsys):
    results = json.loads((FIXTURES / "format_2/results.json").read_text())
    counts = {"n": 1, "fired": 1, "wrong": 0}
    kinds = {f"kind{ESCAPE}": counts, "other": counts}
    results["gate"]["negatives"] = {f"set{ESCAPE}": counts | {"by_kind": kinds}}
    results["gate"]["curve"] = []
    for summary in results["summary"].values():
        summary["by_family"] = {f"family{ESCAPE}": summary["overall"]}
    terminal.show(results)
    shown = capsys.readouterr().out
    assert not {"\x1b", "\x07", "\x9b"} & set(shown)
    assert all(rf"{name}\x1b]0;x\x07\x9b2J" in shown for name in ("kind", "set", "family"))
