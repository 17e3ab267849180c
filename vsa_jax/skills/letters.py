"""Counting, picking, spelling and reversing the letters of a word or a short text."""

from typing import Annotated

import regex

from vsa_jax.skills.operands.words import (
    Letter,
    Word,
    graphemes,
    is_letter,
    parse_letter,
    parse_position,
    parse_position_from_end,
    unaccented,
)
from vsa_jax.skills.skill import Result, skill
from vsa_jax.symbolic.rules import Declined

UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


@skill("count of {letter} in {word}")
def count_letter(letter: Annotated[Letter, parse_letter], word: Word) -> Result:
    """Capitals and small letters count alike."""
    if letter.or_pair and letter.or_pair in word.lower():
        raise Declined(f"{letter.or_pair!r} may be one letter or two")
    wanted, seen = letter.text.lower(), [own.lower() for own in graphemes(word)]
    if any(own != wanted and unaccented(own) == wanted for own in seen):
        raise Declined(f"it is open whether {wanted!r} counts with an accent or a modifier")
    return _count(seen.count(wanted))


@skill("letters in {word}")
def count_letters(word: Word) -> Result:
    """Spaces and punctuation are no letters."""
    return _count(sum(map(is_letter, _letters_and_marks(word))))


@skill("characters in {word}")
def count_characters(word: Word) -> Result:
    return _count(len(graphemes(_one_line(word))))


@skill("characters other than spaces in {word}")
def count_characters_without_spaces(word: Word) -> Result:
    return _count(sum(not own.isspace() for own in graphemes(word)))


@skill("words in {word}")
def count_words(word: Word) -> Result:
    """A word stands between spaces, so one with a hyphen or an apostrophe counts once."""
    if regex.search(UNSPACED_SCRIPT + r"|\p{L}(?:[—\u2013/,;]|--|\.\.\.|…)\p{L}", word):
        raise Declined("the text has words that no space divides")
    pieces = [own for own in word.split() if not regex.fullmatch(r"[-\p{Pd}.,;:!?…\"«»]+", own)]
    if not all(regex.search(r"[\p{L}\p{N}]", own) for own in pieces):
        raise Declined("it is open whether a symbol counts as a word")
    return _count(len(pieces))


@skill("letter {x} of {word}")
def letter_at(x: Annotated[int, parse_position], word: Word) -> Result:
    return _pick(graphemes(word), x)


@skill("letter {x} from the end of {word}")
def letter_from_end(x: Annotated[int, parse_position_from_end], word: Word) -> Result:
    return _pick(graphemes(word)[::-1], x)


@skill("first letter of {word}")
def first_letter(word: Word) -> Result:
    return _pick(graphemes(word), 1)


@skill("last letter of {word}")
def last_letter(word: Word) -> Result:
    return _pick(graphemes(word)[::-1], 1)


@skill("{word} spelt out")
def spell(word: Word) -> Result:
    parts = [graphemes(own) for own in word.split()]
    if not all(is_letter(own) for part in parts for own in part):
        raise Declined(f"{word!r} holds more than letters")
    return Result(" ".join("-".join(part) for part in parts))


@skill("{word} reversed")
def reverse_text(word: Word) -> Result:
    if regex.search(r"\w, \w+, \w", word):
        raise Declined("a list may be reversed by its items or by its letters")
    return Result("".join(reversed(graphemes(_one_line(word)))))


@skill("the words of {word} reversed")
def reverse_words(word: Word) -> Result:
    words = _one_line(word).split()
    if len(words) < 2 or not all(regex.fullmatch(r"\w+(?:['\u2019-]\w+)*", own) for own in words):
        raise Declined("only two or more words with no punctuation are reversed")
    return Result(" ".join(reversed(words)))


def _count(number: int) -> Result:
    return Result(str(number), number)


def _one_line(word: str) -> str:
    if "\n" in word:
        raise Declined("it is open whether a line break is a character")
    return word


def _letters_and_marks(word: str) -> list[str]:
    seen = graphemes(word)
    if not all(regex.match(r"[\p{L}\p{P}\s]", own) for own in seen):
        raise Declined("it is open whether a digit or a symbol counts as a letter")
    return seen


def _pick(seen: list[str], position: int) -> Result:
    if not 1 <= position <= len(seen):
        raise Declined(f"the word has no letter {position}")
    passed = seen[:position]
    if any(regex.match(r"[\p{P}\s]", own) for own in passed):
        raise Declined("it is open whether spaces and punctuation count")
    if any(map(is_letter, seen)) and any(own.isdigit() for own in passed):
        raise Declined("it is open whether a digit counts as a letter")
    return Result(passed[-1])
