"""One table, written a batch at a time as CSV, JSON Lines or Parquet."""

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from similis.judgments.cells import escape_cell

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


class Name:
    """A column that is an array of indexes into the table's `names`, with -1 for none."""


class Json:
    """A column of text that is JSON."""


class Moment:
    """A column of times in UTC, as ISO 8601 text."""


@dataclass(frozen=True)
class Table:
    """Rows on their way out. `batches` is read once, and each holds its cells by column.

    A column's kind is `str`, `int`, `float` or one of the above. An empty cell is None.
    """

    columns: Mapping[str, type]
    batches: Iterable[Mapping[str, Any]]
    names: Sequence[str] = ()


def plain_table(columns: Mapping[str, type], batches: Iterable[Sequence[Iterable[Any]]]) -> Table:
    """A table from lists of rows."""
    turned = (zip(*rows, strict=True) for rows in batches if rows)
    return Table(columns, (dict(zip(columns, cells, strict=True)) for cells in turned))


def write_csv(table: Table) -> Iterator[bytes]:
    """Text that a spreadsheet would run gains an apostrophe, which `read_judgments` takes off."""
    yield ",".join(table.columns).encode() + b"\r\n"
    for rows in _spelt_rows(table, {str: _csv_cell, Json: _csv_cell}, missing=""):
        yield "\r\n".join([*map(",".join, rows), ""]).encode()


def write_rows(
    columns: Mapping[str, type], batches: Iterable[Sequence[Iterable[Any]]]
) -> Iterator[bytes]:
    """Lists of rows as CSV."""
    return write_csv(plain_table(columns, batches))


def write_jsonl(table: Table) -> Iterator[bytes]:
    """An object a line, with text exactly as it is."""
    line = "{" + ",".join(f'"{name}":%s' for name in table.columns) + "}\n"
    quoted = json.encoder.encode_basestring
    for rows in _spelt_rows(table, {str: quoted, Moment: quoted}, missing="null"):
        yield "".join(map(line.__mod__, rows)).encode()


def write_parquet(table: Table) -> Iterator[bytes]:
    """A row group a batch, with text exactly as it is.

    Arrow runs in a process of its own, since a web process would keep its 80 MB for good. That
    answers each message with a piece of the file, while the next batch is being read here.
    """
    command = [sys.executable, "-P", "-m", "similis.interchange.parquet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdin and writer.stdout
        with suppress(BrokenPipeError), writer.stdin:
            pickle.dump((table.columns, table.names), writer.stdin)
            for batch in chain(table.batches, [None]):
                writer.stdin.flush()
                yield pickle.load(writer.stdout)
                pickle.dump(batch, writer.stdin)
        yield pickle.load(writer.stdout)


WRITERS = {"csv": write_csv, "jsonl": write_jsonl, "parquet": write_parquet}


def _spelt_rows(
    table: Table, spellings: Mapping[type, Callable[[str], str]], missing: str
) -> Iterator[Iterable[tuple[str, ...]]]:
    """Each batch's rows as text. Names and repeated text are spelt only once."""
    names = np.array([*map(spellings[str], table.names), missing], dtype=object)

    def spelt(kind: type, cells: Any) -> Iterable[str]:
        if kind is Name:
            return list(names[cells].tolist())
        if spell := spellings.get(kind):
            texts = {cell: missing if cell is None else spell(f"{cell}") for cell in set(cells)}
            return map(texts.__getitem__, cells)
        return [missing if cell is None else f"{cell}" for cell in cells]

    for batch in table.batches:
        yield zip(*(spelt(kind, batch[name]) for name, kind in table.columns.items()), strict=True)


def _csv_cell(text: str) -> str:
    # Semicolons and tabs are quoted too: a spreadsheet that splits on them would start a new cell.
    cell = escape_cell(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
