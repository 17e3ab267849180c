import io
import json
from types import SimpleNamespace

import pytest

from tests.conftest import FIXTURES, OPEN
from vsa_jax import NeurosymbolicLM, Reply, Trace, UserError
from vsa_jax.cli import ask


@pytest.fixture
def asked(monkeypatch):
    """The questions that reach a stand-in for the model, which replies over two lines."""
    questions = []

    def generate(chats, **settings):
        questions.extend(chat[-1]["content"] for chat in chats)
        return [Reply("one\n\x1b[2Jtwo", Trace(False, "no rule"), False) for _ in chats]

    monkeypatch.setattr(NeurosymbolicLM, "load", lambda *a, **k: SimpleNamespace(generate=generate))
    return questions


def run(**flags):
    ask.ask(ask.Options(run=str(FIXTURES / "format_3"), max_new_tokens=2, **OPEN, **flags))


def test_each_reply_is_one_line_and_names_its_questions(asked, tmp_path, capsys):
    (tmp_path / "q.csv").write_text("id,prompt\n1,120 * 3\n\n2,Why?\n")
    run(file=tmp_path / "q.csv", column="prompt", batch_size=1)
    output = capsys.readouterr()
    assert asked == ["120 * 3", "Why?"]
    assert output.out.splitlines() == [r"one\n\x1b[2Jtwo"] * 2
    assert [note[:7] for note in output.err.splitlines()[-2:]] == ["line 2:", "line 4:"]
    run(file=tmp_path / "q.csv", column="prompt", json=True)
    assert [json.loads(line)["line"] for line in capsys.readouterr().out.splitlines()] == [2, 4]


def test_a_question_that_is_too_long_is_named_before_any_is_answered(asked, tmp_path):
    (tmp_path / "q.txt").write_text("1 + 1\n\n" + "7 " * 70_000)
    with pytest.raises(UserError, match=r"q\.txt, line 3: The question needs \d+ tokens"):
        run(file=tmp_path / "q.txt", batch_size=1)
    assert asked == []


def test_piped_lines_are_decoded_as_a_file_is(asked, monkeypatch):
    piped = io.BytesIO("6 × 7\r\n\r\nWhy?".encode("utf-16"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    run()
    assert asked == ["6 × 7", "Why?"]
