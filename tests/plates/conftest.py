import pytest
from django.core.cache import cache

from similis_server.kinds.plates.bank import create_plate_study
from similis_server.kinds.plates.options import PLATE_DEFAULTS
from similis_server.studies.changes import change_study
from similis_server.studies.models import Study
from tests.server.workers import run_jobs


@pytest.fixture
def make_plates(db, monkeypatch):
    """Open a plate study of six plates and two masks a session, unless told otherwise."""
    monkeypatch.setattr("similis_server.kinds.plates.bank._MASKS_A_TASK", 2)
    cache.clear()

    def make(options=(), **settings):
        short = {"session_trials": 8, "catch_trials": 2}
        study = Study(slug="dots", **(PLATE_DEFAULTS | short | settings))
        with create_plate_study(study, {"count": 6, "seed": 0, **dict(options)}):
            pass
        return change_study(study.pk, {}, "open")

    return make


@pytest.fixture
def screened_study(make_study, researcher, monkeypatch):
    """A similarity study of five trials a session, after its screening plates."""
    monkeypatch.setattr("similis_server.kinds.plates.bank._SCREENING_BANK", 5)
    study = make_study(session_trials=5, catch_trials=1, probe_trials=0)
    assert (
        researcher.put("/api/v1/studies/flowers/screening/", {"enabled": True}).status_code == 200
    )
    assert run_jobs() == ["compute.draw_screening"]
    return study
