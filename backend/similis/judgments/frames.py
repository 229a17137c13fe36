"""Converts between the judgments table and arrays, and checks the table on the way."""

import re
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from similis.errors import SimilisError
from similis.judgments.arrays import MAX_REFERENCES, PAD, Judgments, plain_name

MAX_WEIGHT = 1e6

_PLAIN_COLUMNS = ("query", "session", "participant", "rt_ms", "weight", "origin", "round", "reason")
_NUMBERED_COLUMN = re.compile(r"(reference|choice)0*(\d+)")


def column_name(heading: Hashable) -> str:
    """The layout's name for a heading such as `Reference 1`; other headings stay as they are."""
    letters = re.sub(r"[\W_]", "", str(heading).casefold())
    if numbered := _NUMBERED_COLUMN.fullmatch(letters):
        return f"{numbered[1]}_{numbered[2]}"
    return next((name for name in _PLAIN_COLUMNS if name.replace("_", "") == letters), str(heading))


def stimulus_name(value: object) -> str:
    """A cell as text. Empty cells make pandas turn a column's 7 into 7.0, which is still "7"."""
    whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if whole else value)  # type: ignore[call-overload]


def from_frame(frame: pd.DataFrame, source: str = "The judgments") -> Judgments:
    """Arrays over the stimuli in order of name. A fault is reported with its row's index label."""
    frame = frame.rename(columns=column_name)
    shown, chosen = _check_columns(list(frame.columns), source)
    stimuli, codes = _encode([frame[name] for name in ("query", *shown, *chosen)])
    _refuse_two_spellings(stimuli, source)
    query, references, picks = codes[0], codes[1 : 1 + len(shown)], codes[1 + len(shown) :]

    def refuse(faulty: NDArray[np.bool_], describe: Callable[[int], str]) -> None:
        if faulty.any():
            row, others = int(faulty.argmax()), int(faulty.sum()) - 1
            more = f" The same goes for {others:,} more." if others else ""
            raise SimilisError(f"{source}, row {frame.index[row]}: {describe(row)}.{more}")

    refuse(query == PAD, lambda row: "the query is empty")
    refuse((references != PAD).sum(axis=0) < 2, lambda row: "it has fewer than two references")
    refuse(picks[0] == PAD, lambda row: "choice_1 is empty")
    refuse(_gaps(picks), lambda row: "an empty choice comes before a filled one")
    refuse(_repeats(references), lambda row: "the same reference appears twice")
    refuse(_repeats(picks), lambda row: "the same reference is chosen twice")
    if _gaps(references).any():
        order = np.argsort(references == PAD, axis=0, kind="stable")
        references = np.take_along_axis(references, order, axis=0)
    choices = np.full(picks.shape, PAD, dtype=np.int32)
    for position, reference in enumerate(references):
        choices[(picks == reference) & (picks != PAD)] = position
    stray = (choices == PAD) & (picks != PAD)
    refuse(
        stray.any(axis=0),
        lambda row: (
            f"the choice {stimuli[picks[stray[:, row].argmax(), row]]!r} is not among "
            "the references"
        ),
    )

    weight = np.ones(len(frame))
    if "weight" in frame:
        given = frame["weight"]
        weight = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
        weight[given.isna().to_numpy()] = 1
        refuse(weight < 0, lambda row: f"the weight {given.iloc[row]} is negative")
        refuse(
            ~(weight <= MAX_WEIGHT),
            lambda row: f"the weight {given.iloc[row]} is not a number from 0 to {MAX_WEIGHT:,.0f}",
        )
    # Labs often number each participant's sessions from 1, so both columns tell sessions apart.
    session, people = _groups(frame, "participant", "session"), _groups(frame, "participant")
    return Judgments(stimuli, query, references.T, choices.T, weight, session, participant=people)  # type: ignore[arg-type]


