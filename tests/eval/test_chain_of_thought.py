from types import SimpleNamespace

import numpy as np

from eval import chain_of_thought
from tests.conftest import FIXTURES
from vsa_jax.hosts.files import find_model
from vsa_jax.hosts.training import judge_logits
from vsa_jax.tables.examples import Example


def test_the_first_token_is_judged_where_the_final_answer_is_due():
    prompter = find_model(str(FIXTURES / "model")).prompter
    favourite = prompter.answer("0.5").ids[0]

    def force(replies):
        """As a model would whose likeliest token is always that one."""
        targets = np.concatenate(replies)
        logits = np.tile(
            np.float32(np.arange(len(prompter.tokenizer)) == favourite), (len(targets), 1)
        )
        rows = np.arange(len(replies))
        owners = rows[:, None] == np.repeat(rows, [*map(len, replies)])
        return SimpleNamespace(judge=lambda edit: judge_logits(logits, targets, owners))

    def reply(prefill, requests, edit):
        return [SimpleNamespace(request=r, text="So.", ids=[0], stopped=True) for r in requests]

    host = SimpleNamespace(prefill=lambda prompts: SimpleNamespace(force=force))
    pipeline = SimpleNamespace(host=host, prompter=prompter, reply=reply)
    examples = [Example("How much?", accepted=answer) for answer in ("0.5", 7, 0)]
    outcomes = chain_of_thought.reason(pipeline, examples, 4)
    assert [outcome.first_token_right for outcome in outcomes] == [True, False, True]
