"""The tables of questions that get a bare answer."""

from collections import Counter
from collections.abc import Iterator

from eval.documented.cells import Rows, Tables, in_words, link, load, share
from eval.figures import Figures

LEFT_ALONE = ("look_alikes", "prose", "roman_look_alikes")
TO_ANSWER = ("skills", "everyday")
VARIANTS = {
    "strict": "threshold 0.9",
    "apps": "apps' prompts",
    "q8": "Q8_0",
    "q4": "Q4_K_M",
    **{name: f"`pretrained-{name}`" for name in ("smollm3", "1.7b")},
    "gpt2": "`gpt2-block`",
}


def _count(figures: Figures, method: str, verdict: str) -> tuple[int, int]:
    """Of the questions that this method was asked."""
    return figures[method].get(verdict, 0), sum(figures[method].values())


def _answer_sets(name: str) -> Iterator[tuple[str, str, Figures]]:
    """Each set's key, title and counts."""
    return ((key, in_words(key), own) for key, own in load(name)["sets"].items())


def _verdicts(key: str, own: Figures, method: str) -> tuple[str, str]:
    right, wrong = (share(*_count(own, method, verdict)) for verdict in ("right", "wrong"))
    return "" if key in LEFT_ALONE else right, wrong


def how_often_wrong() -> Rows:
    yield "whole questions", "right", "computed wrongly"
    for key, title, own in _answer_sets("answers"):
        if key not in ("wording", "prose"):
            right, wrong = (_count(own, "audited", verdict) for verdict in ("right", "wrong"))
            percent = f"{right[0] / right[1]:.0%}" if key not in ("traps", *LEFT_ALONE) else ""
            yield title, percent, "{} of {}".format(*wrong)


def answers() -> Rows:
    yield link("answers", "set"), "n", "right", "wrong", "right, no audit", "wrong, no audit"
    for key, title, own in _answer_sets("answers"):
        yield title, own["n"], *_verdicts(key, own, "audited"), *_verdicts(key, own, "bare")
        if new := [kind for name, kind in own["kinds"].items() if name.startswith("held_out")]:
            both = {m: sum((Counter(k[m]) for k in new), Counter()) for m in ("audited", "bare")}
            cells = (cell for method in both for cell in _verdicts(key, both, method))
            yield "… of kinds left out of training", both["bare"].total(), *cells


def skills() -> Rows:
    yield "kind", "right", "wrong", "model alone, right"
    for kind, own in load("answers")["sets"]["skills"]["kinds"].items():
        ours, alone = ("{}/{}".format(*_count(own, m, "right")) for m in ("audited", "alone"))
        yield in_words(kind), ours, _count(own, "audited", "wrong")[0], alone


def variants() -> Rows:
    def cell(key: str, sets: Figures) -> str:
        if key not in sets:
            return ""
        (right, count), (wrong, _) = (_count(sets[key], "audited", v) for v in ("right", "wrong"))
        return f"{right / count:.1%} ({wrong})" if key in TO_ANSWER else f"({wrong})"

    keys = (*TO_ANSWER, "traps", "look_alikes")
    yield "right (number wrong)", *map(in_words, keys)
    for name, label in VARIANTS.items():
        sets = load(file := f"answers_{name}")["sets"]
        yield link(file, label), *(cell(key, sets) for key in keys)


def own_skill() -> Rows:
    yield link("answers_roman", "set"), "n", "right", "wrong"
    for key, title, own in _answer_sets("answers_roman"):
        yield title, own["n"], *_verdicts(key, own, "audited")


def begun_replies() -> Rows:
    kinds = load("answers_begun")["sets"]["begun_replies"]["kinds"]
    due = sum((Counter(own["audited"]) for kind, own in kinds.items() if kind != "none"), Counter())
    yield link("answers_begun", "a result is"), "n", "right", "wrong"
    yield "due", due.total(), share(due["right"], due.total()), due["wrong"]
    yield "not due", kinds["none"]["n"], "", _count(kinds["none"], "audited", "wrong")[0]


def layers() -> Rows:
    yield "reading", "set", "right", "wrong", "right, no audit", "wrong, no audit"
    for name, label in {"answers_layer0": "embeddings", "answers_layer9": "layer 9"}.items():
        for key, title, own in _answer_sets(name):
            both = (*_verdicts(key, own, "audited"), *_verdicts(key, own, "bare"))
            yield link(name, label), title, *both


TABLES: Tables = {
    "wrong": how_often_wrong,
    "answers": answers,
    "skills": skills,
    "variants": variants,
    "own": own_skill,
    "begun": begun_replies,
    "layers": layers,
}
