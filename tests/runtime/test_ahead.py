"""Work that is done ahead of its use."""

from itertools import count, islice

import pytest

from vsa_jax.runtime.ahead import map_ahead


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("size", [0, 2, 50])
def test_it_gives_what_map_gives(threads, size):
    assert [*map_ahead(str, range(size), threads)] == [*map(str, range(size))]


def test_it_takes_only_a_few_items_ahead():
    items = count()
    assert [*islice(map_ahead(abs, items), 5)] == [0, 1, 2, 3, 4]
    assert next(items) < 10


def test_an_error_comes_in_its_turn():
    results = map_ahead(int, ["1", "x", "3"], 2)
    assert next(results) == 1
    with pytest.raises(ValueError, match="'x'"):
        next(results)
