"""Passages whose states wait on disk."""

from tempfile import TemporaryFile

import numpy as np

from vsa_jax.recipes.pointing.passages import Labels, Passage
from vsa_jax.recipes.pointing.shelf import Shelf


def test_passages_come_back_as_they_were_in_any_order():
    rng = np.random.default_rng(0)
    passages = [
        Passage(rng.normal(size=(n, 5)).astype(np.float16), Labels(n % 3, [True], np.arange(n)))
        for n in rng.integers(1, 200, 40)
    ]
    with TemporaryFile() as file:
        shelf = Shelf(file, iter(passages))
        for row in rng.permutation(len(passages)):
            np.testing.assert_array_equal(shelf.states(row), passages[row].states)
            assert shelf.labels[row] is passages[row].labels
