"""The report's figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eval.figures import Figures, quoted

Layers = Mapping[str, Mapping[str, float]]
NAMES = {
    "standard": "unaided",
    "cot": "chain of thought",
    "lora": "LoRA, bottleneck",
    "lora:attention": "LoRA, attention",
    "ns": "block",
    "oracle": "block, true operands",
}


def _panels(count: int = 1, height: float = 3.2) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8, height), dpi=130, layout="constrained")
    panels = [figure.add_subplot(1, count, n + 1) for n in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _plain(text: str) -> str:
    """A dollar sign would start matplotlib's maths."""
    return text.replace("$", r"\$")


def comparison(bars: Sequence[tuple[str, str, Figures]], title: str) -> Figure:
    """Each bar is a label, its method, and its scores with their intervals."""
    figure, (axes,) = _panels(height=1.0 + 0.36 * len(bars))
    for n, (_, method, figures) in enumerate(bars):
        kind, interval = quoted(method)
        score, (low, high) = figures[kind], figures[interval]
        spread = [[max(0, score - low)], [max(0, high - score)]]
        axes.barh(n, score, xerr=spread, color="C0" if kind == "score" else "0.65", height=0.65)
        axes.text(high + 1, n, f"{score:.1f}", va="center")
    axes.set_yticks(range(len(bars)), [_plain(label) for label, _, _ in bars])
    axes.set(
        xlim=(0, 109), xlabel="% right on the trained rules (95% interval)", title=_plain(title)
    )
    axes.invert_yaxis()
    return figure


def _by_layer(axes: Axes, layers: Layers, key: str, label: str, colour: str) -> None:
    axes.plot(
        [*map(int, layers)], [row[key] for row in layers.values()], ".-", c=colour, label=label
    )
    axes.set_xlabel("layer")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def rmse_by_layer(layers: Layers, read_layer: int) -> Figure:
    figure, panels = _panels(2)
    for axes, part, colour in zip(panels, ("encoder", "decoder"), ("C0", "C3"), strict=True):
        _by_layer(axes, layers, f"{part}_rmse", part, colour)
        axes.axvline(read_layer, color="0.6", linestyle=":", label="read layer")
        axes.set(ylabel="validation RMSE", ylim=(0, None))
        axes.legend(frameon=False)
    return figure


def digit_error_by_layer(layers: Layers, read_layer: int) -> Figure:
    figure, (axes,) = _panels()
    for n, place in enumerate(("ones", "tens", "hundreds")):
        _by_layer(axes, layers, f"{place}_error", place, f"C{n}")
    axes.axvline(read_layer, color="0.6", linestyle=":", label="read layer")
    axes.set(ylabel="% of digits misread", ylim=(0, None))
    axes.legend(frameon=False)
    return figure


def histograms(groups: Mapping[str, Sequence[float]], threshold: float) -> Figure:
    figure, (axes,) = _panels()
    values = [value for group in groups.values() for value in group]
    bins = np.linspace(min(0, *values), max(1.01, *values), 51).tolist()
    for name, group in groups.items():
        weights = np.full(len(group), 100 / len(group))
        axes.hist(group, bins, weights=weights, alpha=0.6, label=_plain(f"{name} ({len(group):,})"))
    axes.axvline(threshold, color="black", linestyle="--", label=f"threshold {threshold:g}")
    axes.set(xlabel="the similarity that the gate compares", ylabel="% of the group")
    figure.legend(frameon=False, loc="outside upper center", ncols=2)
    return figure


def curves(records: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Loss and score on validation, against the examples seen."""
    figure, (losses, scores) = _panels(2, height=3.6)
    for n, (name, record) in enumerate(records.items()):
        curve, how = record["curve"], record["settings"]
        seen = [point["step"] * how["batch_size"] * how.get("accumulate", 1) for point in curve]
        style: dict[str, Any] = {"color": f"C{n}", "linestyle": "--" if "lora" in name else "-"}
        loss = [point["validation_loss"] for point in curve]
        losses.plot(seen, loss, marker=".", label=name, **style)
        if "validation_score" in curve[0]:  # format version 1 kept the loss alone
            scores.plot(seen, [point["validation_score"] for point in curve], marker=".", **style)
    losses.set(xlabel="examples", ylabel="validation loss", yscale="log")
    scores.set(xlabel="examples", ylabel="% right on validation", ylim=(-3, 103))
    figure.legend(frameon=False, loc="outside upper center", ncols=4)
    return figure
