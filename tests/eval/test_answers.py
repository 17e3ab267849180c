import gzip
import json

import pytest

from eval import answers
from eval.text_answers import read_questions
from tests.conftest import FIXTURES, OPEN
from vsa_jax import UserError


def test_a_decimal_comma_is_a_number_and_other_answers_stay_text(tmp_path):
    (path := tmp_path / "set.csv").write_text("question;answer\na?;2,5\nb?;3.4.2025\nc?;1, 2\n")
    assert [own.accepted for own in read_questions(path)] == [["2.5"], ["3.4.2025"], ["1, 2"]]


def test_an_answer_that_a_spreadsheet_rounded_is_refused(tmp_path):
    (path := tmp_path / "set.csv").write_text("question,answer\na?,1.23E+11\n")
    with pytest.raises(UserError, match=r"line 2.*in full"):
        read_questions(path)


def test_the_command_takes_the_flags_that_its_errors_name(tmp_path):
    (path := tmp_path / "set.csv").write_text("asked,answer\nCafé: 2 + 2?,4\n", encoding="cp1252")
    how = {"run": str(FIXTURES / "format_3"), "out": tmp_path / "out.json", **OPEN}
    answers.measure(answers.Options(data=(str(path),), encoding="cp1252", column="asked", **how))
    assert json.loads(how["out"].read_text())["sets"]["set"]["n"] == 1


def test_the_model_alone_gets_the_first_questions_of_each_kind(tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "ALONE_AT_ONCE", 2)
    rows = (f"What is {n} + 2?,{n + 2},{kind}\n" for n, kind in enumerate("aaabab"))
    (path := tmp_path / "set.csv").write_text("question,answer,kind\n" + "".join(rows))
    how = {"run": str(FIXTURES / "format_3"), "out": tmp_path / "out.json", **OPEN}
    answers.measure(answers.Options(data=(str(path),), alone=2, **how))
    with gzip.open(tmp_path / "out.answers.jsonl.gz") as lines:
        asked = ["alone" in json.loads(line) for line in lines]
    assert asked == [True, True, False, True, False, True]


@pytest.mark.hub
@pytest.mark.usefixtures("_optimised")
def test_a_begun_reply_is_scored_by_what_is_written_next(packaged_lm, tmp_path, monkeypatch):
    monkeypatch.setattr(answers.Pipeline, "load", lambda *_: packaged_lm._pipeline)
    rows = ("Go on.,So 12 * 34 =,408", "What is 2 + 3?,,5", "Go on.,So 12 * 34 =,1", "2 + 3?,Hm,5")
    (path := tmp_path / "set.csv").write_text("\n".join(["question,begun,answer", *rows]))
    answers.measure(answers.Options(data=(str(path),), out=tmp_path / "out.json"))
    with gzip.open(tmp_path / "out.answers.jsonl.gz") as lines:
        verdicts = [json.loads(line)["audited"]["verdict"] for line in lines]
    assert verdicts == ["right", "right", "wrong", "declined"]
