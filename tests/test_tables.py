import pytest

from vsa_jax.errors import UserError
from vsa_jax.problems.examples import Example
from vsa_jax.problems.rules import Problem
from vsa_jax.problems.tables import read_negatives, read_problems, read_questions, write_problems

HEADER = "problem_type,x,y,question,solution\n"
ROWS = [
    Example("What is 1000 × 2?", Problem("product", 1000, 2)),
    Example('-5 plus 3, "please"', Problem("addition", -5, 3)),
]


def test_the_authors_csv_round_trips(tmp_path):
    write_problems(tmp_path / "a.csv", ROWS)
    lines = (tmp_path / "a.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    assert lines[:2] == [HEADER, "product,1000,2,What is 1000 × 2?,2000\n"]
    assert read_problems(tmp_path / "a.csv") == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_a_spreadsheet_saves_it(tmp_path, encoding):
    text = "My sums\r\n\r\nQuestion;Problem Type;Y;X;Solution\r\n;;;;\r\n"
    text += 'What is 1000 × 2?;Product;2.0;"1,000";2000.0\r\n'
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_problems(tmp_path / "a.csv") == ROWS[:1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "gcd,4,6,q,3", r"line 2.*gcd\(4, 6\) is 2"),
        (HEADER + "modulo,4,0,q,0", "line 2.*no answer"),
        (HEADER + "power,4,6,q,3", "line 2.*'power'"),
        (HEADER + "gcd,1.23E+11,6,q,3", "line 2.*x is '1.23E"),
        (HEADER + "gcd,4,6", "line 2.*solution is missing"),
        (HEADER + "gcd,4,6,a,b,2", "line 2.*more cells"),
        (HEADER, "no rows"),
        ("a,b\n1,2", "no header"),
        ("\0\1", "not a text file"),
    ],
)
def test_bad_files_name_the_line_and_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_problems(tmp_path / "a.csv")


def test_prompts_with_no_answers(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"Why?\r\n\r\n How, then? \r\n")
    (tmp_path / "b.jsonl").write_text('{"question": "2^3", "kind": "power", "solution": 8}\n')
    assert read_questions(tmp_path / "a.txt") == ["Why?", "How, then?"]
    assert read_negatives(tmp_path / "a.txt")[0] == Example("Why?", family="a")
    assert read_negatives(tmp_path / "b.jsonl") == [Example("2^3", family="power", accepted=8)]
