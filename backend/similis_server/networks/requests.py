"""Add, remove and score networks, after every check that is quick. Workers do the rest."""

import re

from django.core.files.base import File
from django.db import transaction

from similis_server.core.jobs.leases import enqueue
from similis_server.core.refusals import Conflict, Refusal
from similis_server.networks.models import Leaderboard, Network
from similis_server.participation.quality import require_judgments
from similis_server.studies import files, lifecycle
from similis_server.studies.features import HUB_NAME
from similis_server.studies.models import Study
from similis_server.studies.runs import discard
from similis_server.studies.uploads import keep, name_of

MOST_NETWORKS = 50
MOST_IMAGES_BY_LAYER = 10_000
"""Every layer's features are in a worker's memory at once: 0.5 GB for ViT-B at this size."""


def add_network(
    study: Study,
    name: str,
    features: File[bytes] | None,
    *,
    matrix: bool = False,
    layers: bool = False,
    reweight: bool = False,
) -> Network:
    """Have a worker score a Hugging Face model or, under that name, a file of features."""
    lifecycle.require_similarity(study, "similarity judgments")
    if features:
        name = name or name_of(features).stem[-200:]
    elif not name:
        raise Refusal("Give the name of a Hugging Face model, or a file of features.")
    elif not re.fullmatch(HUB_NAME, name):
        raise Refusal(f"{name!r} is not a Hugging Face name, such as microsoft/resnet-50.")
    if (layers and features) or (matrix and (reweight or not features)):
        raise Refusal("Only a model has layers, and a matrix is a file with nothing to reweight.")
    if layers and len(study.in_play) > MOST_IMAGES_BY_LAYER:
        raise Refusal(
            f"A study scores layers for at most {MOST_IMAGES_BY_LAYER:,} images. For more, use "
            "`similis evaluate --layers all` on its export."
        )
    require_judgments(study)
    source = Network.Source.FILE if features else Network.Source.HUB
    network = Network(
        study=study, name=name, source=source, matrix=matrix, layers=layers, reweight=reweight
    )
    if features:
        network.upload = keep(features, f"{network.folder}/upload/features")
    try:
        with transaction.atomic():
            others = lifecycle.locked(study.pk).networks
            for failed in others.filter(name=name, state=Network.State.FAILED):
                discard(failed)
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
        board.rows = [row for row in board.rows if row["network"] != network.name]
        for row in board.rows:
            row["differences"].pop(network.name, None)
        board.save(update_fields=["rows"])
    discard(network)


@transaction.atomic
def score_again(study: Study) -> None:
    """Score every network on today's judgments, with features for images that are new."""
    networks = lifecycle.locked(study.pk).networks
    if not networks.exists():
        raise Refusal("Add a network first.")
    require_judgments(study)
    for network in networks.exclude(state=Network.State.RUNNING):
        if network.source == Network.Source.HUB or network.feature_files:
            networks.filter(pk=network.pk).update(state=Network.State.RUNNING, error="")
            enqueue("compute.network_features", network.job_group, network_id=network.pk)
