"""Passages whose states wait on disk."""

from tempfile import TemporaryFile

import numpy as np

from vsa_jax.recipes.pointing.fit import Labels, Passage
from vsa_jax.recipes.pointing.shelf import Shelf


def test_passages_come_back_as_they_were_in_any_order():
    rng = np.random.default_rng(0)
    passages = [
        Passage(rng.normal(size=(n, 5)).astype(np.float16), Labels(n % 3, [True], np.arange(n)))
        for n in rng.integers(1, 200, 40)
    ]
    with TemporaryFile() as file:
        shelf = Shelf(file, iter(passages))
        assert [len(passage.states) for passage in shelf] == [len(p.states) for p in passages]
        for row in rng.permutation(len(shelf)):
            np.testing.assert_array_equal(shelf[row].states, passages[row].states)
            assert shelf[row].labels is passages[row].labels
