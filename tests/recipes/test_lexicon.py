"""Which words and marks a pointing reader's audit lets pass."""

from vsa_jax.block.copying import Place
from vsa_jax.block.operand_audit import Around, Lexicon
from vsa_jax.recipes.pointing.lessons import Lesson, Part
from vsa_jax.recipes.pointing.lexicon import learn_lexicon
from vsa_jax.recipes.pointing.phrasing import Phrased
from vsa_jax.text.messages import Message

FIRST = [Place("x", 0, 1)]


def test_a_reader_that_goes_on_keeps_the_marks_of_its_start_but_not_the_words():
    lessons = [Lesson.of_question(Phrased("3 doubled", tuple(FIRST)), ["add"])]
    start = Lexicon({"=": ["add"], "halved": ["add"]}, {})

    def passed(lexicon):
        texts = ("3 doubled", "3 =", "3 halved")
        return [text for text in texts if not lexicon.unread(Around.of(text, FIRST), "add")]

    assert passed(learn_lexicon(lessons)) == ["3 doubled"]
    assert passed(learn_lexicon(lessons, start=start)) == ["3 doubled", "3 ="]


def test_it_also_keeps_the_words_that_its_start_saw_in_expressions():
    lexicon = learn_lexicon([], start=Lexicon({"apiece": ["expression", "add"]}, {}))
    around = Around.of_numbers("15 at $2 apiece")
    assert lexicon.unread(around, "expression") is None
    assert "apiece" in lexicon.unread(around, "add")


def test_a_statement_inside_a_reply_vouches_for_its_own_words_but_not_for_those_before_it():
    reply = "It was halved:\n3 doubled is"
    part = Part("reply", 0, len(reply), frozenset(["add"]), (Place("x", 15, 16),))
    lexicon = learn_lexicon([Lesson((Message("assistant", reply),), (part,))])
    assert lexicon.unread(Around.of("3 doubled", FIRST), "add") is None
    assert "halved" in lexicon.unread(Around.of("3 halved", FIRST), "add")
