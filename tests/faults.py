"""Runs a command's function until a chosen write, and there kills it or makes the write fail."""

import errno
import multiprocessing
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from vsa_jax.errors import UserError

# Forking from a process that has done the imports saves seconds a kill.
SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["extract.states", "train.encoder", "train.lora", "eval.benchmark"])
ERRORS = {"ctrl-c": KeyboardInterrupt(), "full disk": OSError(errno.ENOSPC, "No space left")}


@contextmanager
def counting_writes(strike=None, at=None):
    """A write is a file taking its name."""
    writes, replace = [], Path.replace

    def count(path):
        writes.append(path)
        if len(writes) == at:
            strike()

    def counted_replace(path, target):
        count(target)
        return replace(path, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VSA_JAX_SAVE_SECONDS", "0")
        patch.setattr(Path, "replace", counted_replace)
        yield writes


def _die(function, options, at):
    with counting_writes(lambda: os.kill(os.getpid(), signal.SIGKILL), at):
        function(options)


def interrupt(function, options, fault, at):
    if fault == "kill":
        process = SERVER.Process(target=_die, args=(function, options, at))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        return

    def strike():
        raise ERRORS[fault]

    with (
        counting_writes(strike, at),
        pytest.raises((KeyboardInterrupt, OSError, UserError)) as caught,
    ):
        function(options)
    assert ERRORS[fault] in (caught.value, caught.value.__cause__)
