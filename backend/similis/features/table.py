"""Features of stimuli, and their files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from similis.errors import SimilisError
from similis.judgments.archive import File, names_from, read_arrays, write_arrays
from similis.judgments.arrays import index_in, plain_name

DEFAULT_MODEL = "facebook/dinov2-small"


@dataclass(frozen=True, eq=False)
class Features:
    """`values` (n, k) for n named `stimuli`, and the `source` that models will record."""

    stimuli: tuple[str, ...]
    values: NDArray[np.float32]
    source: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "stimuli", tuple(self.stimuli))
        try:
            object.__setattr__(self, "values", np.ascontiguousarray(self.values, dtype=np.float32))
        except (TypeError, ValueError) as error:
            raise SimilisError(f"Features must be numbers: {error}.") from error
        shape = self.values.shape
        if len(shape) != 2 or shape[0] != len(self.stimuli) or 0 in shape:
            raise SimilisError(
                f"Features need one row of numbers for each of their {len(self.stimuli):,} "
                f"stimuli, not an array of shape {shape}."
            )
        finite = np.isfinite(self.values).all(axis=1)
        if not finite.all():
            raise SimilisError(
                f"The features of {self.stimuli[finite.argmin()]!r} are not all finite numbers."
            )
        seen: set[str] = set()
        for name in self.stimuli:
            if name in seen:
                raise SimilisError(f"The features name {name!r} more than once.")
            seen.add(name)

    def __repr__(self) -> str:
        return f"<Features: {len(self.stimuli):,} x {self.values.shape[1]:,} from {self.source}>"

    def rows_of(self, stimuli: Sequence[str]) -> NDArray[np.int32]:
        """Each stimulus's row or -1, however an operating system spelt its path."""
        rows = index_in(list(map(plain_name, stimuli)), list(map(plain_name, self.stimuli)))
        if len(rows) and (rows < 0).all():
            raise SimilisError(
                f"The features name none of the stimuli: they have names like "
                f"{self.stimuli[0]!r}, and the stimuli like {stimuli[0]!r}."
            )
        return rows

    def save(self, file: File) -> None:
        """Write an `.npz` file."""
        names = np.array(self.stimuli, dtype=str)
        write_arrays(file, {"stimulus": names, "features": self.values, "source": self.source})

    @classmethod
    def load(cls, file: File, source: str = "a features file") -> Self:
        """Read an `.npz` file. `source` stands in if the file names none."""
        arrays = read_arrays(file, "features", ("stimulus", "features"))
        names = names_from(arrays["stimulus"])
        return cls(names, arrays["features"], str(arrays.get("source", source)))
