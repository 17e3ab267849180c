"""The packages import in one direction. Imports inside functions and for types count too."""

import ast
import re
from graphlib import TopologicalSorter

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


def imports(module):
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text(encoding="utf-8"))):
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
