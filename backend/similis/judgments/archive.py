"""Named arrays in `.npz` files, without pickles."""

import os
import zipfile
import zlib
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from similis.errors import SimilisError
from similis.files import whole_file
from similis.tables.limits import check_archive

File = str | os.PathLike[str] | IO[bytes]
"""A path, or a file opened in binary mode."""

DAMAGE = (ValueError, EOFError, MemoryError, OverflowError, zipfile.BadZipFile, zlib.error)
"""What NumPy raises for a bad file. A header may claim an array of any size."""


def write_arrays(file: File, arrays: Mapping[str, ArrayLike]) -> None:
    """Write under exactly the name given. A failed write leaves an older file as it was."""
    named: dict[str, Any] = dict(arrays)
    with whole_file(Path(file)) if isinstance(file, str | os.PathLike) else nullcontext(file) as to:
        np.savez(to, allow_pickle=False, **named)


def read_arrays(
    file: File,
    kind: str,
    required: Collection[str],
    unwanted: Collection[str] = (),
    name: str = "This",
) -> dict[str, NDArray[Any]]:
    """Read the arrays of a file, which messages call a `kind` file."""
    name = os.fspath(file) if isinstance(file, str | os.PathLike) else name
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:  # type: ignore[arg-type]
            check_archive(name, archive.zip)  # type: ignore[arg-type]
            arrays = {key: np.asarray(archive[key]) for key in archive if key not in unwanted}
    except DAMAGE as error:
        raise SimilisError(
            f"{name} is not a {kind} file: expected an intact .npz of plain arrays ({error})."
        ) from error
    if missing := [key for key in required if key not in arrays]:
        raise SimilisError(f"{name} is not a {kind} file: it lacks {', '.join(missing)}.")
    return arrays


def names_from(array: NDArray[Any]) -> tuple[str, ...]:
    """Stimulus names as text, whether they were saved as text, bytes or numbers."""
    text = np.strings.decode(array, "utf-8") if array.dtype.kind == "S" else array.astype(str)
    return tuple(text.ravel().tolist())
