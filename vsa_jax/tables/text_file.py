"""A user's file as lines of text."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import webencodings

from vsa_jax.errors import UserError

MAX_FILE_BYTES = 512 << 20
MAX_LINE_CHARACTERS = 1_000_000
CHUNK_BYTES = 1 << 14


@dataclass(frozen=True)
class TextFile:
    """Keeps the bytes and decodes them on each pass, since text or rows would take far more memory.

    A pipe can so be read twice: once to check it, and once to work on it.
    """

    path: Path
    chunks: list[bytes]
    encoding: str

    @classmethod
    def read(cls, path: Path, encoding: str) -> "TextFile":
        return cls(path, _read_chunks(path), encoding)

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def lines(self) -> Iterator[str]:
        return decode_lines(self.chunks, str(self.path), self.encoding)

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number."""
        return ((n, line) for n, line in enumerate(self.lines(), 1) if line.strip())


def read_bytes(path: Path) -> bytes:
    return b"".join(_read_chunks(path))


def _read_chunks(path: Path) -> list[bytes]:
    too_large = UserError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Split it.")
    chunks, size = [], 0
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_large
        with path.open("rb") as file:
            for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
                if (size := size + len(chunk)) > MAX_FILE_BYTES:  # a pipe states no size
                    raise too_large
                chunks.append(chunk)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except MemoryError as error:
        raise UserError(f"{path} does not fit in memory. Split it.") from error
    return chunks


def decode_lines(chunks: Iterable[bytes], source: str, encoding: str) -> Iterator[str]:
    """The lines without their ends, of whatever system, and with no-break spaces made plain."""
    if not webencodings.lookup(encoding):
        raise UserError(f"--encoding {encoding!r} is unknown. Try utf-8, cp1252 or shift_jis.")
    newlines, done, rest = io.IncrementalNewlineDecoder(None, translate=True), 0, ""
    try:
        for text in webencodings.iter_decode(chunks, encoding, errors="strict")[0]:
            if "\0" in text:
                raise UserError(
                    f"{source} is not a text file. Save it as CSV or text, in UTF-8. "
                    "If it is UTF-16 with no byte-order mark, pass --encoding utf-16le."
                )
            text = newlines.decode(text).replace("\u00a0", " ").replace("\u202f", " ")
            *lines, rest = (rest + text).split("\n")
            if len(lines[0] if lines else rest) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"{source}, line {done + 1} is over {MAX_LINE_CHARACTERS:,} characters long."
                )
            done += len(lines)
            yield from lines
    except UnicodeDecodeError as error:
        before = newlines.decode(error.object[: error.start].decode(error.encoding, "ignore"), True)
        line = done + 1 + before.count("\n")
        raise UserError(
            f"{source}, line {line}: byte {error.object[error.start]:#04x} is not {encoding}. "
            "Save the file as UTF-8 text, or name its encoding, as in --encoding cp1252."
        ) from error
    if rest:
        yield rest
