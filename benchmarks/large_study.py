"""Build a data directory with a study of the paper's size, for the server's benchmarks.

    python -m benchmarks.large_study DATA_FOLDER TARGET [--times 10]

The study `large` has 50,000 small generated images, imported like any others, and the simulated
judgments of `imagenet_50k` (repeated up to 400,000) as finished sessions. Then it has one round.
"""

import argparse
import colorsys
import io
import os
import resource
import sqlite3
import tempfile
import time
import uuid
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests.deployment import Deployment, wait_for

JUDGMENTS = 400_000
ANSWERS_A_SESSION = 46


def write_images(truth: pd.DataFrame, archive: Path) -> None:
    """One noisy tile a stimulus, coloured and labelled by where it truly lies."""
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(archive, "w") as images:
        for number, (x, y) in enumerate(truth[["z0", "z1"]].to_numpy()):
            hue = np.arctan2(y, x) / (2 * np.pi) % 1
            colour = np.array(colorsys.hsv_to_rgb(hue, min(1, 2 * np.hypot(x, y)), 0.8)) * 255
            pixels = np.clip(colour + rng.normal(0, 20, (4, 4, 3)), 0, 255).astype(np.uint8)
            Image.fromarray(pixels).resize((64, 64)).save(file := io.BytesIO(), "JPEG")
            images.writestr(f"hue {int(hue * 12):02}/{number:05}.jpg", file.getvalue())


def add_sessions(study, shown: np.ndarray, choices: np.ndarray) -> None:
    """Store rows of query and references, with their choices, as finished simulated sessions."""
    from django.db import transaction
    from django.utils import timezone

    from similis_server.core import sql
    from similis_server.participation.models import Answer, Participant, Session, Trial
    from similis_server.studies.models import Consent

    consent, _ = Consent.objects.get_or_create(study=study, version=study.consent_version)
    count = len(shown) // ANSWERS_A_SESSION
    done = dict.fromkeys(("total", "answered", "usable_answers"), ANSWERS_A_SESSION)
    done |= {"study": study, "consent": consent, "state": "finished", "grade": 1, "simulated": True}
    with transaction.atomic():
        people = Participant.objects.bulk_create(
            Participant(study=study, source="browser", external_id=uuid.uuid4().hex)
            for _ in range(count)
        )
        sessions = Session.objects.bulk_create(Session(participant=p, **done) for p in people)
        trials = (
            (sessions[number].pk, position, "random" if position else "probe", query, references)
            for row, (query, *references) in enumerate(shown[: count * ANSWERS_A_SESSION].tolist())
            for number, position in [divmod(row, ANSWERS_A_SESSION)]
        )
        names = ["session_id", "position", "origin", "query", "references", "repeat", "kind"]
        sql.insert(Trial, names, ((*trial, False, study.task) for trial in trials))
        ids = Trial.objects.filter(session__gte=sessions[0].pk).order_by("pk").values_list("pk")
        times = np.random.default_rng(0).lognormal(8.7, 0.5, len(ids)).astype(int) + 1000
        answers, now = zip(ids, choices.tolist(), times.tolist(), strict=False), timezone.now()
        names = ["trial_id", "choices", "rt_ms", "clicks", "received_at"]
        sql.insert(Answer, names, ((i, chosen, ms, [], now) for (i,), chosen, ms in answers))


def build(data: Path, target: Path, times: int = 1) -> None:
    os.environ["SIMILIS_DATA_DIR"] = str(target)
    from similis_cli.database import connect

    connect()
    from similis_server.studies.imports.stimuli import create_study

    truth = pd.read_csv(data / "imagenet_50k/truth.csv")
    with tempfile.TemporaryDirectory() as folder:
        write_images(truth, Path(folder) / "images.zip")
        began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        settings = {"allow_simulated": True, "dimensions": 4, "stop_at_convergence": False}
        study, _ = create_study(
            "large", Path(folder) / "images.zip", settings=settings, features=""
        )
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        seconds = time.perf_counter() - began
        print(
            f"Imported {study.stimulus_count:,} images in {seconds:.0f} s; memory +{grown:.0f} MB"
        )

    index = np.zeros(truth.stimulus.max() + 1, dtype=int)
    for name, place in study.stimuli.values_list("name", "index"):
        index[truth.stimulus[int(Path(name).stem)]] = place
    table = pd.read_csv(data / "imagenet_50k/train.csv.gz")
    table = table.iloc[np.arange(JUDGMENTS + ANSWERS_A_SESSION) % len(table)]
    references = table.filter(like="reference_").to_numpy()
    choices = (references[:, None] == table.filter(like="choice_").to_numpy()[..., None]).argmax(2)
    for _ in range(times):
        add_sessions(study, index[np.column_stack([table["query"], references])], choices)
    run_round(target)


def run_round(target: Path) -> None:
    """One round from nothing, through a real server."""
    deployment = Deployment(target, SIMILIS_DATA_DIR=str(target))
    with deployment.serving(), deployment.api() as api:
        before = api.get("studies/large/").json()["rounds"]
        api.post("studies/large/rounds/")
        wait_for(lambda: time.sleep(2) or api.get("studies/large/").json()["rounds"] > before, 3600)
    # The other benchmarks copy the database's one file, and sign in with a new password.
    with closing(sqlite3.connect(target / "similis.sqlite3")) as database, database:
        database.execute("UPDATE auth_user SET password = '!'")
    with closing(sqlite3.connect(target / "similis.sqlite3")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--times", type=int, default=1, help="Store the judgments this many times.")
    build(**vars(parser.parse_args()))
