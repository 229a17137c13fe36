import io
import json
import zipfile
from itertools import product

import pandas as pd
import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient
from typer.testing import CliRunner

from similis.errors import SimilisError
from similis.plates.design import sample_plates
from similis.plates.readers.log import ReadingLog, read_log
from similis.plates.readers.questions import read_adaptively, read_all, with_masks
from similis.plates.results import by_task
from similis.plates.sources import read_questions, read_readings
from similis_cli import study as study_commands
from similis_cli.plates import app
from similis_server.core import accounts
from similis_server.kinds.questionnaire.edits import set_questionnaire
from similis_server.kinds.questionnaire.items import read_items
from similis_server.studies.changes import change_study
from similis_server.studies.models import Study
from tests.plates.readers import Reader, download
from tests.server.workers import run_jobs

API = "/api/v1/studies/dots"


@pytest.fixture
def answered(make_plates):
    """One person reads all; one misses a mask and sees no plate; one fails both masks."""
    study, miss = make_plates({"task": "numeric"}), iter(["zz"])
    Reader(study).read().finish()
    Reader(study).read(lambda p: next(miss, p.text) if p.use == "mask" else "").finish()
    Reader(study).read(lambda p: "zz").finish()
    return study


@pytest.fixture
def readings(answered, researcher, tmp_path):
    """The lines of a model that says "zz" to each of the study's plates and masks."""
    (tmp_path / "plates.csv").write_bytes(researcher.get(f"{API}/plates.csv").getvalue())
    questions = with_masks(read_questions(tmp_path / "plates.csv"))
    log = ReadingLog(tmp_path / "model.jsonl", "lab/<b>model", {})
    return read_all(lambda image, prompt: "zz", questions, log)


def upload(client, readings):
    content = "".join(json.dumps(reading) + "\n" for reading in readings).encode()
    body = {"readings": SimpleUploadedFile("model.jsonl", content)}
    return client.post(f"{API}/plates/readings/", body, format="multipart")


def measured(client):
    rows = client.get(f"{API}/plates/results/").json()["comparison"]
    return {(r["reader"], r["shown"]): r["exact"] for r in rows if r["source"] == "measured"}


def test_the_export_gives_the_command_the_same_result_as_the_api(answered, researcher, tmp_path):
    assert measured(researcher) == {("people", "plate"): pytest.approx(2 / 3)}
    for form, query in product(("csv", "jsonl", "parquet"), ("", "?include=all")):
        export = researcher.get(f"{API}/judgments.{form}{query}").getvalue()
        (tmp_path / f"people.{form}").write_bytes(export)
        (row,) = by_task(read_readings([tmp_path / f"people.{form}"]))
        assert (row["answers"], row["exact"]) == (12, pytest.approx(2 / 3))


def test_the_full_export_gives_each_reason(answered, researcher):
    table = download(researcher, f"{API}/judgments.csv?include=all")
    assert table.groupby(["shown", "reason"]).size().to_dict() == {
        ("mask", "catch"): 6,
        ("plate", ""): 12,
        ("plate", "low_grade"): 6,
    }


def test_a_models_readings_stand_beside_peoples_until_removed(readings, researcher):
    for _ in range(2):
        assert upload(researcher, readings).json() == {"readers": ["lab/<b>model"]}
    assert measured(researcher) == {
        ("lab/<b>model", "mask"): 0,
        ("lab/<b>model", "plate"): 0,
        ("people", "plate"): pytest.approx(2 / 3),
    }
    assert researcher.get(f"{API}/").json()["answers"] == 24
    chart = researcher.get(f"{API}/plates/charts/").json()[0]
    assert chart["x"][:2] == ["numeric masks", "numeric plates"]
    assert [(series["name"], series["values"][:2]) for series in chart["series"][:3]] == [
        ("lab/<b>model", [0, 0]),
        ("people", [None, 66.67]),
        ("People (paper)", [None, 99.38]),
    ]
    assert researcher.delete(f"{API}/plates/readings/lab/<b>model/").status_code == 204
    assert list(measured(researcher)) == [("people", "plate")]


def test_a_models_thresholds_and_fixed_readings_leave_each_other_alone(
    readings, researcher, tmp_path
):
    def threshold_run(task, trials):
        log = ReadingLog(path := tmp_path / f"{task}{trials}.jsonl", readings[0]["reader"], {})
        read_adaptively(lambda image, prompt: "zz", sample_plates(trials, task=task), log)
        return read_log(path)

    upload(researcher, readings)
    fixed = measured(researcher)
    for task, trials in (("numeric", 1), ("alphanumeric", 1), ("numeric", 2)):
        assert upload(researcher, threshold_run(task, trials)).status_code == 201
    assert measured(researcher) == fixed

    upload(researcher, readings)
    thresholds = researcher.get(f"{API}/plates/results/").json()["thresholds"]
    assert {row["task"]: row["answers"] for row in thresholds} == {"numeric": 2, "alphanumeric": 1}


