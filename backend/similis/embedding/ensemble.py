"""Fits an ensemble as Roads & Love (2021) do, in steps that separate processes can share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from similis.embedding.dimensions import choose_dimensions
from similis.embedding.folds import FOLDS, assign_folds
from similis.embedding.member import fit_posterior, reproducible
from similis.embedding.model import MemberRecord, Model
from similis.embedding.prior import feature_basis
from similis.embedding.start import warm_start
from similis.errors import SimilisError
from similis.features.table import Features
from similis.judgments.arrays import Judgments
from similis.progress import Progress, silent

MAX_MEMBERS = FOLDS
MAX_DIMENSIONS = 128
_GROWTH_TO_CHOOSE_AGAIN = 1.5


class MemberPlan(TypedDict):
    """The fold that a member holds out, and the previous member that it resumes, if any."""

    fold: int
    resumes: int | None


class Plan(TypedDict):
    """All that the members must agree on, as plain JSON."""

    seed: int
    dimensions: int
    dimensions_chosen_at: int
    members: list[MemberPlan]


def fit_ensemble(
    judgments: Judgments,
    *,
    members: int = 3,
    dimensions: int | None = None,
    features: Features | None = None,
    previous: Model | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Plan, fit and combine in this process."""
    progress(0, members + 1)
    plan = plan_ensemble(
        judgments,
        members=members,
        dimensions=dimensions,
        features=features,
        previous=previous,
        seed=seed,
    )
    fitted = []
    for index in range(members):
        progress(index + 1, members + 1)
        fitted.append(fit_member(judgments, plan, index, features, previous))
    progress(members + 1, members + 1)
    return combine(fitted)


def plan_ensemble(
    judgments: Judgments,
    *,
    members: int = 3,
    dimensions: int | None = None,
    features: Features | None = None,
    previous: Model | None = None,
    seed: int = 0,
) -> Plan:
    """Decide the dimensionality, who resumes, and what each member holds out.

    Dimensionality, if not given, is chosen by trial fits: at first, and when the judgments have
    grown by half since the last choice. If it changes, or the features do, every member restarts.
    """
    for name, value, low, high in (
        ("members", members, 1, MAX_MEMBERS),
        ("dimensions", 1 if dimensions is None else dimensions, 1, MAX_DIMENSIONS),
        ("seed", seed, 0, 2**63 - 1),
    ):
        if not isinstance(value, int | np.integer) or not low <= value <= high:
            raise SimilisError(f"{name} must be a whole number from {low} to {high}, not {value}.")
    usable = _usable(judgments)
    if previous is not None and not _can_follow(previous, judgments, features):
        previous = None
    chosen_at = 0
    if dimensions is None and previous is not None and not _outgrown(previous, judgments):
        dimensions = previous.dimensions
        chosen_at = previous.dimensions_chosen_at or previous.cutoff
    elif dimensions is None:
        with reproducible():
            basis = feature_basis(features, judgments.stimuli)
            guess = previous.dimensions if previous else None
            dimensions, chosen_at = choose_dimensions(usable, basis, guess, seed), len(judgments)

    resumed = (
        _best_members(previous, members) if previous and previous.dimensions == dimensions else []
    )
    plans = [MemberPlan(fold=fold, resumes=index) for index, fold in resumed]
    # When trials are few or repeated, a fold can hold much of the data: such folds come last.
    crowded = np.bincount(assign_folds(usable), minlength=FOLDS) > len(usable) / 8
    shuffled = np.random.default_rng(seed).permutation(FOLDS).tolist()
    free = sorted(
        (f for f in shuffled if f not in dict(resumed).values()), key=lambda f: crowded[f]
    )
    plans += [MemberPlan(fold=fold, resumes=None) for fold in free[: members - len(plans)]]
    return Plan(
        seed=int(seed), dimensions=int(dimensions), dimensions_chosen_at=chosen_at, members=plans
    )


def fit_member(
    judgments: Judgments,
    plan: Plan,
    index: int,
    features: Features | None = None,
    previous: Model | None = None,
) -> Model:
    """Fit one member of a plan, given the arguments that the plan was made from."""
    member, usable = plan["members"][index], _usable(judgments)
    held = assign_folds(usable) == member["fold"]
    held &= not held.all()
    with reproducible():
        basis, start = feature_basis(features, judgments.stimuli), None
        if previous is not None and member["resumes"] is not None:
            start = warm_start(previous, member["resumes"], judgments.stimuli, basis)
        rng = np.random.default_rng([plan["seed"], index])
        fitted, losses, resumed, steps, widening = fit_posterior(
            usable.subset(~held), usable.subset(held), plan["dimensions"], basis, start, rng
        )
    record = MemberRecord(
        fold=member["fold"],
        heldout_loss=float(np.average(losses, weights=usable.weight[held])) if held.any() else None,
        resumed=resumed,
        steps=steps,
        prior_scale=fitted.prior_scale.tolist(),
        feature_gain=fitted.feature_gain,
        sensitivity_spread=fitted.sensitivity_spread,
        widening=widening,
        clustering=list(fitted.clustering),
    )
    return Model(
        judgments.stimuli,
        fitted.mean[None],
        fitted.sd[None],
        seed=plan["seed"],
        cutoff=len(judgments),
        features=features.source if features else None,
        dimensions_chosen_at=plan["dimensions_chosen_at"],
        records=(record,),
        trials=usable.trials,
        trial_weight=usable.weight,
    )


def combine(members: Sequence[Model]) -> Model:
    """Join the members of one plan, in its order."""
    return replace(
        members[0],
        mean=np.concatenate([member.mean for member in members]),
        sd=np.concatenate([member.sd for member in members]),
        records=tuple(record for member in members for record in member.records),
    )


def _usable(judgments: Judgments) -> Judgments:
    if not (usable := judgments.usable()):
        raise SimilisError(
            "There is nothing to fit: no judgments, or only catch trials and weight 0."
        )
    return usable


def _can_follow(previous: Model, judgments: Judgments, features: Features | None) -> bool:
    same_prior = previous.features == (features.source if features else None)
    return same_prior and not set(previous.stimuli).isdisjoint(judgments.stimuli)


def _outgrown(previous: Model, judgments: Judgments) -> bool:
    since = previous.dimensions_chosen_at or previous.cutoff
    return len(judgments) >= _GROWTH_TO_CHOOSE_AGAIN * since


def _best_members(previous: Model, members: int) -> list[tuple[int, int]]:
    """The index and fold of all but the worst member. A lone member resumes."""
    losses = [math.inf if loss is None else loss for loss in previous.heldout_loss]
    best = sorted(range(len(losses)), key=losses.__getitem__)[: max(members - 1, 1)]
    return [(index, previous.records[index].fold) for index in sorted(best)]
