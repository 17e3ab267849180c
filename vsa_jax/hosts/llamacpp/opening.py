"""Opens a GGUF file for a block."""

from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.hosts.llamacpp.host import LlamaCppHost, open_host
from vsa_jax.hosts.llamacpp.likeness import check_header, check_states
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.storage.run import Run


def reopen_gguf(run: Run, name: str) -> GgufFile:
    check_header(file := GgufFile(name), run)
    return file


def open_checked(run: Run, file: GgufFile, options: ModelOptions) -> LlamaCppHost:
    host = open_host(file, options)
    check_states(file, run, host)
    host.store.cache_clear()
    return host
