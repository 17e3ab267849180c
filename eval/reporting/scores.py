"""The sections that compare methods."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from eval.figures import Figures, mean_of, quoted
from eval.reporting import charts, paper
from eval.reporting.evidence import Evidence
from eval.reporting.section import Section, Table, number
from eval.scoring import wilson_interval

ORDER = tuple(charts.NAMES)
THEIRS = f"the paper's, on {paper.MODEL}"


def pooled(by_rule: Mapping[str, Figures], rules: Collection[str]) -> Figures | None:
    """The figures over all problems of these rules."""
    groups = [by_rule[rule] for rule in rules if rule in by_rule]
    if not groups:
        return None
    counts = [group["n"] for group in groups]
    figures: Figures = {
        "n": sum(counts),
        "loss": mean_of([group["loss"] for group in groups], counts),
    }
    for kind, interval in map(quoted, ("ns", "standard")):
        figures[kind] = fmean([group[kind] for group in groups], counts)
        hits = round(figures[kind] * sum(counts) / 100)
        figures[interval] = wilson_interval([n < hits for n in range(sum(counts))])
    return figures


def _score(method: str, figures: Figures | None) -> str:
    if not figures:
        return ""
    kind, interval = quoted(method)
    return f"{figures[kind]:.1f} ({figures[interval][0]:.0f}-{figures[interval][1]:.0f})"


def _compared(evidence: Evidence) -> dict[str, Figures]:
    """Every method but the decoder's variants, which Table 4 takes."""
    methods = evidence.merged("methods")
    names = [*(m for m in ORDER if m in methods), *(m for m in methods if m.startswith("lora"))]
    return {name: methods[name] for name in names}


def headline(runs: Sequence[Evidence]) -> Section:
    models = {evidence.run.settings.model.name for evidence in runs}
    # Runs are comparable on the rules that all of them trained.
    rules = set.intersection(*(set(evidence.trained_rules) for evidence in runs))
    bars = []
    for evidence in runs:
        settings = evidence.run.settings
        prefix = f"{settings.model.name.split('/')[-1]}: " if len(models) > 1 else ""
        for method, by_rule in _compared(evidence).items():
            if method != "oracle" and (figures := pooled(by_rule, rules)):
                recipe = f", {settings.data.recipe} recipe" if method == "ns" else ""
                bars.append((prefix + charts.NAMES.get(method, method) + recipe, method, figures))
    section = Section(
        "comparison",
        "At a glance",
        "The block is right only if its whole reply is the answer. A baseline is right if the "
        "answer can be extracted from its reply. Each run is scored on its own benchmark's "
        "questions, for the rules that every run here trained.",
    )
    if bars:
        section.figure = charts.comparison(bars, models.pop() if len(models) == 1 else "")
    else:
        section.missing = [runs[0].run.command("eval.benchmark")]
    return section


def _missing_methods(evidence: Evidence) -> list[str]:
    absent = [method for method in ORDER if method not in evidence.merged("methods")]
    if evidence.run.is_packaged:
        absent = [method for method in absent if not method.startswith("lora")]
    untrained = {"lora": ("default", ""), "lora:attention": ("attention", " --kind attention")}
    commands = [] if evidence.decoders else [evidence.run.command("train.encoder")]
    commands += [
        evidence.run.command("train.lora" + flags)
        for method, (name, flags) in untrained.items()
        if method in absent and name not in evidence.loras
    ]
    return [*commands, evidence.run.benchmark_command(*absent)] if absent else commands


def _left_out(evidence: Evidence) -> str:
    names = [path.name for path in evidence.results if path not in evidence.comparable]
    if not names:
        return ""
    return (
        f" Left out, since their questions differ: {', '.join(names)}. To join results, give each "
        "benchmark the same --data, --limit, --shots and --seed."
    )


def table_1(evidence: Evidence) -> Section:
    methods, trained = _compared(evidence), evidence.trained_rules
    rules = dict.fromkeys(rule for by_rule in methods.values() for rule in by_rule)
    rows = []
    for rule in ("all trained", *rules):
        label = rule if rule in ("all trained", *trained) else f"{rule} (not trained)"
        for method, by_rule in methods.items():
            is_mean = rule == "all trained"
            ours = pooled(by_rule, trained) if is_mean else by_rule.get(rule)
            theirs = _papers(method, [r for r in trained if r in rules] if is_mean else [rule])
            if ours:
                own = str(ours["n"]), _score(method, ours), number(ours["loss"], 2)
                rows.append([label, charts.NAMES.get(method, method), *own, *theirs])
                label = ""
    headings = ["rule", "method", "n", "% right", "loss", "paper's %", "paper's loss"]
    return Section(
        "table-1",
        "Table 1: scores and losses",
        f"With 95% Wilson intervals. The shaded columns are {THEIRS}: another model, scored on one "
        "token. Our loss is the cross entropy of all the answer's tokens. For chain of thought it "
        "is taken after the model's own reasoning and “Final Answer:”, so it is not comparable."
        + _left_out(evidence),
        [Table(headings, rows, labels=2, theirs_from=5)] if rows else [],
        missing=_missing_methods(evidence),
    )


