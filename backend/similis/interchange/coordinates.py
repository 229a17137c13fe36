"""An embedding as a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from similis.embedding.model import Model
from similis.interchange.formats import Table, write_csv

_ROWS_A_BATCH = 2000


def coordinates_csv(model: Model) -> Iterator[bytes]:
    """Pieces of a CSV file with each member's posterior mean and sd of each stimulus."""
    axes = [f"{of}_{axis + 1}" for of in ("mean", "sd") for axis in range(model.dimensions)]

    def batches() -> Iterator[dict[str, Any]]:
        for member, (mean, sd) in enumerate(zip(model.mean, model.sd, strict=True), 1):
            for start in range(0, len(mean), _ROWS_A_BATCH):
                part = slice(start, start + _ROWS_A_BATCH)
                numbers = np.hstack([mean[part], sd[part]], dtype=float).round(6)
                rows = {"stimulus": model.stimuli[part], "member": [member] * len(numbers)}
                yield rows | dict(zip(axes, numbers.T.tolist(), strict=True))

    return write_csv(
        Table({"stimulus": str, "member": int} | dict.fromkeys(axes, float), batches())
    )
