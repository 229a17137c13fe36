"""The axes on which a study's members agree, under the names that its researchers gave them."""

from functools import lru_cache
from typing import Any

import numpy as np
from django.db import transaction

from similis.analysis.axes import REPRODUCIBLE, Axes, shared_axes
from similis.judgments.arrays import index_in
from similis_server.core.refusals import Conflict, NotFound
from similis_server.rounds.models import DimensionName, Round
from similis_server.rounds.neighbours import stored_model
from similis_server.studies import files

_SHOWN_AN_END = 4
_STIMULI_TO_KNOW_IT_BY = 300


def dimensions_of(fitted: Round, first: str = "", second: str = "") -> list[dict[str, Any]]:
    """The reproducible axes. Given two stimuli, each has its share of their squared distance."""
    study, (stimuli, axes) = fitted.study, _axes(fitted.model_file)
    retired = study.stimuli.filter(index__in=study.retired).values_list("name", flat=True)
    shown = np.setdiff1d(np.arange(len(stimuli)), index_in(list(retired), stimuli))
    ranked = shown[np.argsort(-axes.values[shown][:, axes.reproducible].T, axis=1, kind="stable")]
    ends = {"top": ranked[:, :_SHOWN_AN_END], "bottom": ranked[:, -_SHOWN_AN_END:]}
    wanted = {stimuli[index] for rows in ends.values() for index in rows.flat}
    images = {
        image["name"]: {key: image[key] for key in ("index", "name", "image")}
        for image in files.each_stimulus(study, study.stimuli.filter(name__in=wanted))
    }
    names, shares, parts = _names(fitted), axes.shares(), None
    if first or second:
        pair = index_in([first, second], stimuli)
        if pair.min() < 0:
            lacking = (first, second)[int(pair.argmin())]
            raise NotFound(f"The model has no {study.medium} named {lacking!r}.", "not_found")
        parts = axes.contributions(*pair.tolist())
    return [
        {
            "number": axis + 1,
            "name": names[axis][0].name if axis in names else "",
            "reproducibility": float(axes.reproducibility[axis]),
            "share": float(shares[axis]),
            "contribution": None if parts is None else float(parts[axis] / (parts.sum() or 1)),
            **{end: [images[stimuli[index]] for index in rows[axis]] for end, rows in ends.items()},
        }
        for axis in range(len(ranked))
    ]


def name_dimension(fitted: Round, seen_in: int, number: int, name: str) -> None:
    """Name the axis that has this number in round `seen_in`. An empty name takes its name away."""
    if seen_in != fitted.number:
        raise Conflict(
            "A newer model has arrived, whose dimensions may differ. Reload the page.", "stale"
        )
    stimuli, axes = _axes(fitted.model_file)
    if not 1 <= number <= axes.reproducible.sum():
        raise NotFound(f"There is no reproducible dimension {number}.", "not_found")
    rows = range(0, len(stimuli), -(-len(stimuli) // _STIMULI_TO_KNOW_IT_BY))
    values = {stimuli[row]: round(float(axes.values[row, number - 1]), 4) for row in rows}
    earlier = [each.pk for each in _names(fitted).get(number - 1, [])]
    with transaction.atomic():
        DimensionName.objects.filter(pk__in=earlier).delete()
        if name:
            DimensionName.objects.create(study=fitted.study, name=name, values=values)


def _names(fitted: Round) -> dict[int, list[DimensionName]]:
    """The names that fit each axis, newest first. A refit may reorder axes or turn them round."""
    stimuli, axes = _axes(fitted.model_file)
    found: dict[int, list[DimensionName]] = {}
    for given in fitted.study.dimension_names.order_by("-pk"):
        rows, values = index_in(list(given.values), stimuli), np.array([*given.values.values()])
        if (known := rows >= 0).sum() > 1 and axes.reproducible.any():
            with np.errstate(invalid="ignore", divide="ignore"):
                alike = np.corrcoef(values[known], axes.values[rows[known]].T)[0, 1:]
            alike = np.nan_to_num(np.abs(alike)) * axes.reproducible
            if alike.max() >= REPRODUCIBLE:
                found.setdefault(int(alike.argmax()), []).append(given)
    return found


@lru_cache(maxsize=1)
def _axes(model_file: str) -> tuple[tuple[str, ...], Axes]:
    model = stored_model(model_file)
    return model.stimuli, shared_axes(model)