def test_a_release_holds_anonymous_answers_and_a_report_that_its_command_makes_again(
    readings, researcher, tmp_path, monkeypatch
):
    upload(researcher, readings)
    assert researcher.post(f"{API}/releases/").status_code == 202
    assert run_jobs() == ["compute.build_release"]
    archive = researcher.get(f"{API}/releases/1.zip").getvalue()
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder := tmp_path / "release")
    monkeypatch.chdir(folder)

    manifest = json.loads((folder / "release.json").read_text())
    CliRunner().invoke(app, manifest["reproduce"].split()[2:], catch_exceptions=False)

    for name in ("comparison.csv", "by_pair.csv", "confusions.csv"):
        assert (folder / name).read_bytes() == (folder / "report" / name).read_bytes()
    scores = pd.read_csv("comparison.csv").query("source == 'measured'")
    assert scores.set_index(["reader", "shown"])["exact"].to_dict() == pytest.approx(
        measured(researcher), abs=1e-5
    )
    answers = pd.read_csv("judgments.csv")
    assert (list(answers["session"].unique()), "received_at" in answers) == (["s1", "s2"], False)
    assert manifest["counts"]["excluded"] == {"catch": 6, "low_grade": 6}
    assert "6 plates after HueManity" in (folder / "methods.txt").read_text()
    assert len(read_questions(folder / "plates.csv")) == 6


def test_readings_that_are_not_a_models_on_these_plates_are_refused(readings, researcher):
    for change, message in [
        ({"seed": 1}, "not this study's"),
        ({"seed": 1, "mode": "adaptive"}, "not this study's"),
        ({"reader": "people"}, "Line 1 of model.jsonl"),
        ({"contrast": float("nan")}, "Line 1 of model.jsonl"),
        ({"response": None}, "Line 1 of model.jsonl"),
        ({"response": "\0"}, "control characters"),
    ]:
        response = upload(researcher, [readings[0] | change, *readings[1:]])
        assert (response.status_code, message in response.json()["detail"]) == (400, True), change
    assert list(measured(researcher)) == [("people", "plate")]


def test_the_page_shows_every_reader_as_text(readings, researcher, client):
    upload(researcher, readings)
    client.force_login(accounts.administrator())
    page = client.get("/studies/dots/plates/").content.decode()
    assert "lab/&lt;b&gt;model" in page
    assert "<b>model" not in page
    assert "66.7%" in page
    assert "GPT-4.1 (paper)" in page


def test_a_study_without_answers_has_its_pages(make_plates, researcher, client):
    make_plates()
    client.force_login(accounts.administrator())
    assert "No answers yet." in client.get("/studies/dots/plates/").content.decode()
    assert measured(researcher) == {}
    assert researcher.get(f"{API}/plates/charts/").json()[1]["series"] == []


def test_the_texts_and_results_are_for_the_studys_researchers_alone(make_plates):
    participant, outsider = Reader(make_plates()).client, APIClient()
    outsider.force_authenticate(User.objects.create_user("outsider"))
    for path in ("plates.csv", "plates/results/", "plates/charts/", "screening/", "screening.csv"):
        assert participant.get(f"{API}/{path}").status_code in (401, 403)
        assert outsider.get(f"{API}/{path}").status_code == 404


def test_the_command_makes_a_draft(db):
    arguments = "create-study dots --count 3 --pair teal/pink --set session_trials=5"
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    study = Study.objects.get()
    assert (study.kind, study.state, study.session_trials) == ("plates", "draft", 5)
    assert [plate.pair for plate in study.plates.filter(use="fixed")] == ["teal/pink"] * 3


def test_rest_makes_a_draft_through_a_worker(researcher):
    body = {"slug": "dots", "kind": "plates", "plates": {"count": 2, "task": "numeric"}}
    assert researcher.post("/api/v1/studies/", body).status_code == 202
    run_jobs()
    assert download(researcher, f"{API}/plates.csv")["task"].tolist() == ["numeric"] * 2
    assert Study.objects.get().title == "Can you read the dots?"


@pytest.mark.parametrize(
    "options", [{"count": 10**6}, {"adaptive": True, "count": 5}, {"pairs": ["red/blu"]}]
)
def test_bad_options_are_refused_at_once(researcher, options):
    body = {"slug": "dots", "kind": "plates", "plates": options}
    assert researcher.post("/api/v1/studies/", body).status_code == 400
    assert run_jobs() == []


@pytest.mark.parametrize("command", ["add-images --images .", "starter", "grow", "round"])
def test_commands_for_similarity_studies_refuse_a_plate_study(make_plates, command):
    make_plates()
    with pytest.raises(SimilisError, match="A plate study has no"):
        CliRunner().invoke(study_commands.app, f"{command} dots", catch_exceptions=False)


def test_a_plate_study_has_conditions_and_a_questionnaire_too(make_plates, researcher):
    study = change_study(make_plates().pk, {"conditions": "dim"})
    set_questionnaire(study, read_items(["colour_vision"]))
    reader = Reader(study)
    reader.answer(0, [1])
    reader.read().finish()

    judgments = download(researcher, f"{API}/judgments.csv")
    assert judgments[["condition", "colour_vision"]].to_numpy().tolist() == [["dim", "Yes"]] * 6
    researcher.post(f"{API}/releases/")
    run_jobs()
    release = zipfile.ZipFile(io.BytesIO(researcher.get(f"{API}/releases/1.zip").getvalue()))
    assert release.read("judgments.csv").split()[0].endswith(b",condition")
    assert b"The condition was dim (1 participant)." in release.read("methods.txt")
