"""One table, written a batch at a time as CSV, JSON Lines or Parquet."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from similis.interchange.streams import Pieces
from similis.judgments.cells import escape_cell

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}


@dataclass(frozen=True)
class Table:
    """Rows on their way out. `batches` is read once.

    Attributes
    ----------
    names, indexed
        The columns in `indexed` hold indexes into `names`, so each name is spelt only once.
    nested
        Columns whose text is JSON.
    """

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    names: Sequence[str] = ()
    indexed: Collection[str] = ()
    nested: Collection[str] = ()


def plain_table(columns: Mapping[str, type], batches: Iterable[Sequence[Sequence[Any]]]) -> Table:
    """A table from lists of rows whose cells are text, whole numbers or floats."""
    schema = pa.schema({name: _TYPES[kind] for name, kind in columns.items()})
    turned = (list(zip(*rows, strict=True)) for rows in batches if rows)
    return Table(schema, (pa.record_batch(cells, schema=schema) for cells in turned))


def write_csv(table: Table) -> Iterator[bytes]:
    """Text that a spreadsheet would run gains an apostrophe, which `read_judgments` takes off."""
    yield ",".join(table.schema.names).encode() + b"\r\n"
    before = ["", *[","] * (len(table.schema) - 1)]
    yield from _lines(table, _csv_cell, _csv_cell, before, "\r\n", missing="")


def write_jsonl(table: Table) -> Iterator[bytes]:
    """An object a line, with text exactly as it is."""
    before = [f'{"," if place else "{"}"{name}":' for place, name in enumerate(table.schema.names)]
    spell = json.JSONEncoder(ensure_ascii=False).encode
    yield from _lines(table, spell, str, before, "}\n", missing="null")


def write_parquet(table: Table) -> Iterator[bytes]:
    """A row group a batch, with text exactly as it is."""
    fields = [f.with_type(pa.string()) if f.name in table.indexed else f for f in table.schema]
    schema, pieces, names = pa.schema(fields), Pieces(), pa.array(table.names, pa.string())
    with pq.ParquetWriter(pieces, schema, compression="zstd") as writer:
        yield pieces.take()
        for batch in table.batches:
            columns = [
                names.take(batch[n]) if n in table.indexed else batch[n] for n in schema.names
            ]
            writer.write_batch(pa.record_batch(columns, schema=schema))
            yield pieces.take()
    yield pieces.take()


WRITERS = {"csv": write_csv, "jsonl": write_jsonl, "parquet": write_parquet}


def _lines(
    table: Table,
    spell: Callable[[str], str],
    spell_nested: Callable[[str], str],
    before: Sequence[str],
    end: str,
    missing: str,
) -> Iterator[bytes]:
    """Each row as text: what comes `before` each cell, the cell, and at last the `end`."""
    names = pa.array(map(spell, table.names), pa.string())

    def text(name: str, column: pa.Array) -> pa.Array:
        if name in table.indexed:
            return names.take(column)
        if pa.types.is_timestamp(column.type):
            plain = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
            quote = '"' if spell("") else ""
            moments = pc.replace_substring(plain, " ", "T")
            return pc.binary_join_element_wise(quote, moments, f"+00:00{quote}", "")
        if not pa.types.is_string(column.type):
            return column.cast(pa.string())
        coded = column.dictionary_encode()
        spelt = map(spell_nested if name in table.nested else spell, coded.dictionary.to_pylist())
        return pa.array(spelt, pa.string()).take(coded.indices)

    for batch in table.batches:
        cells = (text(name, batch[name]) for name in table.schema.names)
        parts = [part for pair in zip(before, cells, strict=True) for part in pair]
        lines = pc.binary_join_element_wise(
            *parts, end, "", null_handling="replace", null_replacement=missing
        )
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        yield whole[0].as_buffer().to_pybytes()


def _csv_cell(text: str) -> str:
    # Semicolons and tabs are quoted too: a spreadsheet that splits on them would start a new cell.
    cell = escape_cell(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