def to_frame(judgments: Judgments) -> pd.DataFrame:
    """The judgments table, without the columns that no trial fills."""
    picks = np.take_along_axis(judgments.references, judgments.choices, axis=1)
    picks[judgments.choices == PAD] = PAD
    names = np.array([*judgments.stimuli, None], dtype=object)
    columns = {"query": judgments.query}
    for kind, indexes in (("reference", judgments.references), ("choice", picks)):
        filled = [column for column in indexes.T if (column != PAD).any()]
        columns |= {f"{kind}_{number}": column for number, column in enumerate(filled, 1)}
    frame = pd.DataFrame({name: names[column] for name, column in columns.items()}, dtype="str")
    frame["weight"] = judgments.weight.astype(float)
    if (judgments.session != PAD).any():
        frame["session"] = pd.Series(judgments.session, dtype="str").where(judgments.session != PAD)
    return frame


def _check_columns(names: list[str], source: str) -> tuple[list[str], list[str]]:
    """The reference columns and the choice columns, each in order."""
    shown, chosen = (
        [f"{kind}_{number}" for number in range(1, MAX_REFERENCES + 1)]
        for kind in ("reference", "choice")
    )
    if missing := [name for name in ("query", *shown[:2], chosen[0]) if name not in names]:
        raise SimilisError(f"{source}: there is no column {', '.join(missing)}.")
    for name in names:
        known = name in (*_PLAIN_COLUMNS, *shown, *chosen)
        if known and names.count(name) > 1:
            raise SimilisError(f"{source}: there is more than one column {name}.")
        if not known and _NUMBERED_COLUMN.fullmatch(name.replace("_", "")):
            raise SimilisError(
                f"{source}: there is a column {name}, but references and choices are numbered "
                f"from 1 to {MAX_REFERENCES}."
            )
    present = [name for name in chosen if name in names]
    if present != chosen[: len(present)]:
        raise SimilisError(f"{source}: the choice columns skip a number.")
    return [name for name in shown if name in names], present


def _encode(columns: list[pd.Series]) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """The sorted names in the columns, and (columns, N) indexes into them."""
    codes = np.empty((len(columns), len(columns[0])), dtype=np.int32)
    names = []
    for row, column in zip(codes, columns, strict=True):
        row[:], values = pd.factorize(column)
        names.append([v if isinstance(v, str) else stimulus_name(v) for v in values.tolist()])
    stimuli = tuple(sorted(set().union(*names) - {""}))
    index = {name: position for position, name in enumerate(stimuli)} | {"": PAD}
    for row, found in zip(codes, names, strict=True):
        row[:] = np.array([*map(index.__getitem__, found), PAD], dtype=np.int32)[row]
    return stimuli, codes


def _refuse_two_spellings(stimuli: tuple[str, ...], source: str) -> None:
    """Files from a Mac and from Windows, joined, would otherwise split an image's judgments."""
    first: dict[str, str] = {}
    for name in stimuli:
        if (twin := first.setdefault(plain_name(name), name)) != name:
            raise SimilisError(
                f"{source}: {twin!a} and {name!a} are one name, spelt with other slashes or "
                "accents. Use one spelling."
            )


def _groups(frame: pd.DataFrame, *columns: str) -> NDArray[Any]:
    """A number for each combination of the columns' values, or `PAD` where all are empty."""
    keys = [frame[name] for name in columns if name in frame]
    if not keys:
        return np.full(len(frame), PAD)
    codes = np.concatenate([_encode([key])[1] for key in keys]).astype(np.int64) + 1
    combined = np.ravel_multi_index(tuple(codes), tuple(codes.max(axis=1, initial=0) + 1))
    return np.where(combined == 0, PAD, np.unique(combined, return_inverse=True)[1])


def _gaps(codes: NDArray[np.int32]) -> NDArray[Any]:
    return np.asarray(((codes[:-1] == PAD) & (codes[1:] != PAD)).any(axis=0))


def _repeats(codes: NDArray[np.int32]) -> NDArray[np.bool_]:
    repeated = np.zeros(codes.shape[1], dtype=bool)
    for position, column in enumerate(codes):
        repeated |= (codes[:position] == column).any(axis=0) & (column != PAD)
    return repeated
