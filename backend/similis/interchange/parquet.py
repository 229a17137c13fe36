"""The process that `formats.write_parquet` starts."""

import pickle
import signal
import sys
from contextlib import suppress
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from similis.interchange.formats import Moment, Name
from similis.interchange.streams import Pieces

_TYPES = {int: pa.int64(), float: pa.float64(), Moment: pa.timestamp("us", "UTC")}


def convert(messages: BinaryIO, replies: BinaryIO) -> None:
    """Take the columns and names, then batches, then None. Answer each with what it added."""
    columns, listed = pickle.load(messages)
    schema = pa.schema({name: _TYPES.get(kind, pa.string()) for name, kind in columns.items()})
    pieces = Pieces()

    def reply() -> None:
        pickle.dump(pieces.take(), replies)
        replies.flush()

    def array(kind: type, cells: Any) -> pa.Array:
        if kind is Name:
            return names.take(pa.array(cells, mask=cells < 0))
        return pa.array(cells, _TYPES[kind] if kind in (int, float) else pa.string())

    with pq.ParquetWriter(pieces, schema, compression="zstd") as writer:
        reply()
        names = pa.array(listed, pa.string())
        while batch := pickle.load(messages):
            arrays = {name: array(kind, batch[name]) for name, kind in columns.items()}
            writer.write_batch(pa.record_batch(arrays).cast(schema))
            reply()
    reply()


if __name__ == "__main__":
    # A download that is given up, or Ctrl-C, reaches this process as closed pipes.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(EOFError, pickle.UnpicklingError):
        convert(sys.stdin.buffer, sys.stdout.buffer)
