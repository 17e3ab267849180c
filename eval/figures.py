"""From outcomes to the figures in results.json."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import fmean, median
from typing import Any, TypeVar

from eval.outcome import Outcome
from eval.scoring import extract_answer, is_close, is_exact, percent, wilson_interval
from vsa_jax.recipes.wording.turns import TRAINED
from vsa_jax.symbolic.rules import BUILT_IN_RULES

Key = TypeVar("Key", str, int)
Figures = dict[str, Any]

CURVE_THRESHOLDS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


def quoted(method: str) -> tuple[str, str]:
    """The score that a method is quoted by, and its interval. Baselines get the lenient one."""
    if method.startswith(("ns", "oracle")):
        return "score", "score_interval"
    return "lenient_score", "lenient_interval"


def mean_of(values: Sequence[Any], weights: Sequence[int] | None = None) -> float | None:
    """A method that steers, or a host that takes no edit, has no loss."""
    return None if None in values else fmean(values, weights)


def _groups(outcomes: Sequence[Outcome], key: Callable[[Outcome], Key]) -> dict[Key, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return dict(sorted(groups.items()))


def _right(outcome: Outcome) -> bool:
    return is_exact(outcome.reply or "", outcome.example.solution)


def _length(outcome: Outcome) -> int:
    problem = outcome.example.problem
    assert problem is not None
    return len(str(max(abs(problem.x), abs(problem.y))))


def scores(outcomes: Sequence[Outcome]) -> Figures:
    exact = [_right(outcome) for outcome in outcomes]
    extracted = [extract_answer(outcome.reply or "") for outcome in outcomes]
    lenient = [
        is_close(answer, o.example.solution) for answer, o in zip(extracted, outcomes, strict=True)
    ]
    return {
        "n": len(outcomes),
        "score": percent(exact),
        "score_interval": wilson_interval(exact),
        "lenient_score": percent(lenient),
        "lenient_interval": wilson_interval(lenient),
        "first_token_score": percent([outcome.first_token_right for outcome in outcomes]),
        "loss": mean_of([outcome.loss for outcome in outcomes]),
        "fired": percent([outcome.fired for outcome in outcomes]),
        "cut_off": sum(outcome.cut_off for outcome in outcomes),
        "no_answer": extracted.count(None),
        "tokens": fmean(outcome.tokens for outcome in outcomes),
    }


def cost(outcomes: Sequence[Outcome]) -> Figures:
    """For each answer. The median time leaves out the batches that had to compile."""
    return {
        "tokens": fmean(outcome.tokens for outcome in outcomes),
        "seconds": median(outcome.seconds for outcome in outcomes),
    }


def by_rule(outcomes: Sequence[Outcome]) -> dict[str, Figures]:
    groups = _groups(outcomes, lambda outcome: outcome.example.rule)
    return {rule: scores(groups[rule]) for rule in (*BUILT_IN_RULES, *groups) if rule in groups}


def summary(outcomes: Sequence[Outcome], trained_rules: Collection[str]) -> Figures:
    """Means over the trained rules, and scores by wording and by the longer operand's digits.

    Lengths leave the held-out families out, so that each figure varies one thing.
    """
    plain = [o for o in outcomes if o.example.problem and o.example.family in ("", TRAINED)]
    lengths = _groups(plain, _length)
    trained = [figures for rule, figures in by_rule(outcomes).items() if rule in trained_rules]
    means = ("score", "lenient_score", "first_token_score", "loss", "fired") if trained else ()
    families = _groups(outcomes, lambda outcome: outcome.example.family)
    return {
        "trained_mean": {name: mean_of([figures[name] for figures in trained]) for name in means},
        "overall": scores(outcomes),
        "by_length": {length: scores(group) for length, group in lengths.items()},
        "by_family": {family: scores(group) for family, group in families.items() if family},
    }


def _fires(outcomes: Sequence[Outcome]) -> Figures:
    wrong = [outcome.fired and not _right(outcome) for outcome in outcomes]
    return {
        "n": len(outcomes),
        "fired": sum(outcome.fired for outcome in outcomes),
        "wrong": sum(wrong),
        "wrong_interval": wilson_interval(wrong),
    }


def _would_be_right(outcomes: Sequence[Outcome], threshold: float) -> list[bool]:
    """For each turn that would fire at this threshold, whether its solution is right."""
    return [
        is_exact(outcome.candidate, outcome.example.solution)
        for outcome in outcomes
        if outcome.candidate and (outcome.trace.confidence or 0) > threshold
    ]


def gate(problems: Sequence[Outcome], negatives: Mapping[str, Sequence[Outcome]]) -> Figures:
    """`wrong` counts the turns on which the gate opened and the reply was not right."""
    curve = []
    for threshold in CURVE_THRESHOLDS:
        verdicts = _would_be_right(problems, threshold)
        curve.append(
            {
                "threshold": threshold,
                "coverage": 100 * len(verdicts) / len(problems),
                "error": percent([not right for right in verdicts]),
                "wrong_on_negatives": {
                    name: 100 * _would_be_right(group, threshold).count(False) / len(group)
                    for name, group in negatives.items()
                },
            }
        )
    sets = {}
    for name, group in negatives.items():
        kinds = _groups(group, lambda outcome: outcome.example.family)
        sets[name] = _fires(group) | {"by_kind": {k: _fires(kind) for k, kind in kinds.items()}}
    return {"problems": _fires(problems), "negatives": sets, "curve": curve}
