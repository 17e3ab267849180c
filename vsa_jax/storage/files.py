"""Writing that leaves the old result or the new one, and checks on stored versions."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vsa_jax.errors import UserError

FORMAT_VERSION = 1


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a place to build a file or folder, which takes `path` only once it is whole."""
    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(partial)
    try:
        yield partial
    except BaseException:
        remove(partial)
        raise
    if partial.is_dir():
        remove(path)
    partial.replace(path)


def check_version(version: object, path: Path) -> None:
    if version != FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this release reads {FORMAT_VERSION}. "
            "If a newer release wrote it, upgrade vsa-jax."
        )


def write_record(path: Path, record: dict[str, Any]) -> None:
    with staged(path) as partial:
        text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=1)
        partial.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from error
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


def changed_settings(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """The names of the settings that differ, compared as JSON holds them."""
    stored, wanted = json.loads(json.dumps([stored, wanted]))
    return [key for key, value in wanted.items() if stored.get(key) != value]
