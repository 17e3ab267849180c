"""The rows of a JSON Lines file."""

import json
from collections.abc import Iterator, Sequence

from vsa_jax.errors import UserError
from vsa_jax.tables.columns import our_names
from vsa_jax.tables.options import FileOptions
from vsa_jax.tables.rows import Row
from vsa_jax.tables.text_file import TextFile

SUFFIXES = (".jsonl", ".ndjson", ".json")
# Floats stay as written, so that 1.23E+11 is refused.
DECODER = json.JSONDecoder(parse_float=str)


def is_json_lines(file: TextFile) -> bool:
    _, first = next(file.filled_lines(), (0, ""))
    return file.path.suffix.lower() in SUFFIXES or "".join(first.split()).startswith('{"')


def json_rows(file: TextFile, required: Sequence[str], options: FileOptions) -> Iterator[Row]:
    for number, line in file.filled_lines():
        fault = f"{file.place(number)}: expected one JSON object a line"
        try:
            record = DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{fault} ({error}).") from error
        if not isinstance(record, dict):
            raise UserError(f"{fault}.")
        names = our_names(record, required, options.column)
        cells = dict(zip(names, record.values(), strict=True))
        if "question" not in cells:
            raise UserError(
                f"{file.place(number)}: {options.column or 'question'} is missing. "
                "Name the key that holds the questions with --column."
            )
        yield Row(file, number, cells, options.decimal_mark)
