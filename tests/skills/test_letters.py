from random import Random

import pytest

from vsa_jax.skills import family
from vsa_jax.symbolic.rules import Declined

# Each is one character to a person, whatever its code points.
SEEN = [*"abcxyzQ", "ñ", "ü", "ж", "👍🏽", "🇯🇵", "👨‍👩‍👧", "q\u0301"]


def answer(name, **operands):
    return family("letters")[name].solve({key: [text] for key, text in operands.items()}).text


def test_a_text_is_read_as_the_characters_that_it_was_made_of():
    rng = Random(0)
    for _ in range(200):
        seen = rng.choices(SEEN, k=rng.randint(1, 30))
        word, at, letter = "".join(seen), rng.randrange(len(seen)), rng.choice("abñж")
        assert answer("count_characters", word=word) == str(len(seen))
        assert answer("count_letter", word=word, letter=letter.upper()) == str(seen.count(letter))
        assert answer("reverse_text", word=word) == "".join(seen[::-1])
        assert answer("letter_at", word=word, x=str(at + 1)) == seen[at]
        assert answer("letter_from_end", word=word, x=str(at + 1)) == seen[-at - 1]


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        *[
            ("count_letter", {"word": "assassinates", "letter": letter}, "5")
            for letter in ("s", "S", "s's", "Ss", '"s"s', "s\u2019s")
        ],
        ("count_letter", {"word": "strawberry", "letter": "rs"}, "3"),
        ("count_letter", {"word": "re\u0301sume\u0301", "letter": "é"}, "2"),
        ("count_letters", {"word": "mother-in-law's cafe\u0301"}, "16"),
        ("count_characters", {"word": "Hello, world!"}, "13"),
        ("count_characters_without_spaces", {"word": "Hello, world!"}, "12"),
        ("count_words", {"word": "It's a well-known fact - 12 of them."}, "7"),
        ("letter_at", {"word": "kangaroo", "x": "Third"}, "n"),
        ("letter_at", {"word": "abcdefghijklmnopqrstuvwxyz", "x": "twenty-first"}, "u"),
        ("letter_from_end", {"word": "planet", "x": "second to last"}, "e"),
        ("letter_from_end", {"word": "planet", "x": "penultimate"}, "e"),
        ("first_letter", {"word": "Émile"}, "É"),
        ("last_letter", {"word": "cafe\u0301"}, "é"),
        ("spell", {"word": "ice cream"}, "i-c-e c-r-e-a-m"),
        ("reverse_words", {"word": "we don't stop"}, "stop don't we"),
    ],
)
def test_answers(name, operands, expected):
    assert answer(name, **operands) == expected


@pytest.mark.parametrize(
    ("name", "operands"),
    [
        ("count_letter", {"word": "résumé", "letter": "e"}),
        ("count_letter", {"word": "assess", "letter": "ss"}),
        ("count_letter", {"word": "banana", "letter": "an"}),
        ("count_letters", {"word": "R2D2"}),
        ("count_characters", {"word": "a" * 2001}),
        ("count_words", {"word": "wait—what"}),
        ("count_words", {"word": "salt & pepper"}),
        ("count_words", {"word": "今日は晴れ"}),
        ("letter_at", {"word": "cat", "x": "4th"}),
        ("letter_at", {"word": "cat", "x": "0"}),
        ("letter_at", {"word": "New York", "x": "5"}),
        ("spell", {"word": "42"}),
        ("reverse_text", {"word": "10, 20, 30"}),
        ("reverse_words", {"word": "Stop, thief!"}),
    ],
)
def test_what_has_two_readings_or_none_is_declined(name, operands):
    with pytest.raises(Declined):
        answer(name, **operands)
