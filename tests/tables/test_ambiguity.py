"""A file is read as its writer meant it, or refused with the flag that settles it."""

import tracemalloc
from pathlib import Path

import pytest

from eval.questions import spread
from tests.reading import read_negatives, read_problems
from vsa_jax.errors import UserError
from vsa_jax.tables import text_file
from vsa_jax.tables.options import FileOptions
from vsa_jax.tables.problems import (
    Questions,
    placed_problems,
    read_questions,
)

HEADER = "problem_type,x,y,question,solution\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,Questions\n1,120 * 3"),
        ("a.csv", "Questions\n\nid,question\n1,120 * 3"),
        ("a.csv", "Questions, week 3\nid,question\n1,120 * 3"),
        ("a.csv", "question,answer\n120 * 3,360\nTotal,360"),
        ("a.csv", "id,question,answer\n1,120 * 3,360\nGrand total:,,360"),
        ("a.csv", "kind,question\ntotal,120 * 3\nTOTAL,1"),
        ("a.csv", 'question,note\n"120 * 3",200'),
        ("a.txt", "id\tquestion\n1\t120 * 3"),
        ("a.txt", "id,Question\n1,120 * 3"),
        ("a.txt", "Questions\n120 * 3"),
        ("a.txt", '{"question": "120 * 3"}'),
    ],
)
def test_only_the_question_is_asked(saved, name, text):
    assert read_questions(saved(name, text)) == ["120 * 3"]


@pytest.mark.parametrize(
    "text", ["1,120 * 3\n2,450 + 1", "Hello, world\nWell, why?", "5|3\n6|1", "Why?\nquestion\n{x}"]
)
def test_a_text_file_is_whole_lines(saved, text):
    assert read_questions(saved("a.txt", text)) == text.split("\n")


