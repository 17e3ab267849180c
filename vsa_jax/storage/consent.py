"""Remembers which rule files the user trusts, outside the run folder, which could forge it."""

import hashlib
from contextlib import suppress
from pathlib import Path

from vsa_jax.runtime.hardware import user_cache


def _mark(path: Path, code: bytes) -> Path:
    return user_cache() / "trusted" / hashlib.sha256(bytes(path) + b"\0" + code).hexdigest()


def trust(path: Path, code: bytes) -> None:
    """Remember that the user put this code at this path."""
    with suppress(OSError):  # without a writable home, --trust-rules still works
        mark = _mark(path, code)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def is_trusted(path: Path, code: bytes) -> bool:
    return _mark(path, code).exists()
