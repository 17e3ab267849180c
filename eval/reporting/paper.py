"""The figures that the paper reports for Llama-3.1-8B, and the ratios of its abstract."""

from collections.abc import Collection, Mapping
from statistics import fmean
from typing import NamedTuple

from eval.figures import Figures

MODEL = "Llama-3.1-8B"
HELD_OUT = ("addition", "division")
# Score and loss of: ns, standard, cot and lora (Table 1), and RMS-norm mixing (Table 4).
_ROWS = {
    "modulo": (98.7, 0.093, 53.5, 2.904, 69.7, 4.424, 51.5, 3.838, 97.4, 0.277),
    "multiplication": (95.6, 0.314, 1.1, 9.279, 25.3, 11.755, 4.5, 6.279, 95.1, 0.399),
    "gcd": (94.2, 0.205, 62.6, 1.31, 93.2, 0.874, 74.5, 1.235, 88.4, 0.459),
    "lcm": (87.3, 1.051, 2.5, 7.359, 10.8, 14.778, 2.0, 5.941, 81.0, 1.441),
    "square_mod": (58.9, 2.818, 7.0, 5.054, 32.7, 9.934, 5.5, 5.600, 56.1, 3.189),
    "bitwise_and": (91.2, 0.755, 2.7, 7.152, 5.5, 11.556, 9.0, 4.670, 92.3, 0.809),
    "bitwise_xor": (99.4, 0.094, 6.7, 10.606, 1.1, 16.606, 8.0, 6.116, 97.8, 0.270),
    "bitwise_or": (97.6, 0.093, 4.4, 9.527, 7.8, 12.423, 10.5, 5.046, 88.4, 0.422),
    "addition": (98.2, 0.206, 100.0, 0.000, 78.8, 2.218, 46.5, 6.299, 98.6, 0.140),
    "division": (97.4, 0.066, 95.2, 0.148, 94.3, 0.709, 72.0, 1.797, 96.1, 0.210),
}
METHODS: dict[str, dict[str, Figures]] = {
    method: {
        rule: {"score": row[2 * n], "lenient_score": row[2 * n], "loss": row[2 * n + 1]}
        for rule, row in _ROWS.items()
    }
    for n, method in enumerate(("ns", "standard", "cot", "lora", "ns:rms"))
}
TRAINED = tuple(rule for rule in _ROWS if rule not in HELD_OUT)


class Ratios(NamedTuple):
    loss_reduction: float | None
    """The mean over rules of 1 - ours / theirs, in percent."""
    score_ratio: float | None
    """The mean over rules of ours / theirs, which is how the paper's come out."""
    rules_in_ratio: int
    """Those on which the baseline scored above zero."""
    ratio_of_means: float | None


def ratios(
    block: Mapping[str, Figures], baseline: Mapping[str, Figures], rules: Collection[str]
) -> Ratios:
    pairs = [(block[rule], baseline[rule]) for rule in rules if rule in block and rule in baseline]
    losses = [
        100 * (1 - ours["loss"] / theirs["loss"])
        for ours, theirs in pairs
        if theirs["loss"] and ours["loss"] is not None
    ]
    scores = [(ours["score"], theirs["lenient_score"]) for ours, theirs in pairs]
    each = [ours / theirs for ours, theirs in scores if theirs]
    return Ratios(
        fmean(losses) if losses else None,
        fmean(each) if each else None,
        len(each),
        sum(ours for ours, _ in scores) / sum(theirs for _, theirs in scores) if each else None,
    )
