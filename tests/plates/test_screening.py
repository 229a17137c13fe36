import numpy as np
import pytest

from similis.plates.colours import SCREENING_PAIRS
from similis_cli.crowd import Crowd
from similis_server.core import accounts
from similis_server.participation.quality import count_judgments
from similis_server.releases.methods import events_of
from similis_server.rounds.inputs import pending_trials
from tests.plates.readers import Reader, download, plate_at
from tests.server.workers import run_jobs

API = "/api/v1/studies/flowers"


def misreading(count):
    # No plate shows an O.
    wrong = iter(["", "O1", "O2", "O3"][:count])
    return lambda plate: next(wrong, plate.text.swapcase())


def test_a_session_begins_with_plates_of_strong_lightness_difference(screened_study):
    trials = Reader(screened_study).trials()["trials"]
    assert [trial["kind"] for trial in trials] == ["plate"] * 4 + ["rank"] * 5
    pairs = {plate_at(trial["image"]).pair for trial in trials[:4]}
    assert pairs <= {pair.name for pair in SCREENING_PAIRS}


def test_misreading_flags_a_session_and_costs_it_nothing(screened_study, researcher, client):
    readers = [Reader(screened_study).read(misreading(count)).complete() for count in range(5)]
    report = researcher.get(f"{API}/screening/").json()
    assert report["screened"] == 5
    assert [(row["session"], row["misread"]) for row in report["flagged"]] == [
        (readers[4].session.pk, 4),
        (readers[3].session.pk, 3),
    ]
    assert [reader.session.grade for reader in readers] == [1] * 5
    assert readers[4].finish().json()["may_repeat"]
    assert (
        count_judgments(screened_study) == len(download(researcher, f"{API}/judgments.csv")) == 20
    )
    assert len(download(researcher, f"{API}/judgments.csv?include=all")) == 25
    assert download(researcher, f"{API}/screening.csv")["origin"].tolist() == ["screening"] * 20
    assert "in 5 of the sessions read 4" in (told := events_of(screened_study)[0])
    assert "flagged 2" in told
    client.force_login(accounts.administrator())
    assert b"2 flagged of 5 screened" in client.get("/studies/flowers/plates/").content
    listed = researcher.get(f"{API}/review/").json()["results"]
    assert [row["flags"] for row in listed] == [
        ["Misread 4 plates"],
        ["Misread 3 plates"],
        [],
        [],
        [],
    ]
    assert client.get("/studies/flowers/sessions/").text.count("Misread") == 2
    page = client.get(f"/studies/flowers/sessions/{readers[4].session.pk}/").content
    assert page.count(b"/api/v1/plates/") == 4


def test_screening_plates_reach_neither_the_pool_nor_a_round(screened_study):
    Reader(screened_study).read().complete(catch_ranks=[3])
    assert [len(trial.references) for trial in screened_study.pool.all()] == [8] * 4
    Reader(screened_study)
    assert len(pending_trials(screened_study, np.arange(20, dtype=np.int32))) == 4


def test_turning_it_off_and_on_draws_no_new_plates(screened_study, researcher):
    for enabled, total in ((False, 5), (True, 9)):
        researcher.put(f"{API}/screening/", {"enabled": enabled})
        assert Reader(screened_study).session.total == total
    assert run_jobs() == []


@pytest.mark.parametrize("enabled", [True, False])
def test_sessions_go_without_until_the_plates_are_drawn(study, researcher, enabled):
    report = researcher.put(f"{API}/screening/", {"enabled": enabled}).json()
    assert (report["enabled"], report["ready"]) == (enabled, False)
    assert Reader(study).session.total == 50


def test_a_plate_study_cannot_be_screened(make_plates, researcher):
    make_plates()
    assert researcher.put("/api/v1/studies/dots/screening/", {"enabled": True}).status_code == 400


def test_the_simulated_crowd_gets_through_screening_and_is_flagged(
    transactional_db, screened_study, researcher, live_server, drawn
):
    researcher.patch(f"{API}/", {"allow_simulated": True})
    crowd = Crowd(live_server.url, "flowers", researcher.get(f"{API}/stimuli/").json(), drawn[1])

    crowd.take_session(np.random.default_rng(0))

    assert [row["misread"] for row in researcher.get(f"{API}/screening/").json()["flagged"]] == [4]
    assert count_judgments(screened_study) == 4