def _papers(method: str, rules: Sequence[str]) -> list[str]:
    """The paper's mean score and loss, if it has all of these rules."""
    theirs = paper.METHODS.get(method, {})
    if not rules or not set(rules) <= set(theirs):
        return ["", ""]
    score, loss = (fmean(theirs[rule][key] for rule in rules) for key in ("score", "loss"))
    return [number(score), number(loss, 2)]


def abstract(evidence: Evidence) -> Section:
    methods, rows = _compared(evidence), []
    for method, by_rule in methods.items() if "ns" in methods else ():
        if quoted(method)[0] == "score":
            continue
        ours = paper.ratios(methods["ns"], by_rule, evidence.trained_rules)
        theirs = paper.ratios(paper.METHODS["ns"], paper.METHODS.get(method, {}), paper.TRAINED)
        each = f"{ours.score_ratio:.1f} ({ours.rules_in_ratio} rules)" if ours.score_ratio else ""
        own = number(ours.loss_reduction), each, number(ours.ratio_of_means)
        papers = number(theirs.loss_reduction), number(theirs.score_ratio)
        rows.append([charts.NAMES.get(method, method), *own, *papers])
    headings = ["against", "% lower loss", "score ratio", "ratio of means"]
    headings += ["paper's % lower", "paper's ratio"]
    return Section(
        "ratios",
        "The abstract's ratios",
        "The paper's 88.6% lower loss and 15.4 times the score are means of each trained rule's "
        "ratio, against chain of thought and LoRA. A rule on which a baseline scores 0 has no "
        "ratio, and one near 0 swamps the rest, so the ratio of the mean scores stands beside it. "
        f"A negative figure means that the block's loss is higher. Shaded: {THEIRS}.",
        [Table(headings, rows, theirs_from=4)] if rows else [],
        missing=[] if rows else [evidence.run.benchmark_command("standard", "ns")],
    )


def cost(evidence: Evidence) -> Section:
    summaries, rows = evidence.merged("summary", having="cost"), []
    for method, each in evidence.merged("cost", having="cost").items():
        counts = (str(summaries[method]["overall"][key]) for key in ("n", "cut_off", "no_answer"))
        name = charts.NAMES.get(method, method)
        rows.append([name, number(each["tokens"]), number(each["seconds"], 3), *counts])
    headings = ["method", "tokens", "seconds", "replies", "cut off", "with no answer"]
    return Section(
        "cost",
        "Cost of an answer",
        "Mean tokens written, and the median of a batch's time over its size, prompt included.",
        [Table(headings, rows)] if rows else [],
        missing=[] if rows else [evidence.run.benchmark_command("standard", "ns")],
    )


def table_4(evidence: Evidence) -> Section:
    section = Section(
        "table-4",
        "Table 4: mixing, and other ablations",
        f"Each decoder variant on the same encoder and questions. Shaded: {THEIRS}.",
    )
    mixes = {f"ns:{name}": record["mix"] for name, record in evidence.decoders.items()}
    scored = set()
    for result in evidence.results.values():
        blocks = {m: found for m, found in result["methods"].items() if quoted(m)[0] == "score"}
        if any(":" in method for method in blocks):
            scored |= set(blocks)
            section.tables.append(_variants(evidence, blocks))
            rms = next((method for method in blocks if mixes.get(method) == "rms"), None)
            section.tables += [_mixing(blocks["ns"], blocks[rms])] if rms and "ns" in blocks else []
    wanted = [method for method in mixes if method not in ("ns:default", *scored)]
    if "rms" not in mixes.values() and not evidence.run.is_packaged:
        section.missing.append(evidence.run.command("train.finetune --name rms --mix rms"))
        wanted.append("ns:rms")
    if wanted:
        section.missing.append(evidence.run.benchmark_command("ns", *wanted))
    return section


def _variants(evidence: Evidence, blocks: Mapping[str, Figures]) -> Table:
    rows = []
    for method, by_rule in blocks.items():
        record = evidence.decoders.get(method.partition(":")[2] or "default")
        if record and (figures := pooled(by_rule, evidence.trained_rules)):
            layers = ", ".join(map(str, record["settings"]["write_layers"]))
            edits = "one" if record["single_edit"] else "each token"
            how = str(record["mix"]), layers, edits, str(record["curve"][-1]["step"])
            own = str(figures["n"]), _score(method, figures), number(figures["loss"], 2)
            rows.append([method, *how, *own])
    headings = ["method", "mix", "write layers", "edits", "steps", "n", "% right", "loss"]
    return Table(headings, rows, "Over the trained rules", labels=4)


def _mixing(even: Mapping[str, Figures], rms: Mapping[str, Figures]) -> Table:
    rows = [
        [
            rule,
            *(
                text
                for f in (even[rule], rms[rule])
                for text in (_score("ns", f), number(f["loss"], 2))
            ),
            *_papers("ns", [rule]),
            *_papers("ns:rms", [rule]),
        ]
        for rule in even
    ]
    headings = ["50/50 %", "loss", "RMS %", "loss"]
    theirs = [f"paper's {heading}" if "%" in heading else heading for heading in headings]
    return Table(["rule", *headings, *theirs], rows, "50/50 against RMS-norm mixing", theirs_from=5)