@pytest.mark.parametrize(
    ("name", "text", "flag", "questions"),
    [
        ("a.csv", "id,Prompt\n1,120 * 3", {"column": "prompt"}, ["120 * 3"]),
        ("a.txt", "id,Prompt\n1,120 * 3", {"column": "Prompt"}, ["120 * 3"]),
        ("a.txt", "Sums\nid\tquestion\n1\t2+2", {"column": "question"}, ["2+2"]),
        ("a.csv", "Prompt\n2+2", {"column": "prompt"}, ["2+2"]),
        ("a.jsonl", '{"text": "2+2"}', {"column": "text"}, ["2+2"]),
        ("a.csv", "2+2\n1,120 * 3", {"lines": True}, ["2+2", "1,120 * 3"]),
        ("a.txt", "1\t120 * 3", {"lines": True}, ["1\t120 * 3"]),
        ("a.csv", "question,note\n5 plus 1,200", {"column": "question"}, ["5 plus 1"]),
        ("a.csv", "question,note\n1,5 * 2", {"column": "question"}, ["1"]),
        ("a.csv", "question,note\ngcd(4,6)", {"column": "question"}, ["gcd(4"]),
        ("a.csv", "question,note\nHi, add 2 and 2", {"column": "question"}, ["Hi"]),
        ("a.txt", "1 × 2".encode("cp1252"), {"encoding": "cp1252"}, ["1 × 2"]),
        ("a.txt", "1 * 2".encode("utf-16-le"), {"encoding": "utf-16le"}, ["1 * 2"]),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(saved, name, text, flag, questions):
    with pytest.raises(UserError, match=f"{name}.*--{next(iter(flag))}"):
        read_questions(saved(name, text))
    assert read_questions(saved(name, text), FileOptions(**flag)) == questions


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_stray_byte_is_named_by_its_line(saved, end):
    path = saved("a.txt", f"6 × 7{end}".encode() * 5000 + "6 × 7".encode("cp1252"))
    with pytest.raises(UserError, match="line 5001: byte 0xd7 is not utf-8"):
        read_questions(path)
    with pytest.raises(UserError, match="--encoding 'ansi' is unknown"):
        read_questions(path, FileOptions(encoding="ansi"))


@pytest.mark.parametrize(
    ("question", "fault"),
    [
        ("What is 11 minus 3?", r"asks for subtraction\(11, 3\)"),
        ("What is 3 minus 1200?", r"asks for subtraction\(3, 1200\)"),
        ("What is 1200 plus 3?", "asks for addition"),
        ("take 3 from 120", "holds 120 and not 1200"),
    ],
)
def test_a_question_that_contradicts_its_columns_is_refused(saved, question, fault):
    path = saved("a.csv", f"{HEADER}subtraction,1200,3,{question},1197")
    with pytest.raises(UserError, match=f"line 2.*{fault}"):
        read_problems(path, answers_suffice=True)


@pytest.mark.parametrize(
    "question", ["Q7: 1,200 - 3", "1 200 less 3", "1.2k - 3", "7) 1200 - three"]
)
def test_an_operand_may_be_spelt_otherwise(saved, question):
    (example,) = read_problems(saved("a.csv", f'{HEADER}subtraction,1200,3,"{question}",1197'))
    assert (example.question, example.solution) == (question, 1197)


@pytest.mark.parametrize(
    ("answer", "accepted"),
    [
        ("$1,234.50", "1234.50"),
        ("-$12", -12),
        ("$-12.00", -12),
        ("16,35 €", "16.35"),
        ("1.234,5", "1234.5"),
        ("1,234", 1234),
        (".5", "0.5"),
        ("0.125", "0.125"),
        ("2 * 617 = <<2*617=1234>>1234\n#### 1,234", 1234),
        ("a half of 2.25\n#### 1.125", "1.125"),
    ],
)
def test_a_word_problems_answer(saved, answer, accepted):
    path = saved("a.csv", f'question,answer\nHow much?,"{answer}"')
    assert read_problems(path, answers_suffice=True)[0].accepted == accepted


@pytest.mark.parametrize("answer", ["12 apples", "1,23,4", "3/4", "$", "1$2", "45%"])
def test_an_answer_that_is_no_number_is_refused(saved, answer):
    with pytest.raises(UserError, match=r"line 2.*Write it as a number"):
        read_problems(saved("a.csv", f'question,answer\nq,"{answer}"'), answers_suffice=True)


@pytest.mark.parametrize(
    ("answer", "point", "comma"), [("16.125", "16.125", 16125), ("16,125", 16125, "16.125")]
)
def test_the_decimal_mark_settles_thousands(saved, answer, point, comma):
    path = saved("a.csv", f"question;answer\nq;{answer}")
    with pytest.raises(UserError, match="--decimal-mark"):
        read_problems(path, answers_suffice=True)
    for mark, value in (("point", point), ("comma", comma)):
        assert read_problems(path, (), True, FileOptions(decimal_mark=mark))[0].accepted == value


def test_a_prompts_answer_in_words_is_no_solution(saved):
    assert read_negatives(saved("a.csv", "question,answer\nWhere?,Paris"))[0].accepted is None


@pytest.mark.parametrize(
    ("name", "header", "row", "read"),
    [
        ("a.txt", "", "Is 🙂 worth 12 + 30?\n", Questions),
        (
            "a.csv",
            HEADER,
            "addition,12,30,What is 12 plus 30?,42\n",
            lambda path: spread((example for _, example in placed_problems(path)), 10),
        ),
    ],
    ids=["questions", "problems"],
)
def test_memory_grows_as_the_file_does_and_no_faster(saved, name, header, row, read):
    peaks, sizes = [], []
    for size in (33_000, 66_000):
        path = saved(name, header + row * (size // len(row)))
        tracemalloc.start()
        read(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        sizes.append(path.stat().st_size)
    assert peaks[1] - peaks[0] < 4 * (sizes[1] - sizes[0])


def test_an_endless_stream_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(text_file, "MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(UserError, match=r"over 1 MiB\. Split it"):
        read_questions(Path("/dev/zero"))
