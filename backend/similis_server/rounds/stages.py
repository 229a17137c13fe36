"""A round as a chain of jobs: prepare, fit, combine, select, publish and finish.

Stages hand each other files. Each returns the function that records its files and enqueues
what comes next, which `jobs.running` calls exactly once. Only compute workers import this.
"""

import json
import logging
import math
from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from itertools import pairwise
from statistics import fmean
from typing import BinaryIO, TypeVar, cast

import numpy as np
from django.db import transaction
from django.utils import timezone

from similis.embedding import ensemble
from similis.embedding.convergence import measure_convergence
from similis.embedding.model import Model
from similis.forecast.estimate import make_forecast
from similis.judgments.arrays import Judgments
from similis.selection.plan import Plan, plan_selection, select_part
from similis.selection.sizes import Strategy
from similis_server.core import sql
from similis_server.core.jobs.leases import Commit, enqueue
from similis_server.core.jobs.models import Job
from similis_server.participation import pool
from similis_server.participation.models import PooledTrial
from similis_server.rounds import inputs, schedule
from similis_server.rounds.maps import store_map
from similis_server.rounds.models import Round, fits, latest_fit
from similis_server.studies import files
from similis_server.studies.features import load_features
from similis_server.studies.models import Study

logger = logging.getLogger(__name__)
T = TypeVar("T")

# Answers wait while SQLite writes a slice, so slices are small.
_TRIALS_A_SLICE = 400


def prepare(round_id: int) -> Commit:
    """Fix the judgments that the round sees, and plan the ensemble if anything is new."""
    current = _round(round_id)
    study, last = current.study, _foundation(current)
    snapshot = inputs.take_snapshot(study)
    if not len(snapshot.training):
        return partial(_end, round_id)

    work = {
        "training": _store(current, "training.npz", snapshot.training.save),
        "probes": _store(current, "probes.npz", snapshot.probes.save),
        "indexes": _store_json(current, "indexes", snapshot.indexes.tolist()),
    }
    digest = inputs.digest(study, snapshot.training)
    fields = {"inputs_digest": digest, "stimuli": len(snapshot.indexes)}
    if last and last.inputs_digest == digest:
        return partial(_advance, round_id, work, fields, "compute.combine_round")

    plan = ensemble.plan_ensemble(
        snapshot.training,
        dimensions=study.dimensions,
        features=load_features(study.feature_files),
        previous=_model_of(last),
        seed=current.seed,
    )
    work["fit"] = _store_json(current, "fit", {"plan": plan, "features": study.feature_files})
    fields["refitted"] = True
    return partial(_advance, round_id, work, fields, "compute.fit_member", len(plan["members"]))


def fit_member(round_id: int, part: int) -> Commit:
    """Fit one member of the ensemble."""
    current = _round(round_id)
    fit = _fetch(current, "fit", json.load)
    member = ensemble.fit_member(
        _fetch(current, "training", Judgments.load),
        fit["plan"],
        part,
        features=load_features(fit["features"]),
        previous=_model_of(_foundation(current)),
    )
    work = {f"member {part}": _store(current, f"member-{part}.npz", member.save)}
    return partial(_advance, round_id, work, {}, "compute.combine_round")


def combine(round_id: int) -> Commit:
    """Join the members, measure convergence and plan the selection."""
    current = _round(round_id)
    study, last = current.study, latest_fit(current.study)
    training = _fetch(current, "training", Judgments.load)
    if current.refitted or last is None:
        model = ensemble.combine(_fetch_parts(current, "member", Model.load))
        fields = _describe(current, model, training, last)
    else:
        model = files.fetch(last.model_file, Model.load)
        fields = {"model_file": last.model_file}
    fields["trials"] = count = schedule.trials_wanted(study)
    plan = plan_selection(
        model,
        count,
        strategy=cast(Strategy, study.strategy),
        references=study.references,
        choose=study.choose,
        seed=current.seed,
        history=training,
        pending=inputs.pending_trials(study, np.array(_fetch(current, "indexes", json.load))),
    )
    work = {"selection": _store(current, "selection.npz", plan.save)}
    return partial(_advance, round_id, work, fields, "compute.select_trials", plan.parts)


def select_trials(round_id: int, part: int) -> Commit:
    """Choose the trials of some of the round's queries."""
    current = _round(round_id)
    model = files.fetch(current.model_file, Model.load)
    chosen = select_part(model, _fetch(current, "selection", Plan.load), part)
    indexes = np.array(_fetch(current, "indexes", json.load))
    rows = zip(
        indexes[chosen.trials.query].tolist(),
        indexes[chosen.trials.references[:, : current.study.references]].tolist(),
        chosen.origin.tolist(),
        strict=True,
    )
    work = {f"trials {part}": _store_json(current, f"trials-{part}", list(rows))}
    return partial(_advance, round_id, work, {}, "compute.publish_trials", _slices(current))


