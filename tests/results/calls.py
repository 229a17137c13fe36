"""A researcher's calls to the REST API, for tests."""

import io

import pandas as pd
from django.core.files.uploadedfile import SimpleUploadedFile

from similis.features.table import Features
from similis_server.core.jobs.models import Job
from tests.server.workers import run_job

STUDY = "/api/v1/studies/flowers/"


def work():
    """Run every job but those of rounds, and return the names of their tasks."""
    done = []
    while job := Job.objects.exclude(group__startswith="round").order_by("pk").first():
        run_job(job)
        assert not Job.objects.filter(pk=job.pk).exists(), f"{job} crashed: see the log"
        done.append(job.task)
    return done


def fetch(researcher, path):
    response = researcher.get(STUDY + path)
    assert response.status_code == 200, response.content
    return b"".join(response.streaming_content)


def fetch_table(researcher, path):
    return pd.read_csv(io.BytesIO(fetch(researcher, path)))


def upload(researcher, path, field, name, content, **fields):
    body = {field: SimpleUploadedFile(name, content), **fields}
    return researcher.post(STUDY + path, body, format="multipart")


def add_features(researcher, name, names, values):
    Features(names, values, "/home/someone/features").save(file := io.BytesIO())
    return upload(researcher, "networks/", "features", f"{name}.npz", file.getvalue())


def import_table(researcher, table, name="old.csv", **fields):
    """Import judgments, and return what the API then says of the file."""
    content = table.to_csv(index=False).encode()
    response = upload(researcher, "earlier/", "file", name, content, **fields)
    assert response.status_code == 202, response.data
    work()
    return researcher.get(f"{STUDY}earlier/{response.data['id']}/").json()
