"""Files that are written a batch at a time, so that memory stays flat however long they are."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

_BYTES_A_PIECE = 1 << 20


class Pieces(io.RawIOBase):
    """A file that can only be written, and that hands on what it has received."""

    def __init__(self) -> None:
        self._received: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._received.append(bytes(data))
        return len(self._received[-1])

    def take(self) -> bytes:
        """All that was written since the last call."""
        received, self._received = self._received, []
        return b"".join(received)


@dataclass
class _Spool:
    """An array that grows on disk."""

    file: IO[bytes]
    sample: NDArray[Any]
    rows: int = 0

    def header(self) -> dict[str, Any]:
        shape = (self.rows, *self.sample.shape[1:])
        return np.lib.format.header_data_from_array_1_0(self.sample) | {"shape": shape}


def stream_npz(first: Arrays, batches: Iterable[Arrays]) -> Iterator[bytes]:
    """Pieces of an `.npz` file: the arrays of `first`, then each name's batches end to end.

    An array's header states its length, so the batches wait in temporary files until the last.
    """
    pieces, spools = Pieces(), dict[str, _Spool]()
    with ExitStack() as stack, zipfile.ZipFile(pieces, "w") as archive:
        for name, array in first.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        yield pieces.take()
        for batch in batches:
            for name, array in batch.items():
                if name not in spools:
                    spools[name] = _Spool(stack.enter_context(TemporaryFile()), array[:0].copy())
                spools[name].file.write(array.tobytes())
                spools[name].rows += len(array)
        for name, spool in spools.items():
            spool.file.seek(0)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, spool.header())
                while data := spool.file.read(_BYTES_A_PIECE):
                    member.write(data)
                    yield pieces.take()
    yield pieces.take()