def publish(round_id: int, part: int) -> Commit:
    """Put a slice of the trials in the pool. They are shuffled, so that each session gets a mix."""
    current = _round(round_id)
    chosen = [row for rows in _fetch_parts(current, "trials", json.load) for row in rows]
    order = np.random.default_rng(current.seed).permutation(len(chosen))
    names = ["query", "references", "origin", "study_id", "round_number", "repeat"]
    about = [current.study_id, current.number, False]
    trials = [chosen[index] + about for index in order[part :: _slices(current)]]

    def commit() -> None:
        sql.insert(PooledTrial, names, trials)
        _advance(round_id, {}, {}, "compute.finish_round")

    return commit


def finish(round_id: int) -> Commit:
    """End the round, and with it what earlier rounds left in the pool."""
    prune_models(_round(round_id).study)
    return partial(_end, round_id)


def fail(reason: str, round_id: int, part: int = 0) -> None:
    """End the round as failed. The study keeps its last good model and its pool."""
    _end(round_id, reason)


def _slices(current: Round) -> int:
    return math.ceil(current.trials / _TRIALS_A_SLICE)


def _describe(
    current: Round, model: Model, training: Judgments, last: Round | None
) -> dict[str, object]:
    """Store a new model, and return the round's fields that describe it."""
    probes = _fetch(current, "probes", Judgments.load)
    measures = measure_convergence(model, _model_of(last), probes, seed=current.seed)
    losses = [loss for loss in model.heldout_loss if loss is not None]
    return asdict(measures) | {
        "model_file": files.store(f"{current.folder}/model.npz", model.save),
        "map_file": store_map(current, model, last),
        "forecast": make_forecast(model, training, cast(Strategy, current.study.strategy)),
        "dimensions": model.dimensions,
        "features": model.features or "",
        "heldout_loss": fmean(losses) if losses else None,
    }


def _advance(
    round_id: int,
    work: dict[str, str],
    fields: dict[str, object],
    task: str,
    parts: int | None = None,
) -> None:
    """Record a job's results and, if it was the last of its stage, enqueue the next stage."""
    # The lock orders the jobs of a stage, so that exactly one of them sees no sibling left.
    current = Round.objects.select_for_update().get(pk=round_id)
    Round.objects.filter(pk=round_id).update(work_files=current.work_files | work, **fields)
    if Job.objects.filter(group=current.job_group).exists():
        return
    for part in [{}] if parts is None else [{"part": part} for part in range(parts)]:
        enqueue(task, current.job_group, round_id=round_id, **part)


def _end(round_id: int, error: str = "") -> None:
    current = _round(round_id)
    Job.objects.filter(group=current.job_group).delete()
    row, ended = Round.objects.filter(pk=round_id), timezone.now()
    if error:
        state, useless = Round.State.FAILED, current.folder
        row.update(model_file="", map_file="")
    else:
        state, useless = Round.State.FINISHED, f"{current.folder}/work"
        pool.drop_before(current.study, current.number)
    row.update(state=state, error=error, ended_at=ended, work_files={})
    transaction.on_commit(partial(files.delete_folder, useless), robust=True)
    outcome = error or f"{current.judgments:,} judgments, {current.trials:,} new trials"
    seconds = (ended - current.started_at).total_seconds()
    logger.info("%s: %s %s in %.1f s: %s", current.study, current, state, seconds, outcome)


def _round(round_id: int) -> Round:
    return Round.objects.select_related("study").get(pk=round_id)


def _foundation(current: Round) -> Round | None:
    """The fit that this round may build on."""
    last = latest_fit(current.study)
    if last and current.study.rounds.filter(number__gt=last.number, from_scratch=True).exists():
        return None
    return last


def _model_of(fitted: Round | None) -> Model | None:
    return files.fetch(fitted.model_file, partial(Model.load, trials=False)) if fitted else None


def _store(current: Round, name: str, save: Callable[[BinaryIO], object]) -> str:
    return files.store(f"{current.folder}/work/{name}", save)


def _store_json(current: Round, name: str, value: object) -> str:
    return _store(current, f"{name}.json", lambda file: file.write(json.dumps(value).encode()))


def _fetch(current: Round, name: str, load: Callable[[BinaryIO], T]) -> T:
    return files.fetch(current.work_files[name], load)


def _fetch_parts(current: Round, name: str, load: Callable[[BinaryIO], T]) -> list[T]:
    count = sum(key.startswith(f"{name} ") for key in current.work_files)
    return [_fetch(current, f"{name} {part}", load) for part in range(count)]


MODELS_KEPT = 3
# A download or a backup that began while a model was current must still find it.
GRACE = timedelta(hours=1)


def prune_models(study: Study) -> None:
    stored = list(fits(study).exclude(map_file=""))
    for old, successor in pairwise(stored[: 1 - MODELS_KEPT]):
        if successor.ended_at and successor.ended_at < timezone.now() - GRACE:
            files.delete_folder(old.folder)
            study.rounds.filter(model_file=old.model_file).update(model_file="", map_file="")
