"""A fitted ensemble as plain arrays, and its file."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from similis.errors import SimilisError
from similis.judgments.archive import File, names_from, read_arrays, write_arrays
from similis.judgments.arrays import PAD, Trials

FORMAT_VERSION = 1


@dataclass(frozen=True)
class MemberRecord:
    """How one member was fitted.

    Attributes
    ----------
    fold
        Which twentieth of the trials it has never been trained on.
    heldout_loss
        Predictive nats a trial on that fold, or None while the fold is empty.
    resumed
        Whether it started from a member of the previous ensemble.
    steps
        Optimiser steps until it converged.
    prior_scale
        Learned sd of a coordinate about its prior mean, for each dimension that it has.
    feature_gain
        Learned size of the features' free loadings, relative to `prior_scale`; 0 if there
        were no features, or they predicted nothing and were set aside.
    sensitivity_spread
        Learned sd of the sessions' log sensitivities; 0 without sessions.
    widening
        The factor by which linear response widened the variational sd.
    clustering
        Learned share of each dimension's prior variance that lies between clusters; empty if
        features took the clusters' place.
    """

    fold: int
    heldout_loss: float | None
    resumed: bool
    steps: int
    prior_scale: list[float]
    feature_gain: float
    sensitivity_spread: float
    widening: float = 1.0
    clustering: list[float] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Model:
    """An ensemble of Gaussian posteriors over the positions of the stimuli.

    Members are separate fits: average their similarities, never their coordinates.

    Attributes
    ----------
    stimuli
        The n names.
    mean, sd
        (members, n, dimensions), scaled so that similarity is exp(-10 x distance).
    seed
        The seed of the fit.
    cutoff
        How many judgments the fit was given.
    features
        Where the features given for the prior came from, or None if there were none.
    dimensions_chosen_at
        The cutoff at which dimensionality was last chosen; 0 if it was given.
    records
        One for each member, or none if the arrays were not fitted by Similis.
    trials, trial_weight
        The trials behind the fit, without their answers, and their weights; None if unknown.
        Selection learns from them what has already been asked.
    """

    stimuli: tuple[str, ...]
    mean: NDArray[np.float32]
    sd: NDArray[np.float32]
    seed: int = 0
    cutoff: int = 0
    features: str | None = None
    dimensions_chosen_at: int = 0
    records: tuple[MemberRecord, ...] = ()
    trials: Trials | None = None
    trial_weight: NDArray[np.float32] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "stimuli", tuple(self.stimuli))
        object.__setattr__(self, "mean", np.ascontiguousarray(self.mean, dtype=np.float32))
        object.__setattr__(self, "sd", np.ascontiguousarray(self.sd, dtype=np.float32))
        shape = self.mean.shape
        if len(shape) != 3 or self.sd.shape != shape or shape[1] != len(self.stimuli) or 0 in shape:
            raise SimilisError(
                f"A model's mean and sd must both be members x {len(self.stimuli)} stimuli x "
                f"dimensions, not {shape} and {self.sd.shape}."
            )
        if not (np.isfinite(self.mean).all() and np.isfinite(self.sd).all() and self.sd.min() >= 0):
            raise SimilisError("A model's mean and sd must be finite, and its sd not negative.")
        if len(set(self.stimuli)) != len(self.stimuli):
            raise SimilisError("A model must name each stimulus once.")
        if self.trials:
            query, references = self.trials.query, self.trials.references
            in_range = query.min() >= 0 and max(query.max(), references.max()) < len(self.stimuli)
            if not in_range or references.min() < PAD or len(references) != len(query):
                raise SimilisError("A model's trials must be indexes into its stimuli.")

    def __repr__(self) -> str:
        return (
            f"<Model: {self.members} members, {len(self.stimuli):,} stimuli, "
            f"{self.dimensions} dimensions, {self.cutoff:,} judgments>"
        )

    @property
    def members(self) -> int:
        """The size of the ensemble."""
        return int(self.mean.shape[0])

    @property
    def dimensions(self) -> int:
        """The dimensionality of the largest member. A smaller one is flat in the rest."""
        return int(self.mean.shape[2])

    @property
    def heldout_loss(self) -> list[float | None]:
        """Each member's predictive nats a trial on the judgments that it held out."""
        return [record.heldout_loss for record in self.records]

    @property
    def sensitivity_spread(self) -> float:
        """How much sessions differ: the sd of their log sensitivities, averaged over members."""
        return float(np.mean([record.sensitivity_spread for record in self.records] or [0]))

    def save(self, file: File) -> None:
        """Write an `.npz` file."""
        about = {
            "features": self.features,
            "dimensions_chosen_at": self.dimensions_chosen_at,
            "records": [asdict(record) for record in self.records],
        }
        arrays: dict[str, ArrayLike] = {
            "stimulus": np.array(self.stimuli, dtype=str),
            "mean": self.mean,
            "sd": self.sd,
            "format_version": FORMAT_VERSION,
            "seed": self.seed,
            "cutoff": self.cutoff,
            "about": json.dumps(about),
        }
        if self.trials is not None:
            arrays |= {"query": self.trials.query, "references": self.trials.references}
        if self.trial_weight is not None:
            arrays["weight"] = self.trial_weight
        write_arrays(file, arrays)

    @classmethod
    def load(cls, file: File, *, trials: bool = True) -> Self:
        """Read a model file. Only `stimulus`, `mean` and `sd` are required.

        Its `trials` are most of it, and only choosing trials and forecasting need them.
        """
        unwanted = () if trials else ("query", "references", "weight")
        arrays = read_arrays(file, "model", ("stimulus", "mean", "sd"), unwanted)
        try:
            if int(arrays.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
                raise SimilisError("This model was saved by a newer Similis. Upgrade to read it.")
            about = json.loads(str(arrays.get("about", "{}")))
            records = tuple(MemberRecord(**record) for record in about.pop("records", ()))
            return cls(
                names_from(arrays["stimulus"]),
                arrays["mean"],
                arrays["sd"],
                seed=int(arrays.get("seed", 0)),
                cutoff=int(arrays.get("cutoff", 0)),
                records=records,
                trials=Trials(arrays["query"], arrays["references"]) if "query" in arrays else None,
                trial_weight=arrays.get("weight"),
                **about,
            )
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            raise SimilisError(f"This model file is damaged: {error}.") from error


def load(file: File) -> Model:
    """Read a model that `Model.save` or `similis fit` wrote."""
    return Model.load(file)
