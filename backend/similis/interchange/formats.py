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
    before = ["", *[","] * (len(table.columns) - 1)]
    spellings = {str: _csv_cell, Json: _csv_cell, float: lambda text: text.removesuffix(".0")}
    yield from _lines(table, spellings, before, "\r\n", missing="")


def write_rows(
    columns: Mapping[str, type], batches: Iterable[Sequence[Iterable[Any]]]
) -> Iterator[bytes]:
    """Lists of rows as CSV."""
    return write_csv(plain_table(columns, batches))


def write_jsonl(table: Table) -> Iterator[bytes]:
    """An object a line, with text exactly as it is."""
    before = [f'{"," if place else "{"}"{name}":' for place, name in enumerate(table.columns)]
    quoted = json.encoder.encode_basestring
    return _lines(table, {str: quoted, Moment: quoted}, before, "}\n", missing="null")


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


def _lines(
    table: Table,
    spellings: Mapping[type, Callable[[str], str]],
    before: Sequence[str],
    end: str,
    missing: str,
) -> Iterator[bytes]:
    """Each row as text: what comes `before` each cell, the cell, and at last the `end`."""
    names = np.array([*map(spellings[str], table.names), missing], dtype=object)

    def spelt(kind: type, cells: Any) -> Any:
        if kind is Name:
            return names[cells].tolist()
        spell = spellings.get(kind, str)
        texts = {cell: missing if cell is None else spell(f"{cell}") for cell in set(cells)}
        return list(map(texts.__getitem__, cells))

    # One list of every piece, filled a column at a time, is several times faster than row by row.
    row = [*chain.from_iterable((text, "") for text in before), end]
    for batch in table.batches:
        columns = [spelt(kind, batch[name]) for name, kind in table.columns.items()]
        pieces = row * len(columns[0])
        for place, column in enumerate(columns):
            pieces[2 * place + 1 :: len(row)] = column
        yield "".join(pieces).encode()


def _csv_cell(text: str) -> str:
    # Semicolons and tabs are quoted too: a spreadsheet that splits on them would start a new cell.
    cell = escape_cell(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
