import json
import shlex
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import pytest
import tyro

from eval import benchmark, report
from eval.reporting import insides, paper
from eval.reporting.evidence import Evidence
from tests.conftest import QUICK
from train import finetune
from vsa_jax.storage.run import Run

HOSTILE = '<script>alert("x")</script><img src=//example.invalid> $5 & {{ 7 * 7 }}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


@pytest.fixture(scope="module")
def scored(paper_run, tmp_path_factory):
    run = shutil.copytree(paper_run, tmp_path_factory.mktemp("scored") / "run")
    finetune.finetune(finetune.Options(run=str(run), name="rms", mix="rms", **QUICK | {"steps": 0}))
    flags = {"methods": "standard,ns,ns:rms", "limit": 20, "max_new_tokens": 3, "dtype": "float32"}
    benchmark.benchmark(benchmark.Options(str(run), **flags))
    return run


def test_the_papers_own_ratios_come_out_of_its_table():
    standard, cot, lora = (
        paper.ratios(paper.METHODS["ns"], paper.METHODS[method], paper.TRAINED)
        for method in ("standard", "cot", "lora")
    )
    assert [round(r.score_ratio, 1) for r in (standard, cot, lora)] == [25.5, 16.9, 13.8]
    assert [round(r.loss_reduction) for r in (standard, cot, lora)] == [87, 91, 86]
    assert (cot.loss_reduction + lora.loss_reduction) / 2 == pytest.approx(88.6, abs=0.1)


def test_the_page_is_self_contained_and_questions_stay_text(scored, tmp_path):
    run = shutil.copytree(scored, tmp_path / "run")
    path = run / "results.replies.jsonl"
    replies = [json.loads(line) for line in path.read_text().splitlines()]
    hostile = {"question": HOSTILE, "reply": HOSTILE}
    path.write_text("".join(json.dumps(reply | hostile) + "\n" for reply in replies))
    report.report(report.Options((str(run),)))
    page = Page(run / "report/report.html")
    assert HOSTILE in page.text
    assert not {tag for tag, _ in page.tags} & {"script", "link", "iframe"}
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert all(source.startswith("data:image/png") for source in sources)
    files = {path.stem for path in (run / "report").glob("*.png")}
    assert files == {"comparison", "fine-tuning", *(f"figure-{n}" for n in (2, 3, 4, 5))}
    assert len(sources) == len(files)


def test_the_tables_hold_the_results_and_missing_parts_their_commands(scored):
    sections = {s.name: s for s in report.sections_of(Evidence.gather(Run(scored)))}
    methods = json.loads((scored / "results.json").read_text())["methods"]
    rows = sections["table-1"].tables[0].rows
    unaided, block = rows[[row[0] for row in rows].index("gcd") :][:2]
    assert unaided[4:] == [f"{methods['standard']['gcd']['loss']:.2f}", "62.6", "1.31"]
    assert block[4:] == [f"{methods['ns']['gcd']['loss']:.2f}", "94.2", "0.20"]
    assert [command.split(" --run")[0] for command in sections["table-1"].missing] == [
        f"python -m {stage}"
        for stage in ("train.lora", "train.lora --kind attention", "eval.benchmark")
    ]
    assert "--methods cot,lora,lora:attention,oracle --out" in sections["table-1"].missing[-1]
    assert [row[:2] for row in sections["table-4"].tables[0].rows] == [
        ["ns", "0.5"],
        ["ns:rms", "rms"],
    ]
    assert not sections["table-4"].missing


def test_a_trial_that_sorts_first_hides_neither_methods_nor_the_gate(scored, tmp_path):
    run = shutil.copytree(scored, tmp_path / "run")
    full = json.loads((run / "results.json").read_text())
    for suffix in (".json", ".replies.jsonl"):
        (run / f"results{suffix}").rename(run / f"results-full{suffix}")
    flags = {"limit": 10, "max_new_tokens": 3, "dtype": "float32", "negatives": ()}
    benchmark.benchmark(benchmark.Options(str(run), methods="ns,ns:rms", **flags))
    evidence = Evidence.gather(Run(run))
    sections = {section.name: section for section in report.sections_of(evidence)}
    assert evidence.merged("methods") == full["methods"]
    assert "questions differ: results.json." in sections["table-1"].text
    assert sections["figure-5"].figure


def test_the_gate_figure_counts_what_only_the_rule_kept_shut(scored):
    evidence = Evidence.gather(Run(scored))
    replies = [
        {"set": "other", "fired": fired, "trace": {"confidence": confidence}}
        for fired, confidence in ((False, 1.6), (False, 1.7), (True, 0.9), (False, 0.5))
    ]
    _, figure = insides.gate_histograms(replace(evidence, replies=replies))
    assert "stayed shut on 2 of those" in figure.text


def test_runs_with_nothing_measured_still_get_a_page(run_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(run_copy / "encoder")
    shutil.rmtree(run_copy / "decoders")
    report.report(report.Options((str(run_copy), "pretrained"), tmp_path / "out"))
    text = "".join(Page(tmp_path / "out/report.html").text)
    assert f"python -m train.encoder --run {run_copy}" in text
    assert "python -m eval.benchmark --run pretrained" in text


@pytest.mark.parametrize("name", ["runs/a", "my runs/it's $5", "~/a b", "pretrained"])
def test_a_suggested_command_names_the_same_run_when_pasted(name):
    run = Run(name)
    flags = shlex.split(run.benchmark_command("ns", "ns:rms"))[3:]
    options = tyro.cli(benchmark.Options, args=flags, config=[tyro.conf.FlagCreatePairsOff])
    assert (Run(options.run).folder, options.methods) == (run.folder, "ns,ns:rms")
    assert options.out.resolve() == run.results_folder.resolve() / "results-ns-ns-rms.json"


@pytest.mark.parametrize(
    ("fired", "read", "reply", "kind"),
    [
        (True, 12, "12", None),
        (False, None, "12", None),
        (False, None, "13", "gate shut"),
        (True, 13, "13", "misread"),
        (True, 12, "1", "miswritten"),
    ],
)
def test_errors_are_sorted_by_cause(fired, read, reply, kind):
    record = {"fired": fired, "trace": {"solution": read}, "reply": reply, "solution": 12}
    assert insides.error_kind(record) == kind


def test_results_of_a_decoder_trained_since_are_left_out(scored, tmp_path):
    run = shutil.copytree(scored, tmp_path / "run")
    assert Evidence.gather(Run(run)).results
    finetune.finetune(finetune.Options(run=str(run), overwrite=True, **QUICK | {"steps": 0}))
    assert not Evidence.gather(Run(run)).results
