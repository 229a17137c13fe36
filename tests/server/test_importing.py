import shutil
import zipfile

import numpy as np
import pytest
from django.core.files.storage import default_storage
from PIL import Image

from similis.errors import SimilisError
from similis.features.table import Features
from similis_server.studies import files
from similis_server.studies.imports.stimuli import add_images, create_study
from similis_server.studies.models import Study

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    return lambda: sorted(path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file())


@pytest.fixture
def folder(drawn, tmp_path):
    return shutil.copytree(drawn[0], tmp_path / "images")


def create(images, slug="s", features="", **settings):
    return create_study(slug, images, settings=settings, features=features)


def plain(path, colour):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (40, 30), colour).save(path)


def test_originals_are_kept_and_what_is_left_out_is_named(folder, drawn):
    first = min(drawn[1])
    shutil.copy(folder / first, folder / "zz copy.jpg")
    (folder / "broken.png").write_bytes(b"not a picture")
    plain(folder / "Vögel" / "1.png", "red")
    plain(folder / "猫" / "1.png", "blue")

    study, report = create(folder)

    assert report.added == study.stimulus_count == 22
    left_out = set(study.skipped_files.values_list("name", "kind"))
    assert left_out == {("zz copy.jpg", "duplicate"), ("broken.png", "unreadable")}
    bird = study.stimuli.get(name="Vögel/1.png")
    assert (bird.label, bird.width, bird.height) == ("Vögel", 40, 30)
    original = files.fetch_bytes(files.original_name(study, bird.key, ".png"))
    assert original == (folder / "Vögel" / "1.png").read_bytes()


def test_too_few_images_leave_nothing_behind(tmp_path, storage):
    plain(tmp_path / "few" / "a.png", "red")
    (tmp_path / "few" / "b.png").write_bytes(b"broken")

    with pytest.raises(SimilisError, match=r"(?s)at least 10 different images.*holds 1\..*b\.png"):
        create(tmp_path / "few")

    assert (Study.objects.count(), storage()) == (0, [])


def test_a_zip_that_escapes_its_folder_leaves_nothing_behind(folder, tmp_path, storage):
    archive = shutil.make_archive(tmp_path / "images", "zip", folder)
    with zipfile.ZipFile(archive, "a") as more:
        more.writestr("../outside.jpg", b"x")

    with pytest.raises(SimilisError, match=r"outside\.jpg"):
        create(tmp_path / "images.zip")

    assert (Study.objects.count(), storage()) == (0, [])


def test_an_interrupted_import_leaves_nothing_behind(folder, storage):
    def interrupt(done, total):
        if done > 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        create_study("s", folder, settings={}, features="", progress=interrupt)

    assert (Study.objects.count(), storage()) == (0, [])


@pytest.mark.parametrize(
    ("slug", "changes", "fault"),
    [
        ("flowers", {}, "already exists"),
        ("two words", {}, "slug"),
        ("s", {"choose": "8"}, "choose"),
        ("s", {"session_trials": "7"}, "session_trials"),
        ("s", {"min_grade": "nan"}, "min_grade"),
        ("s", {"colour": "red"}, "'colour' is not a setting"),
    ],
)
def test_a_bad_name_or_setting_is_refused(study, folder, slug, changes, fault):
    with pytest.raises(SimilisError, match=fault):
        create(folder, slug, **changes)


def test_settings_are_read_as_people_type_them(folder):
    study, _ = create(folder, stop_at_convergence="No", dimensions="none", min_grade="0.75")

    assert (study.stop_at_convergence, study.dimensions, study.min_grade) == (False, None, 0.75)


def test_a_features_file_must_cover_the_images(folder, drawn, storage):
    names = tuple(sorted(drawn[1])[1:])

    with pytest.raises(SimilisError, match=f"lack 1 of the images, such as '{min(drawn[1])}'"):
        create(folder, features=Features(names, np.ones((19, 3)), "mine"))

    assert (Study.objects.count(), storage()) == (0, [])


def test_added_images_follow_the_old_ones(study, folder):
    before = list(study.stimuli.order_by("index").values_list("name", "key"))
    plain(folder / "a" / "new.png", "red")

    report = add_images(study, folder)

    after = list(study.stimuli.order_by("index").values_list("name", "key"))
    assert (report.added, report.skipped, study.stimulus_count) == (1, [], 21)
    assert (after[:20], after[20][0]) == (before, "a/new.png")
    assert default_storage.exists(files.rendition_name(study, after[20][1]))


def test_an_added_image_may_not_take_anothers_name(study, folder, drawn, storage):
    before = storage()
    plain(folder / "0" / "new.png", "red")
    plain(folder / max(drawn[1]), "blue")

    with pytest.raises(SimilisError, match="already has a different image"):
        add_images(study, folder)

    assert (study.stimuli.count(), storage()) == (20, before)
