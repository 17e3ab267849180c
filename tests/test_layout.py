"""The packages import in one direction. Imports inside functions and for types count too."""

import ast
import json
import re
from graphlib import TopologicalSorter

from tests.commands import without
from tests.conftest import ROOT

# Each imports only those before it.
ORDER = [
    *("errors", "runtime", "text", "symbolic", "skills", "algebra", "tables", "storage", "block"),
    *("recipes", "opening", "hosts", "generation", "problems", "attachable", "research", "lm"),
    *("server", "cli", "__main__"),
]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("vsa_jax", "extract", "train", "eval")
    for path in (ROOT / folder).rglob("*.py")
}


# The training half. The rest may import these only inside a function, where they are needed.
TRAINING = re.compile(
    r"(jax|flax|optax|orbax|torch|h5py|transformers|extract|train|eval)\b"
    r"|vsa_jax\.(algebra|recipes|hosts\.(flax|torch|training)|runtime\.(mesh|recurrence)"
    r"|storage\.(cache|snapshot))\b"
)


def imports(module, at_once=False):
    found, tree = set(), ast.parse(SOURCES[module].read_text(encoding="utf-8"))
    for node in tree.body if at_once else ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in SOURCES else node.module for name in names}
    return found


def test_there_is_no_cycle():
    graph = {module: imports(module) & set(SOURCES) for module in SOURCES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_each_package_imports_only_those_before_it():
    for module in (name for name in SOURCES if name.startswith("vsa_jax.")):
        allowed = ORDER[: ORDER.index(module.split(".")[1]) + 1]
        ours = [name for name in imports(module) if name in SOURCES]
        assert all(re.match(rf"vsa_jax\.({'|'.join(allowed)})\b", name) for name in ours), module


def test_the_running_half_never_imports_the_training_half():
    for module in (name for name in SOURCES if not TRAINING.match(name)):
        assert [*filter(TRAINING.match, imports(module, at_once=True))] == [], module


def test_a_block_runs_with_numpy_alone():
    """On a host of a few lines, which is all that a running host needs to be."""
    program = """
import importlib, json
for name in %r:
    importlib.import_module(name)
from tests.hosts.counting import counting_lm
from vsa_jax import NeurosymbolicLM, UserError
lm, errors = counting_lm(), []
replies = lm.generate("Hi", max_new_tokens=3), lm.patch("Hi", "3.25 kg", temperature=9.0)
for call in (lambda: lm.encode("Hi"), lambda: NeurosymbolicLM.load("pretrained-chat")):
    try:
        call()
    except UserError as error:
        errors.append("needs JAX" in str(error))
likelihood = lm.log_likelihood("Hi", "a", end=False)
print(json.dumps([*(reply.text for reply in replies), errors, likelihood]))
"""
    running = [name for name in SOURCES if not TRAINING.match(name)]
    output = without("jax flax optax orbax torch h5py transformers", program % running)
    assert json.loads(output) == ["abc", "3.25 kg", [True, True], 0]


def test_the_block_and_the_recipes_know_no_model():
    for module in (name for name in SOURCES if re.match(r"vsa_jax\.(block|recipes)", name)):
        assert not {"torch", "transformers"} & {name.split(".")[0] for name in imports(module)}


def test_nothing_outside_the_recipes_compares_a_recipes_name():
    for module in (name for name in SOURCES if not name.startswith("vsa_jax.recipes")):
        tree = ast.parse(SOURCES[module].read_text(encoding="utf-8"))
        tests = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Compare)]
        assert not [test for test in tests if re.search("'(paper|chat|reason)'", test)], module


def test_the_map_in_the_docs_names_every_package():
    page = (ROOT / "docs/design.md").read_text(encoding="utf-8")
    assert [name for name in ORDER[:-1] if not re.search(rf"`{name}(/|\.py)`", page)] == []
