import io
import shutil

import numpy as np
import pytest

from similis.features.extraction import folder_features
from similis.features.table import Recipe
from similis_server.studies import files
from similis_server.studies.changes import change_study
from similis_server.studies.features import load_features
from similis_server.studies.imports.stimuli import add_images, create_study
from tests.library.evaluation.networks import save_tiny_network
from tests.server.visitors import Visitor
from tests.server.workers import run_jobs


@pytest.fixture
def most(drawn, tmp_path):
    """A folder with all but one of the drawn images."""
    folder = shutil.copytree(drawn[0], tmp_path / "most")
    (folder / max(drawn[1])).unlink()
    return folder


@pytest.fixture
def growing(db, most, tmp_path):
    network = str(save_tiny_network(tmp_path / "network"))
    return create_study("flowers", most, settings={}, features=network)[0]


def after_adding(study, folder):
    study.refresh_from_db()
    add_images(study, folder)
    run_jobs()
    study.refresh_from_db()
    return load_features(study.feature_files)


def test_a_study_has_blocks_of_features_for_images_that_come_later_too(growing, drawn):
    run_jobs()

    features = after_adding(growing, drawn[0])

    assert (len(features.stimuli), [*features.columns()]) == (20, ["output", "layer 1", "colour"])


def test_a_study_that_stored_a_networks_output_alone_goes_on_so(growing, most, drawn):
    run_jobs()
    growing.refresh_from_db()
    plain, _ = folder_features(most, growing.feature_model, recipe=Recipe.OUTPUT)
    np.savez(file := io.BytesIO(), stimulus=plain.stimuli, features=plain.values, source="network")
    growing.feature_files = [files.store_bytes(f"{growing.folder}/earlier.npz", file.getvalue())]
    growing.save()

    features = after_adding(growing, drawn[0])

    assert (features.values.shape, features.blocks) == ((20, 8), (("features", 8),))


def test_the_first_session_does_not_wait_for_features(growing):
    Visitor(change_study(growing.pk, {}, "open")).complete()

    growing.refresh_from_db()
    assert (growing.featured_count, growing.sessions.get().grade is not None) == (0, True)
