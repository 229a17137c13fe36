"""A ready-made matrix of similarities or dissimilarities, such as one from brain data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from similis.errors import SimilisError
from similis.features.sources import FeatureTable, read_features
from similis.features.table import Features


@dataclass(frozen=True)
class Matrix:
    """A square `table`, with its columns in the order of its rows, and what `kind` it holds."""

    table: Features
    kind: str


def read_matrix(source: FeatureTable) -> Matrix:
    """A symmetric matrix, in any of the forms that features take.

    It holds similarities if its diagonal is higher than the rest, and else dissimilarities.
    """
    if isinstance(source, pd.DataFrame) and set(source.columns) == set(source.index):
        source = source.loc[:, source.index]
    table = read_features(source)
    values = table.values
    if values.shape[0] != values.shape[1]:
        raise SimilisError(
            f"The matrix in {table.source} is not square: it has {values.shape[0]:,} rows and "
            f"{values.shape[1]:,} columns of numbers."
        )
    # The tolerance allows for the rounding of a text file.
    tolerance = 1e-3 * np.ptp(values)
    for row, name in enumerate(table.stimuli):
        if (gaps := np.abs(values[row] - values[:, row])).max() > tolerance:
            raise SimilisError(
                f"The matrix in {table.source} is not symmetric, as for {name!r} and "
                f"{table.stimuli[gaps.argmax()]!r}. Fill both triangles, and put the columns in "
                "the order of the rows."
            )
    similar = values.diagonal().mean() > values.mean()
    return Matrix(table, "similarity" if similar else "dissimilarity")
