import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading import read_negatives, read_problems
from vsa_jax.errors import UserError
from vsa_jax.symbolic.rules import Problem
from vsa_jax.tables.examples import Example
from vsa_jax.tables.options import FileOptions
from vsa_jax.tables.problems import read_questions, write_problems
from vsa_jax.tables.text_file import MAX_FILE_BYTES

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
    # A byte-order mark overrides the flag.
    assert read_problems(tmp_path / "a.csv", options=FileOptions(encoding="cp1252")) == ROWS[:1]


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


SPELLINGS = ["{}", "{}.0", "{:,}", " {} "]
cells = st.text("abc ×é,;\t\"'=+-@\n?", min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(cells, st.integers(-(10**12), 10**12), st.integers(0, 999)), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.permutations(range(5)),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from(SPELLINGS),
    st.booleans(),
)
def test_any_way_of_saving_reads_the_same(
    tmp_path_factory, rows, encoding, delimiter, ending, order, case, spelling, title
):
    table = [[case(name) for name in HEADER.strip().split(",")]]
    for question, x, y in rows:
        table.append(["addition", *map(spelling.format, (x, y)), question, spelling.format(x + y)])
        table += [[""] * 5] * (y % 2)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending)
    writer.writerows([["My sums, 2024"], []] * title + [[row[n] for n in order] for row in table])
    path = tmp_path_factory.mktemp("saved") / "a.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    expected = [Example(question, Problem("addition", x, y)) for question, x, y in rows]
    assert read_problems(path) == expected
    assert read_questions(path) == [example.question for example in expected]

    write_problems(path, expected)
    assert read_problems(path) == expected
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(row["question"].startswith(tuple("=+-@")) for row in csv.DictReader(file))


@given(st.binary(max_size=80), st.sampled_from([b"", HEADER.encode(), b'{"question": ']))
def test_any_bytes_are_read_or_refused_by_name(tmp_path_factory, content, start):
    path = tmp_path_factory.mktemp("noise") / "a.csv"
    path.write_bytes(start + content)
    with pytest.raises(UserError, match=r"a\.csv"):
        read_problems(path, answers_suffice=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "Answer\tQuestion\n1,023\tHow many?"),
        ("a.jsonl", '{"Question": "How many?", "answer": 1023.0}'),
        ("a.jsonl", '{"question": "How many?", "answer": "3 * 341\\n#### 1,023"}'),
    ],
)
def test_a_question_and_an_answer_suffice_for_the_benchmark(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_problems(tmp_path / name, answers_suffice=True) == [
        Example("How many?", accepted=1023)
    ]
    with pytest.raises(UserError, match="problem_type"):
        read_problems(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '\n{"question": "q", "answer": 1.23E+11}', r"line 2.*1\.23E\+11"),
        ("a.csv", "question;answer\nq;1.023", r"line 2.*1\.023"),
        ("a.csv", 'answer,question\n1,"q\n2,r', "line 2.*never closed"),
        ("a.csv", "question,answer,Answer\nq,1,2", "line 1.*two columns"),
        ("a.csv", "question,answer\n" + "q" * 1_000_001 + ",1", "line 2 is over 1,000,000"),
    ],
    ids=range(5),
)
def test_what_is_ambiguous_or_too_long_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        read_problems(tmp_path / name, answers_suffice=True)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.txt").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="over 512 MiB"):
        read_questions(tmp_path / "a.txt")


def test_a_table_with_no_question_column_is_not_asked_as_lines(tmp_path):
    (tmp_path / "one.csv").write_text('"1,000 + 2"\ngcd(4, 6)\n')
    (tmp_path / "two.csv").write_text("Prompt;Answer\n2+2;4\n")
    assert read_questions(tmp_path / "one.csv") == ["1,000 + 2", "gcd(4, 6)"]
    for read in (read_questions, read_negatives):
        with pytest.raises(UserError, match="no header"):
            read(tmp_path / "two.csv")
