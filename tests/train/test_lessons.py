"""The states that a pointing reader learns from: their disk space, and resuming."""

import shutil

import numpy as np
import pytest

from tests.conftest import OPEN
from tests.skills.test_own import few_lessons
from train.lesson_states import LessonStates
from vsa_jax import UserError
from vsa_jax.hosts.files import find_model
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_host

(LESSONS,) = few_lessons(1, 0, "train")
COURSE = [LESSONS[start : start + 30] for start in range(0, 300, 30)]


@pytest.fixture
def states(tmp_path):
    files = find_model(OPEN["model"])
    return LessonStates(
        open_host(files, ModelOptions(dtype="float32")), files.prompter, 1, tmp_path
    )


def test_threads_keep_the_order_and_a_second_pass_runs_no_model(states):
    seen = [*states.of_course(COURSE)]
    assert [own.lesson for own in seen] == LESSONS[:300]
    for lesson, window, _ in seen[::37]:
        prompt = states.prompter.prompt(lesson.messages)
        alone = states.host.prefill([prompt.ids], [1], 1).states(1, 0)
        alone = alone[prompt.turn_start : prompt.turns[-1].stop]
        unit = alone / np.sqrt(np.mean(alone**2, -1, keepdims=True))
        np.testing.assert_allclose(window, unit, atol=5e-3)
    again = LessonStates(None, states.prompter, 1, states.folder).of_course(COURSE)
    assert all(np.array_equal(a.states, b.states) for a, b in zip(seen, again, strict=True))


def test_too_little_disk_is_refused_and_finished_shards_count(states, monkeypatch):
    usage = shutil.disk_usage(states.folder)
    size = sum(own.states.nbytes for own in states.of_course(COURSE))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1.5 * size))
    states.require_space(COURSE)
    for shard in states.folder.iterdir():
        shard.unlink()
    with pytest.raises(UserError, match="lower --rounds"):
        states.require_space(COURSE)
