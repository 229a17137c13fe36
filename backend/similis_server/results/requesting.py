"""Take a researcher's requests, after every check that is quick. Workers do the rest."""

import re
from functools import partial

from django.core.files.base import File
from django.db import transaction

from similis_server.earlier.models import JudgmentFile
from similis_server.jobs.models import Job
from similis_server.jobs.running import enqueue
from similis_server.participation.quality import count_judgments
from similis_server.refusals import Conflict, Refusal
from similis_server.results.models import MOST_NOTE_CHARACTERS, Leaderboard, Network, Release
from similis_server.rounds.scheduling import request_round
from similis_server.studies import files, lifecycle
from similis_server.studies.features import HUB_NAME
from similis_server.studies.models import Study
from similis_server.studies.uploads import keep, name_of

MOST_NETWORKS = 50


def import_earlier(
    study: Study, file: File[bytes], catalog: File[bytes] | None, *, skip_unknown: bool
) -> JudgmentFile:
    """Have a worker read a file of judgments into the study."""
    lifecycle.require_similarity(study, "similarity judgments")
    imported = JudgmentFile(study=study, name=name_of(file).name[-255:], skip_unknown=skip_unknown)
    imported.uploads = [
        keep(upload, f"{imported.folder}/upload/{role}")
        for role, upload in (("judgments", file), ("names", catalog))
        if upload
    ]
    with transaction.atomic():
        imported.save()
        enqueue("compute.read_earlier", imported.job_group, file_id=imported.pk)
    return imported


@transaction.atomic
def remove_earlier(imported: JudgmentFile) -> None:
    """Take an imported file's judgments out of the study, and out of its next model."""
    study = lifecycle.locked(imported.study_id)
    counted = study.earlier.filter(pk=imported.pk, state=JudgmentFile.State.READY).exists()
    _discard(imported)
    if counted:
        Study.objects.filter(pk=study.pk).update(forget_model=True)
        request_round(study.pk)


def add_network(study: Study, name: str, features: File[bytes] | None) -> Network:
    """Have a worker score a Hugging Face model or, under that name, a file of features."""
    lifecycle.require_similarity(study, "similarity judgments")
    if features:
        name = name or name_of(features).stem[-200:]
    elif not name:
        raise Refusal("Give the name of a Hugging Face model, or a file of features.")
    elif not re.fullmatch(HUB_NAME, name):
        raise Refusal(f"{name!r} is not a Hugging Face name, such as microsoft/resnet-50.")
    _require_judgments(study)
    source = Network.Source.FILE if features else Network.Source.HUB
    network = Network(study=study, name=name, source=source)
    if features:
        network.upload = keep(features, f"{network.folder}/upload/features")
    try:
        with transaction.atomic():
            others = lifecycle.locked(study.pk).networks
            for failed in others.filter(name=name, state=Network.State.FAILED):
                _discard(failed)
            if others.filter(name=name).exists():
                raise Conflict(f"The study already has a network named {name}.")
            if others.count() >= MOST_NETWORKS:
                raise Conflict(f"A study takes at most {MOST_NETWORKS} networks. Remove one first.")
            network.save()
            enqueue("compute.network_features", network.job_group, network_id=network.pk)
    except Refusal:
        files.delete_folder(network.folder)
        raise
    return network


@transaction.atomic
def remove_network(network: Network) -> None:
    """Forget a network, its features and its scores."""
    study = lifecycle.locked(network.study_id)
    if board := Leaderboard.objects.filter(study=study).first():
        board.rows = [row for row in board.rows if row["name"] != network.name]
        for row in board.rows:
            row["differences"].pop(network.name, None)
        board.save(update_fields=["rows"])
    _discard(network)


@transaction.atomic
def score_again(study: Study) -> None:
    """Score every network on today's judgments, with features for images that are new."""
    networks = lifecycle.locked(study.pk).networks
    if not networks.exists():
        raise Refusal("Add a network first.")
    _require_judgments(study)
    for network in networks.exclude(state=Network.State.WORKING):
        if network.source == Network.Source.HUB or network.feature_files:
            networks.filter(pk=network.pk).update(state=Network.State.WORKING, error="")
            enqueue("compute.network_features", network.job_group, network_id=network.pk)


@transaction.atomic
def request_release(study: Study, note: str = "") -> Release:
    """Have a worker make the next release. One that failed gives up its number."""
    if len(note) > MOST_NOTE_CHARACTERS:
        raise Refusal(f"A note can have at most {MOST_NOTE_CHARACTERS} characters.")
    releases = lifecycle.locked(study.pk).releases
    _require_judgments(study)
    if pending := releases.filter(state=Release.State.WORKING).first():
        raise Conflict(f"Release {pending.number} is still being made.")
    releases.filter(state=Release.State.FAILED).delete()
    release = releases.create(number=releases.count() + 1, note=note)
    enqueue("compute.build_release", release.job_group, release_id=release.pk)
    return release


@transaction.atomic
def cancel_release(release: Release) -> None:
    """Give up a release unless it is ready, so that it does not hold up the next."""
    # Deleting the job waits for a worker that is storing its result.
    Job.objects.filter(group=release.job_group).delete()
    if Release.objects.filter(pk=release.pk, state=Release.State.WORKING).exists():
        _discard(release)


def delete_after_commit(folder: str) -> None:
    """Delete a folder of the storage once the rows that named it are gone for good."""
    transaction.on_commit(partial(files.delete_folder, folder), robust=True)


def _require_judgments(study: Study) -> None:
    if not count_judgments(study):
        raise Conflict("The study has no judgments yet.", "no_judgments")


def _discard(row: JudgmentFile | Network | Release) -> None:
    Job.objects.filter(group=row.job_group).delete()
    delete_after_commit(row.folder)
    row.delete()
