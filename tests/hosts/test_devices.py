"""One device, four simulated ones, and two processes give the same losses and replies."""

import io
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout

import pytest

from tests import on_devices
from tests.commands import python
from vsa_jax.errors import UserError
from vsa_jax.runtime.mesh import make_mesh

pytestmark = pytest.mark.port

ON_CPU = {"JAX_PLATFORMS": "cpu", "USE_TORCH": "0"}


def outcome(run, printed):
    records = (
        json.loads((run / p / "default/record.json").read_text()) for p in ("decoders", "lora")
    )
    replies = [*map(json.loads, (run / "results.replies.jsonl").read_text().splitlines())]
    losses = [point["validation_loss"] for record in records for point in record["curve"]]
    answer = json.loads(printed.splitlines()[-1])["text"]
    return losses + [reply["loss"] for reply in replies], [r["reply"] for r in replies], answer


@pytest.fixture(scope="module")
def on_one_device(paper_run, tmp_path_factory):
    run = shutil.copytree(paper_run, tmp_path_factory.mktemp("one") / "run")
    with redirect_stdout(io.StringIO()) as printed:
        on_devices.work(str(run))
    losses, *texts = outcome(run, printed.getvalue())
    return pytest.approx(losses, rel=1e-3), *texts


def test_a_mesh_equals_one_device(run_copy, on_one_device):
    simulated = python("-m", "tests.on_devices", run_copy, "2x2", JAX_NUM_CPU_DEVICES="4", **ON_CPU)
    assert "4 of 4 devices" in simulated.stderr
    assert outcome(run_copy, simulated.stdout) == on_one_device


def on_a_cluster(*command):
    """What each of two processes prints. They have two devices each."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    cluster = {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    cluster |= {"JAX_NUM_PROCESSES": "2", "JAX_NUM_CPU_DEVICES": "2", **ON_CPU}

    def member(index):
        return python(*command, JAX_PROCESS_ID=index, **cluster).stdout

    return [*ThreadPoolExecutor().map(member, "01")]


def test_a_cluster_equals_one_device(run_copy, on_one_device):
    leader, follower = on_a_cluster("-m", "tests.on_devices", run_copy, "2x2", "distributed")
    assert "question" not in follower
    assert not list(run_copy.rglob("arrays")), "orbax's barriers are kept out of a cluster"
    assert outcome(run_copy, leader) == on_one_device


def test_a_process_may_run_far_ahead_of_another():
    code = """
import faulthandler, time, jax, numpy as np
from vsa_jax.runtime.jax_setup import start_jax
from vsa_jax.runtime.mesh import by_batch, make_mesh, to_devices, to_host
faulthandler.dump_traceback_later(200, exit=True)
start_jax(distributed=True)
rows = by_batch(make_mesh("4x1"))
step = jax.jit(lambda own: own / own.mean() + 1, out_shardings=rows)
values = to_devices(np.ones(4, np.float32), rows)
for count in (1, 100):
    time.sleep(jax.process_index())
    for _ in range(count):
        values = step(values)
    print("sum", to_host(values).sum())
"""
    assert all(printed.endswith("sum 8.0\n") for printed in on_a_cluster("-c", code))


def test_each_device_reads_its_own_part_of_the_weights(model_folder):
    code = f"""
import jax
from vsa_jax.hosts.flax.weights import load_llama
from vsa_jax.runtime.mesh import make_mesh
from vsa_jax.hosts.files import find_model
llama = load_llama(find_model({str(model_folder)!r}), "bfloat16", make_mesh("1x2"))
matrices = [leaf for leaf in jax.tree.leaves(llama) if leaf.ndim == 2]
print({{(m.size // m.addressable_shards[0].data.size, str(m.dtype)) for m in matrices}})
"""
    assert python("-c", code, JAX_NUM_CPU_DEVICES="2", **ON_CPU).stdout == "{(2, 'bfloat16')}\n"


@pytest.mark.parametrize(("text", "message"), [("2", "DATAxMODEL"), ("64x2", "names 128 devices")])
def test_a_bad_mesh_is_named(text, message):
    with pytest.raises(UserError, match=message):
        make_mesh(text)
