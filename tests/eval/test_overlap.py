from eval.overlap import shared_with_training
from eval.questions import BUILT_IN
from tests.reading import read_negatives
from vsa_jax.tables.problems import read_questions

# Their wording is an ordinary question's: the numbers or the system prompt make them near misses.
PLAINLY_WORDED = ("system_format", "malformed", "undefined")


def test_the_test_sets_share_no_template_with_training():
    misses = read_negatives(BUILT_IN["look_alikes"])
    questions = read_questions(BUILT_IN["everyday"])
    assert len(questions) >= 600
    questions += [miss.question for miss in misses if miss.family not in PLAINLY_WORDED]
    questions += read_questions(BUILT_IN["word_problems"])
    questions += read_questions(BUILT_IN["no_calculation"])
    trained = ["what is 15% of $240", "Calculate (4 + 5) * 3.", "Divide twelve by 1,000"]
    trained += ["A bakery sold 12 loaves at $3.10 each on Saturday. How much money did it take in?"]
    assert shared_with_training([*questions, *trained]) == trained
