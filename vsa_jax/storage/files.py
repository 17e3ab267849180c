"""Atomic writes, versioned JSON records, and checksums."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from vsa_jax.errors import UserError

FORMAT_VERSION = 4
CHECKSUMS = "checksums.json"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Remove in one step, so that a kill leaves no half of a folder under its name."""
    aside = path.with_name(f"{path.name}.discarded")
    remove(aside)
    if path.exists():
        remove(path.rename(aside))


def partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a place to build a file or folder, which takes `path` only once it is whole."""
    partial = partial_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(partial)
    try:
        yield partial
        for written in filter(Path.is_file, (partial, *partial.rglob("*"))):
            with written.open("rb+") as file:
                os.fsync(file.fileno())  # a preempted machine loses what was only buffered
    except BaseException:
        remove(partial)
        raise
    if partial.is_dir():
        discard(path)
    partial.replace(path)


def check_version(version: object, path: Path) -> None:
    if version is None:
        raise UserError(f"{path} is damaged, or not from vsa-jax: it names no format version.")
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{path} has format version {version}, and this release reads 1 to {FORMAT_VERSION}. "
            "A newer release wrote it: upgrade vsa-jax."
        )


def write_record(path: Path, record: dict[str, Any]) -> None:
    with staged(path) as partial:
        text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=1)
        partial.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """Asking the result for a key that it lacks names the file as damaged."""

    class Stored(dict[str, Any]):
        def __missing__(self, key: str) -> NoReturn:
            raise UserError(f"{path} is damaged: it has no {key!r}.")

    try:
        content = json.loads(path.read_bytes(), object_hook=Stored)
    except ValueError as error:
        raise UserError(f"{path} is truncated or damaged: {error}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} is damaged: it should hold a JSON object.")
    return content


def read_record(path: Path) -> dict[str, Any]:
    record = read_json(path)
    check_version(record.pop("format_version", None), path)
    return record


def write_json_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    with staged(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def changed_settings(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """The names of the settings that differ, compared as JSON holds them."""
    stored, wanted = json.loads(json.dumps([stored, wanted]))
    return [key for key, value in wanted.items() if stored.get(key) != value]


def file_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return checksum


def write_checksums(folder: Path, without: str = "") -> None:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != without)
    checksums = {path.relative_to(folder).as_posix(): file_checksum(path) for path in files}
    write_record(folder / CHECKSUMS, {"crc32": checksums})


def require_intact(folder: Path, name: str, advice: str) -> None:
    """Check a file of the folder, or all of a subfolder. Format version 1 kept no checksums."""
    checksums = read_record(folder / CHECKSUMS)["crc32"] if (folder / CHECKSUMS).exists() else {}
    for stored, checksum in checksums.items():
        path = folder / stored
        if stored.split("/")[0] == name and not (
            path.is_file() and file_checksum(path) == checksum
        ):
            raise UserError(f"{folder / name} is truncated or damaged. {advice}")
