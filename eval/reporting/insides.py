"""The sections on what the block reads, how it trains, and where it goes wrong."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from eval.reporting import charts
from eval.reporting.evidence import Evidence
from eval.reporting.section import Section, Table, number
from eval.scoring import is_exact
from vsa_jax.symbolic.rules import call_text

Reply = dict[str, Any]
SAMPLES = 6
ERROR_KINDS = {
    "misread": "the gate opened on the wrong rule or operands",
    "gate shut": "the model alone was wrong",
    "miswritten": "the solution was right, and the reply was not",
}


def _needs_replies(evidence: Evidence) -> list[str]:
    return [evidence.run.benchmark_command("ns")]


def _rule(reply: Reply) -> str | None:
    return reply["problem"] and reply["problem"]["rule"]


def _problems(evidence: Evidence, trained: bool) -> list[Reply]:
    """A question with no label counts as one that the block should answer."""
    rules = (None, *evidence.trained_rules)
    return [
        r for r in evidence.replies if r["set"] == "problems" and (_rule(r) in rules) == trained
    ]


def layer_figures(evidence: Evidence) -> list[Section]:
    rmse = Section(
        "figure-2",
        "Figure 2: RMSE by layer",
        "The decoder's error is in the states' own units, which grow with depth. "
        "The paper finds the encoder's lowest at layer 17.",
    )
    digits = Section(
        "figure-3",
        "Figure 3: digit error by layer",
        "On validation, over both operands. The paper finds all three under 2% at layer 17.",
    )
    if evidence.run.settings.token_layers:
        for section in (rmse, digits):
            section.text = "This figure is of the `paper` recipe's linear encoder."
            section.missing = ["python -m extract.dump", "python -m train.encoder"]
    elif evidence.read_layer is None:
        rmse.missing = digits.missing = [evidence.run.command("train.encoder")]
    else:
        rmse.figure = charts.rmse_by_layer(evidence.layers, evidence.read_layer)
        digits.figure = charts.digit_error_by_layer(evidence.layers, evidence.read_layer)
    return [rmse, digits]


def similarities(evidence: Evidence) -> Section:
    section = Section(
        "tables-2-3",
        "Tables 2 and 3: similarity to each rule",
        "The first question of a trained rule, and of one that was not trained. In the paper, "
        "modulo scores 1.03 on a modulo question, and 0.57 on an integer division.",
    )
    untrained = _problems(evidence, False) or [
        r for r in evidence.replies if r["set"] != "problems"
    ]
    asked = [
        next((reply for reply in group if _rule(reply) == preferred), group[0])
        for group, preferred in ((_problems(evidence, True), "modulo"), (untrained, "division"))
        if group
    ]
    found = [reply["trace"]["similarities"] for reply in asked]
    rows = [
        [rule, *(number(each.get(rule), 3) for each in found)] for rule in evidence.trained_rules
    ]
    if asked:
        section.tables = [Table(["rule", *(reply["question"] for reply in asked)], rows)]
    if len(asked) < 2:
        section.missing = _needs_replies(evidence)
    return section


def _declined_by_rule(groups: Iterable[list[Reply]], threshold: float) -> str:
    shut = (reply["trace"] for group in groups for reply in group if not reply["fired"])
    count = sum((trace["confidence"] or 0) > threshold for trace in shut)
    note = f" It stayed shut on {count:,} of those only because the rule refused the operands read."
    return note if count else ""


def gate_histograms(evidence: Evidence) -> list[Section]:
    def confidences(replies: list[Reply]) -> list[float]:
        return [value for r in replies if (value := r["trace"]["confidence"]) is not None]

    negatives = defaultdict(list)
    for reply in evidence.replies:
        if reply["set"] != "problems":
            negatives[reply["set"]].append(reply)
    sections = []
    for name, title, others in (
        (
            "figure-4",
            "Figure 4: the gate on untrained rules",
            {"untrained rules": _problems(evidence, False)},
        ),
        ("figure-5", "Figure 5: the gate on other prompts", negatives),
    ):
        section = Section(name, title, "The gate opens to the right of the threshold.")
        groups = {"trained rules": _problems(evidence, True), **others}
        values = {label: found for label, group in groups.items() if (found := confidences(group))}
        if evidence.gated and set(values) & set(others):
            threshold = evidence.gated["settings"]["threshold"]
            section.figure = charts.histograms(values, threshold)
            section.text += _declined_by_rule(groups.values(), threshold)
        elif name == "figure-4" and not evidence.run.settings.data.hold_out:
            section.text = "This run trains every rule. The figure needs one that holds some out."
            section.missing = ["python -m extract.dump --recipe chat --hold-out addition,division"]
        else:
            section.missing = _needs_replies(evidence)
        sections.append(section)
    return sections


def fine_tuning(evidence: Evidence) -> Section:
    records = {f"ns:{name}": record for name, record in evidence.decoders.items()}
    records |= {f"lora:{name}": record for name, record in evidence.loras.items()}
    records = {name.removesuffix(":default"): record for name, record in records.items()}
    rows = [
        [name, rate, number(loss, 3), "kept" if float(rate) == record["learning_rate"] else ""]
        for name, record in records.items()
        for rate, loss in record.get("tried", {}).items()
    ]
    return Section(
        "fine-tuning",
        "Appendix E: the fine-tune",
        "The decoders are given true solutions, so their curves measure writing alone. "
        "The first point is the decoder with no fine-tune.",
        [Table(["baseline", "learning rate", "lowest validation loss", ""], rows)] if rows else [],
        charts.curves(records) if records else None,
        [] if records else [evidence.run.command("train.encoder")],
    )


def error_kind(reply: Reply) -> str | None:
    if is_exact(reply["reply"] or "", reply["solution"]):
        return None
    if not reply["fired"]:
        return "gate shut"
    return (
        "miswritten" if is_exact(str(reply["trace"]["solution"]), reply["solution"]) else "misread"
    )


def _as_read(trace: dict[str, Any]) -> str:
    """Results from before format 3 have no expression."""
    call = call_text(trace["rule"], trace["operands"]) if trace["rule"] else ""
    return trace.get("expression") or call


def errors(evidence: Evidence) -> Section:
    replies = _problems(evidence, True) + [r for r in _problems(evidence, False) if r["fired"]]
    section = Section(
        "errors",
        "Sample errors",
        f"Of {len(replies):,} questions that the block trained for, or fired on.",
        missing=[] if replies else _needs_replies(evidence),
    )
    for kind, meaning in ERROR_KINDS.items() if replies else ():
        by_rule = defaultdict(list)
        for reply in replies:
            if error_kind(reply) == kind:
                by_rule[_rule(reply)].append(reply)
        mixed = [reply for turn in zip_longest(*by_rule.values()) for reply in turn if reply]
        rows = [
            [
                reply["question"],
                _as_read(reply["trace"]),
                reply["reply"],
                str(reply["solution"]),
            ]
            for reply in mixed[:SAMPLES]
        ]
        caption = f"{kind.capitalize()} ({meaning}): {len(mixed):,}"
        section.tables.append(Table(["question", "read as", "reply", "answer"], rows, caption, 3))
    return section
