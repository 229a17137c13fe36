"""Fits an ensemble as Roads & Love (2021) do, in steps that separate processes can share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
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
_FLAT_SD = 1e-6


class MemberPlan(TypedDict):
    """A member's dimensionality, the fold that it holds out, and the member that it resumes."""

    dimensions: int
    fold: int
    resumes: int | None


class Plan(TypedDict):
    """All that the members must agree on, as plain JSON."""

    seed: int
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
    grown by half since the last choice. A member restarts if its own changes, or the features do.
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
    sizes: Sequence[int]
    if dimensions is not None:
        sizes, chosen_at = [int(dimensions)], 0
    elif previous is not None and not _outgrown(previous, judgments):
        sizes = [len(record.prior_scale) for record in previous.records] or [previous.dimensions]
        chosen_at = previous.dimensions_chosen_at or previous.cutoff
    else:
        with reproducible():
            basis = feature_basis(features, judgments.stimuli)
            guess = previous.dimensions if previous else None
            sizes, chosen_at = choose_dimensions(usable, basis, guess, seed), len(judgments)

    vacant, plans = list(islice(cycle(sizes), members)), []
    for index, record in _best_members(previous, members) if previous else []:
        if (size := len(record.prior_scale)) in vacant:
            vacant.remove(size)
            plans.append(MemberPlan(dimensions=size, fold=record.fold, resumes=index))
    # When trials are few or repeated, a fold can hold much of the data: such folds come last.
    crowded = np.bincount(assign_folds(usable), minlength=FOLDS) > len(usable) / 8
    shuffled = np.random.default_rng(seed).permutation(FOLDS).tolist()
    taken = {plan["fold"] for plan in plans}
    free = sorted((fold for fold in shuffled if fold not in taken), key=lambda fold: crowded[fold])
    for size, fold in zip(vacant, free, strict=False):
        plans.append(MemberPlan(dimensions=size, fold=fold, resumes=None))
    # Selection works in the first member's coordinates, so that one must have them all.
    plans.sort(key=lambda plan: -plan["dimensions"])
    return Plan(seed=int(seed), dimensions_chosen_at=chosen_at, members=plans)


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
            usable.subset(~held), usable.subset(held), member["dimensions"], basis, start, rng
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
    """Join the members of one plan, in its order. Dimensions that one lacks are left flat."""
    lacking = [((0, 0), (0, 0), (0, members[0].dimensions - each.dimensions)) for each in members]
    padded = list(zip(members, lacking, strict=True))
    return replace(
        members[0],
        mean=np.concatenate([np.pad(each.mean, pad) for each, pad in padded]),
        sd=np.concatenate([np.pad(each.sd, pad, constant_values=_FLAT_SD) for each, pad in padded]),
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


def _best_members(previous: Model, members: int) -> list[tuple[int, MemberRecord]]:
    """The index and record of all but the worst member. A lone member resumes."""
    losses = [math.inf if loss is None else loss for loss in previous.heldout_loss]
    best = sorted(range(len(losses)), key=losses.__getitem__)[: max(members - 1, 1)]
    return [(index, previous.records[index]) for index in sorted(best)]
