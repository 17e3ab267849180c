import numpy as np
import pytest

from eval import chain_of_thought
from tests.hosts.counting import counting_lm
from vsa_jax.tables.examples import Example


def test_the_first_token_is_judged_where_the_final_answer_is_due():
    pipeline = counting_lm()._pipeline
    vocabulary = np.arange(len(pipeline.host.table))
    logits = np.float32(vocabulary == pipeline.prompter.answer("0.5").ids[0])
    # A model whose likeliest token is always that one.
    pipeline.host.step = lambda feeds, edit: {
        row: np.tile(logits, (len(feed.tokens), 1)) for row, feed in feeds.items()
    }
    examples = [Example("How much?", accepted=answer) for answer in ("0.5", 7, 0)]
    outcomes = chain_of_thought.reason(pipeline, examples, 4)
    assert [outcome.first_token_right for outcome in outcomes] == [True, False, True]
    assert outcomes[1].loss == pytest.approx(np.log(len(vocabulary) - 1 + np.e))
