"""A user's skills: their declaration, and their training on a tiny block."""

import shutil
from datetime import date
from fractions import Fraction
from random import Random

import pytest

from tests.conftest import FIXTURES, OPEN, ROOT
from train import skills as training
from vsa_jax import NeurosymbolicLM, UserError, skill
from vsa_jax.cli import export
from vsa_jax.recipes.pointing.lessons import Lesson
from vsa_jax.recipes.pointing.own_near_misses import OwnNearMisses
from vsa_jax.recipes.pointing.own_wording import OwnWording
from vsa_jax.recipes.pointing.phrasing import marked, without_marks
from vsa_jax.skills.own import load_skills
from vsa_jax.symbolic.rules import Declined

ROMAN = ROOT / "docs/examples/roman.py"
TWICE = """
from vsa_jax import skill

@skill(phrasings=["@ {number} @"], examples={"number": range(100, 1000)})
def twice(number: int) -> str:
    return f"{number} and {number}"
"""


def test_each_type_is_parsed_and_each_result_written():
    @skill(phrasings=["{n} {share} {day} {word} {items}"])
    def echo(n: int, share: Fraction, day: date, word: str, items: list[int]) -> list:
        return [n + 1, share * 2, day.year, word.upper(), sum(items), n > 0]

    copied = {"n": "1,200", "share": "3/8", "day": "3 May 2021", "word": "a", "items": "1, 2 and 4"}
    result = echo.solve({name: [text] for name, text in copied.items()})
    assert result.text == "1201, 0.75, 2021, A, 7, Yes"


def test_a_list_that_holds_a_rounded_number_is_marked_as_rounded():
    @skill(phrasings=["{n}"])
    def shares(n: int) -> list:
        return [" a", Fraction(1, n)]

    assert shares.solve({"n": ["3"]})[:3] == ("a, 0.333333", None, True)
    assert shares.solve({"n": ["4"]})[:3] == ("a, 0.25", None, False)


@pytest.mark.parametrize(("text", "reason"), [("2.5", "whole"), ("0", "raised"), ("1", "float")])
def test_a_bad_operand_or_a_faulty_function_declines(text, reason):
    @skill(phrasings=["{n}"])
    def inverse(n: int) -> float:
        return 1 / n

    with pytest.raises(Declined, match=reason):
        inverse.solve({"n": [text]})


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ('(phrasings=["{n}"])\ndef f(n): ...', "needs a type"),
        ('(phrasings=["{m}"])\ndef f(n: int): ...', "must hold {n} once"),
        ('(phrasings="{n}")\ndef f(n: int): ...', "lists of strings"),
        ('(phrasings=["{n}"])\ndef median(n: int): ...', "no built-in skill"),
        ('(phrasings=["{n}"], examples={"m": [1]})\ndef f(n: int): ...', "examples"),
        ('(phrasings=["{n}"], examples={"n": [1.5]})\ndef f(n: int): ...', "must be exact"),
    ],
)
def test_a_bad_declaration_is_named_with_its_line(declaration, message, tmp_path):
    with pytest.raises(UserError, match=f"line 2: .*{message}"):
        load_skills(f"from vsa_jax import skill\n@skill{declaration}".encode(), tmp_path / "a.py")


def test_the_docs_example():
    to_roman = load_skills(ROMAN.read_bytes(), ROMAN)["to_roman"]
    assert [to_roman(n) for n in (4, 1994, 3888, 0)] == ["IV", "MCMXCIV", "MMMDCCCLXXXVIII", None]


def few_lessons(rounds, seed, split, replies=1):
    """The tiny model knows no English, so it is asked in marks."""
    rng = Random(split)

    def lesson():
        x, y = marked("x", str(rng.randrange(100, 999))), marked("y", str(rng.randrange(100, 999)))
        text, name = rng.choice([(f"{x} > {y}", "larger"), (f"{x} < {y}", "smaller")])
        if rng.random() < 0.3:
            return Lesson.of_question(without_marks(f"{x} {y} #")._replace(places=()), ["none"])
        return Lesson.of_question(without_marks(text), [name])

    yield [lesson() for _ in range(900 if split == "train" else 20)]


@pytest.mark.port
@pytest.mark.usefixtures("_optimised")
def test_skills_are_trained_added_and_exported(tmp_path, monkeypatch):
    for module in ("train.skills", "vsa_jax.recipes.pointing.course"):
        monkeypatch.setattr(f"{module}.built_in_course", few_lessons)
    monkeypatch.setattr("vsa_jax.recipes.pointing.own_topic.DRAWS_A_SKILL", 400)
    monkeypatch.setattr("vsa_jax.recipes.pointing.questions.Questions._dressed", lambda _, t: t)
    monkeypatch.setattr(OwnWording, "question", OwnWording.phrasing)
    monkeypatch.setattr(OwnNearMisses, "draw", lambda _: "@ #")
    monkeypatch.setattr("vsa_jax.recipes.pointing.questions.CHANGED_SHARE", 0)
    monkeypatch.setattr("vsa_jax.recipes.pointing.questions.CONTEXT_SHARE", 0)
    run, own = shutil.copytree(FIXTURES / "format_3", tmp_path / "run"), tmp_path / "own.py"
    own.write_text(TWICE)
    settings = {"run": str(run), "members": 1, "epochs": 12, **OPEN}
    with pytest.raises(UserError, match="no skills to add to"):
        training.train(training.Options(skills=own, **settings))
    training.train(training.Options(**settings))
    with pytest.raises(UserError, match="another epochs"):
        training.train(training.Options(**settings | {"epochs": 1}))
    # One more epoch could not learn these from nothing.
    second = {"start_from": str(run), "out": (tuned := tmp_path / "tuned"), "epochs": 1}
    training.train(training.Options(**settings | second))
    assert NeurosymbolicLM.load(tuned, **OPEN).read("482 > 731").answer == "731"
    # The first reader's copy gave way, but a trained one does not.
    with pytest.raises(UserError, match="another seed"):
        training.train(training.Options(seed=1, **settings | second))
    with pytest.raises(UserError, match="another model"):
        training.train(training.Options(start_from="pretrained", overwrite=True, **settings))
    training.train(training.Options(skills=own, **settings))

    export.export(export.Options(tmp_path / "export", str(run)))
    assert "`pointers/own/skills.py`" in (tmp_path / "export/README.md").read_text()
    with pytest.raises(UserError, match="--trust-rules"):
        NeurosymbolicLM.load(tmp_path / "export", **OPEN | {"trust_rules": False})
    lm = NeurosymbolicLM.load(tmp_path / "export", **OPEN)
    replies = lm.generate(["482 > 731", "482 < 731", "@ 365 @"], max_new_tokens=8)
    assert [reply.text for reply in replies] == ["731", "482", "365 and 365"]
    assert not lm.read("482 731 #").fired
