import io
import shutil
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from similis_server.core.jobs.models import Job
from similis_server.studies.imports import jobs
from similis_server.studies.imports.stimuli import create_study
from similis_server.studies.models import Study
from tests.library.evaluation.networks import save_tiny_network
from tests.library.stimuli.pictures import encode
from tests.server.workers import run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def stored(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    return lambda: [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


@pytest.fixture
def archive(drawn, tmp_path):
    with open(shutil.make_archive(tmp_path / "my images", "zip", drawn[0]), "rb") as file:  # noqa: PTH123
        yield file


def post(researcher, path="", **fields):
    fields = {"slug": "mine", "features": "none"} | fields
    return researcher.post(f"/api/v1/studies/{path}", fields, format="multipart")


def outcome(researcher, response):
    assert response.status_code == 202, response.data
    run_jobs()
    return researcher.get(f"/api/v1/imports/{response.data['id']}/").data


def test_an_uploaded_zip_becomes_a_draft_of_its_sender(researcher, archive, stored):
    response = post(researcher, images=archive, **{"settings.references": "4"})
    assert not Study.objects.exists()

    report = outcome(researcher, response)

    assert (report["state"], report["added"], report["skipped"]) == ("finished", 20, [])
    study = Study.objects.get(researchers__username="admin")
    assert (study.slug, study.state, study.references) == ("mine", "draft", 4)
    assert len(stored()) == 3 * 20


def test_an_import_that_runs_again_after_a_crash_makes_one_study(researcher, archive, stored):
    response = post(researcher, images=archive)
    jobs.carry_out(**Job.objects.get().arguments)

    assert outcome(researcher, response)["state"] == "finished"
    assert (Study.objects.count(), len(stored())) == (1, 3 * 20)


def test_a_worker_that_wakes_after_another_took_over_destroys_nothing(
    researcher, archive, stored, monkeypatch
):
    response = post(researcher, images=archive)
    arguments = Job.objects.get().arguments

    def sleep_while_another_finishes(done, total):
        if done == 5:
            monkeypatch.undo()
            jobs.carry_out(**arguments)

    monkeypatch.setattr(jobs, "_progress_of", lambda request: sleep_while_another_finishes)
    with pytest.raises(FileNotFoundError):
        jobs.carry_out(**arguments)

    assert outcome(researcher, response)["state"] == "finished"
    assert (Study.objects.count(), len(stored())) == (1, 3 * 20)


def test_features_that_failed_can_be_tried_again(researcher, drawn, tmp_path):
    study, _ = create_study("mine", drawn[0], settings={}, features=str(tmp_path / "network"))
    (tmp_path / "network").mkdir()
    run_jobs()
    assert Study.objects.get().feature_error

    save_tiny_network(tmp_path / "network")
    assert researcher.post("/api/v1/studies/mine/features/").status_code == 202
    run_jobs()

    study.refresh_from_db()
    assert (study.feature_error, study.featured_count) == ("", 20)


def test_a_bad_upload_is_reported_by_its_own_name_and_leaves_nothing(researcher, stored, tmp_path):
    report = outcome(researcher, post(researcher, images=SimpleUploadedFile("mine.zip", b"no")))

    assert report["state"] == "failed"
    assert "mine.zip" in report["error"] and str(tmp_path) not in report["error"]
    assert (Study.objects.count(), stored()) == (0, [])


def test_a_folder_is_read_only_under_an_allowed_root(researcher, drawn, settings, tmp_path):
    assert post(researcher, folder=str(drawn[0])).status_code == 403
    settings.IMPORT_ROOTS = [tmp_path]
    (tmp_path / "link").symlink_to(drawn[0])
    shutil.copytree(drawn[0], tmp_path / "inside")

    refused = [post(researcher, folder=path) for path in (str(drawn[0]), "link", "inside/../..")]

    assert [response.status_code for response in refused] == [403] * 3
    assert outcome(researcher, post(researcher, folder="inside"))["added"] == 20


@pytest.mark.parametrize(
    ("fields", "named"),
    [({"slug": "flowers"}, "already exists"), ({"features": "../model"}, "features"), ({}, "ZIP")],
)
def test_what_can_be_checked_at_once_is_refused_at_once(researcher, study, fields, named):
    response = post(researcher, **fields)

    assert response.status_code == 400 and named in response.data["detail"]


def test_an_upload_past_the_limit_is_refused(researcher, settings):
    settings.UPLOAD_LIMIT_MB = 1

    response = post(researcher, images=SimpleUploadedFile("big.zip", bytes(1_000_001)))

    assert (response.status_code, response.data["code"]) == (413, "too_large")


def test_images_are_added_to_an_open_study(researcher, study, settings, tmp_path):
    settings.IMPORT_ROOTS = [tmp_path]
    Image.new("RGB", (30, 30), "teal").save(tmp_path / "new.png")
    (tmp_path / "notes.txt").write_text("not an image")

    report = outcome(researcher, post(researcher, "flowers/stimuli/", folder="."))

    assert (report["added"], [file["name"] for file in report["skipped"]]) == (1, ["notes.txt"])
    assert researcher.get("/api/v1/studies/flowers/").data["stimuli"] == 21


def test_an_import_says_how_images_are_shown_and_later_ones_are_shown_alike(researcher):
    def squares(folder, sides, ink):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for side in sides:
                image = Image.new("LA", (side, side), (0, 0))
                image.paste((ink, 255), (2, 2, side - 2, side - 2))
                archive.writestr(f"{folder}/{side}.png", encode(image))
        return SimpleUploadedFile("a.zip", file.getvalue().replace(b"XXXX", "四角".encode("cp932")))

    first = squares("white", range(20, 120, 10), 255)
    notes = outcome(researcher, post(researcher, images=first, relative_size=True))["notes"]
    later = post(researcher, "mine/stimuli/", images=squares("XXXX", [55], 0), zip_encoding="cp932")

    assert "Relative size is kept" in notes[0] and "over mid-grey" in notes[1]
    assert outcome(researcher, later)["added"] == 1
    added = researcher.get("/api/v1/studies/mine/stimuli/").json()[-1]
    shown = Image.open(io.BytesIO(researcher.get(added["image"]).getvalue())).convert("L")
    assert (added["label"], shown.size, shown.getpixel((0, 0))) == ("四角", (110, 110), 128)
