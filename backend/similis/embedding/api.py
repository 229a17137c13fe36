"""Fitting and scoring on tables and paths, as `import similis` offers them."""

import os

import pandas as pd

from similis.embedding.model import Model
from similis.embedding.scoring import Score, score_model
from similis.features.reading import read_features
from similis.features.table import Features
from similis.judgments.arrays import Judgments
from similis.judgments.frames import from_frame
from similis.judgments.reading import FilePath, read_judgment_arrays
from similis.progress import Progress, silent


def fit(
    judgments: pd.DataFrame | Judgments | FilePath,
    dimensions: int | None = None,
    members: int = 3,
    features: pd.DataFrame | Features | FilePath | None = None,
    previous: Model | FilePath | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Fit an ensemble of variational embeddings to ranked similarity judgments.

    Parameters
    ----------
    judgments
        A table with `query`, `reference_1`..., `choice_1`... and optionally `weight` and
        `session`, or a file that `read_judgments` takes.
    dimensions
        Chosen by held-out cross-entropy if not given.
    members
        How many embeddings to fit. Each holds out a different 5% of the trials.
    features
        A prior for the positions: a features file, or a DataFrame indexed by stimulus. Stimuli
        that have features but no judgments are placed too.
    previous
        An earlier model. All but its worst member resume, and its stimuli are kept.
    seed
        The same seed gives the same model.
    """
    from similis.embedding.ensemble import fit_ensemble  # Deferred: scoring needs no torch.

    arrays = as_judgments(judgments)
    if isinstance(previous, str | os.PathLike):
        previous = Model.load(previous)
    stimuli = tuple(dict.fromkeys((*(previous.stimuli if previous else ()), *arrays.stimuli)))
    table = None if features is None else read_features(features)
    if table is not None:
        named = set(table.rows_of(stimuli).tolist())
        stimuli += tuple(name for row, name in enumerate(table.stimuli) if row not in named)
    return fit_ensemble(
        arrays.over(stimuli),
        members=members,
        dimensions=dimensions,
        features=table,
        previous=previous,
        seed=seed,
        progress=progress,
    )


def score(model: Model, judgments: pd.DataFrame | Judgments | FilePath, seed: int = 0) -> Score:
    """The model's `log_loss` and `triplet_accuracy`, and the number of `judgments` scored."""
    return score_model(model, as_judgments(judgments), seed)


def as_judgments(judgments: pd.DataFrame | Judgments | FilePath) -> Judgments:
    """Checked arrays from a table, a file or arrays."""
    if isinstance(judgments, Judgments):
        return judgments
    if isinstance(judgments, pd.DataFrame):
        return from_frame(judgments)
    return read_judgment_arrays(judgments)
