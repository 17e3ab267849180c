import sys
import tomllib
from unittest.mock import Mock

import pytest
from packaging.requirements import Requirement

from tests.conftest import ROOT
from vsa_jax.runtime import cluster
from vsa_jax.runtime.hardware import user_cache

TASKS, MPI_TASKS = "SLURM_STEP_TASKS_PER_NODE", "OMPI_COMM_WORLD_LOCAL_SIZE"
ALL, LEFT_TO_JAX = [], None


@pytest.mark.parametrize(
    ("variables", "devices"),
    [
        ({TASKS: "1(x4)"}, ALL),
        ({MPI_TASKS: "1", TASKS: "8"}, ALL),
        ({TASKS: "8(x2)", "CUDA_VISIBLE_DEVICES": "5"}, ALL),
        ({TASKS: "2(x2)", "CUDA_VISIBLE_DEVICES": "0,1"}, LEFT_TO_JAX),
        ({TASKS: "1,16"}, LEFT_TO_JAX),
        ({TASKS: "1(x4)", "JAX_LOCAL_DEVICE_IDS": "2,3"}, LEFT_TO_JAX),
    ],
)
def test_a_process_takes_the_gpus_that_are_its_alone(variables, devices, monkeypatch):
    jax = Mock(**{"distributed.is_initialized.return_value": False})
    monkeypatch.setitem(sys.modules, "jax", jax)
    for name in (TASKS, MPI_TASKS, "CUDA_VISIBLE_DEVICES", "JAX_LOCAL_DEVICE_IDS"):
        monkeypatch.setenv(name, variables.get(name, ""))
    cluster.join()
    assert jax.distributed.initialize.call_args.args[3] == devices


@pytest.mark.skipif(sys.platform != "linux", reason="XDG is Linux's")
def test_the_cache_is_the_chosen_folder_or_the_former_or_the_systems(tmp_path, monkeypatch):
    for name, value in {"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path / "xdg"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("VSA_JAX_CACHE")
    assert user_cache() == tmp_path / "xdg/vsa-jax"
    (tmp_path / ".cache/vsa-jax").mkdir(parents=True)
    assert user_cache() == tmp_path / ".cache/vsa-jax"
    monkeypatch.setenv("VSA_JAX_CACHE", "~/chosen")
    assert user_cache() == tmp_path / "chosen"


@pytest.mark.parametrize(("extra", "fits"), [("cuda12", ["2.10.0"]), ("cuda13", ["2.11.0"])])
def test_a_cuda_extra_takes_a_torch_for_the_same_cuda(extra, fits):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = {need.name: need for need in map(Requirement, project["optional-dependencies"][extra])}
    # On PyPI these are built for CUDA 12.6 (with no Blackwell kernels), 12.8 and 13.
    assert list(needs["torch"].specifier.filter(["2.7.1", "2.10.0", "2.11.0"])) == fits
