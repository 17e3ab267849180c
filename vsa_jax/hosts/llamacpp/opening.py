"""Opens a GGUF file for a block. What the first start finds out is kept in the user's cache."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.hosts.llamacpp import pace
from vsa_jax.hosts.llamacpp.context import Plan
from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.hosts.llamacpp.host import LlamaCppHost, open_host
from vsa_jax.hosts.llamacpp.library import api
from vsa_jax.hosts.llamacpp.likeness import check_header, check_states
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import cpu_features, user_cache
from vsa_jax.storage.files import digest, read_record, write_record
from vsa_jax.storage.run import Run


def reopen_gguf(run: Run, name: str) -> GgufFile:
    check_header(file := GgufFile(name), run)
    return file


def open_checked(run: Run, file: GgufFile, options: ModelOptions) -> LlamaCppHost:
    host, marks = open_host(file, options), Landmarks.load(run.folder)
    if not marks:
        log(
            f"warning: {run.name} holds no states to know its model by, so {file.name} is taken "
            f"to be {run.settings.model.name}. Export the block again to have that checked."
        )
    # The timing must be kept too: a reply's rounding depends on which tokens share a pass.
    path = _record_path(file, host, marks)
    with suppress(OSError, UserError, TypeError, ValueError):
        host.shortest_match = int(read_record(path)["shortest_match"])
        return host
    # A thread keeps its OpenMP team for life, and a second team, such as the server's, makes both
    # sleep at every barrier. So these passes run in a thread that ends.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_try_out, run, file, host, marks).result()
    with suppress(OSError):
        write_record(path, {"shortest_match": host.shortest_match})
    return host


def _try_out(run: Run, file: GgufFile, host: LlamaCppHost, marks: Landmarks | None) -> None:
    if marks:
        check_states(file, run, marks.distance(host))
    if not host.on_gpu:
        host.shortest_match = pace.shortest_match(host.store(Plan((), True, host.threads)))
    host.store.cache_clear()


def _record_path(file: GgufFile, host: LlamaCppHost, marks: Landmarks | None) -> Path:
    status = file.path.stat()
    which_file = str(file.path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    machine = api.__version__, host.threads, host.on_gpu, sorted(cpu_features())
    states = marks and marks.states.tobytes().hex()
    return user_cache() / "llamacpp" / f"{digest([which_file, machine, states])}.json"
