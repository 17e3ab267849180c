import os
import shutil
from pathlib import Path

import jax
import pytest
import transformers
from hypothesis import settings

from extract import dump
from tests import tiny
from train import encoder
from vsa_jax import NeurosymbolicLM
from vsa_jax.hosts.files import find_model
from vsa_jax.recipes import RECIPES
from vsa_jax.runtime.jax_setup import start_jax
from vsa_jax.storage.settings import DataSettings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests/fixtures"
OPEN = {"model": str(FIXTURES / "model"), "trust_rules": True, "dtype": "float32"}
LUHN = ROOT / "docs/examples/luhn.py"
SMALL = {"train_size": 400, "validation_size": 32, "test_size": 40, "dtype": "float32"}
QUICK = {"steps": 30, "validate_every": 15, "dtype": "float32"}


def data_settings(recipe, train, validation, test, pool, hold_out, seed, own_rules=()):
    rules = RECIPES[recipe].rules
    return DataSettings(recipe, train, validation, test, pool, hold_out, seed, rules, own_rules)


def pytest_runtest_setup(item):
    if item.get_closest_marker("port") and not transformers.__version__.startswith("4."):
        pytest.skip("transformers 5 has no Flax LLaMA")


@pytest.fixture(scope="session", autouse=True)
def _own_user_cache(tmp_path_factory):
    """Workers and subprocesses share compiled programs, and leave the user's cache alone."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["VSA_JAX_CACHE"] = os.environ.get("VSA_JAX_TEST_CACHE", str(shared / "user-cache"))
    start_jax()


def optimise(wanted):
    """On tiny models, compiling takes far longer than running."""
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = str(int(not wanted))
    jax.config.update("jax_disable_most_optimizations", not wanted)
    jax.clear_caches()


optimise(False)


@pytest.fixture(scope="module")
def _optimised():
    optimise(True)
    yield
    optimise(False)


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    tiny.save_model(folder)
    return folder


@pytest.fixture(scope="session")
def files(model_folder):
    return find_model(str(model_folder))


@pytest.fixture(scope="session")
def paper_run(model_folder, tmp_path_factory):
    """Extracted and trained. Tests that change it take `run_copy`."""
    run = tmp_path_factory.mktemp("paper")
    dump.dump(dump.Options(str(run), str(model_folder), **SMALL))
    encoder.train(encoder.Options(run=str(run), **QUICK))
    return run


@pytest.fixture
def run_copy(paper_run, tmp_path):
    return shutil.copytree(paper_run, tmp_path / "run")


@pytest.fixture(scope="session")
def packaged_lm():
    return NeurosymbolicLM.load(dtype="float32")
