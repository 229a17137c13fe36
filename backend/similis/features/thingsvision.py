"""Reads what thingsvision saves: an array of features, and `file_names.txt` for its rows."""

import posixpath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.errors import SimilisError
from similis.features.table import Features
from similis.files import open_text
from similis.judgments.arrays import plain_name

NAMES = "file_names.txt"
_ARRAYS = ("features.npy", "features.hdf5", "features.txt")


def is_thingsvision(path: Path) -> bool:
    """Whether this is a folder or a bare array, neither of which names its rows itself."""
    beside_names = path.name in _ARRAYS and (path.parent / NAMES).exists()
    return path.is_dir() or path.suffix.lower() == ".npy" or beside_names


def read_thingsvision(path: Path) -> Features:
    """The features in its output folder, or in one array that lies beside the names."""
    folder = path if path.is_dir() else path.parent
    arrays = [folder / name for name in _ARRAYS] if path.is_dir() else [path]
    file = next((array for array in arrays if array.is_file()), None)
    if file is None:
        raise SimilisError(f"There is no features file {arrays[0]}.")
    if not (folder / NAMES).is_file():
        raise SimilisError(
            f"{file} holds no names. It needs {NAMES} beside it, with each row's image on a line. "
            "Or save an .npz with `stimulus` and `features`."
        )
    with open_text(folder / NAMES) as text:
        names = [plain_name(name) for line in text if (name := line.strip())]
    values = _array(file)
    if values.ndim < 2 or len(values) != len(names) or not names:
        raise SimilisError(
            f"{folder / NAMES} names {len(names):,} images, but {file.name} has the shape "
            f"{values.shape}."
        )
    source = f"{folder.resolve().name}/{file.name}"
    return Features(_relative(names), values.reshape(len(names), -1), source)


def _array(file: Path) -> NDArray[Any]:
    try:
        if file.suffix == ".txt":
            with open_text(file) as text:
                return np.loadtxt(text, np.float32, ndmin=2)
        if file.suffix == ".hdf5":
            import h5py  # Deferred: few files need it.

            with h5py.File(file) as saved:
                return np.asarray(saved["features"])
        # Mapped, a header that claims more than the file holds is refused before any allocation.
        return np.array(np.lib.format.open_memmap(file, "r"))
    except (ValueError, KeyError, OSError, EOFError) as error:
        raise SimilisError(f"{file} is not an array of features: {error}") from error


def _relative(names: list[str]) -> tuple[str, ...]:
    """Images in class folders are listed with the path that led to them, and stimuli without."""
    paths = [posixpath.normpath(name).split("/") for name in names]
    roots = [parts[:-2] for parts in paths]
    shared = next(
        (at for at, level in enumerate(zip(*roots, strict=False)) if len(set(level)) > 1),
        min(map(len, roots)),
    )
    return tuple("/".join(parts[shared:]) for parts in paths)
