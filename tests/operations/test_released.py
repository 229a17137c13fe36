"""What earlier releases stored must open whole. The files in tests/released are never remade."""

import shutil
from pathlib import Path

import httpx
import pytest

import similis
from tests.deployment import Deployment, wait_for

RELEASES = sorted((Path(__file__).parents[1] / "released").iterdir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
class TestARelease:
    def test_its_data_directory_opens_and_its_study_goes_on(self, release, tmp_path):
        shutil.unpack_archive(release / "data.zip", tmp_path / "data")
        deployment = Deployment(tmp_path)

        with deployment.serving(), deployment.api() as api:
            stored = api.get("studies/flowers/judgments.csv?include=all").content
            assert stored == (release / "answers.csv").read_bytes()
            settings = api.get("studies/flowers/").json()["settings"]
            assert (settings["exclude_at_chance"], settings["markdown"]) == (False, False)
            assert api.get("studies/flowers/review/1/").json()["median_rt_ms"] > 1000
            image = api.get("studies/flowers/stimuli/").json()[0]["image"]
            assert httpx.get(deployment.url + image).content.startswith(b"\xff\xd8")
            level = {"added": 0, "removed": 0, "changed": []}
            assert api.get("studies/flowers/").json()["behind"] == level
            assert len(api.get("studies/flowers/rounds/").json()) == 1
            api.patch("studies/flowers/review/1/", json={"excluded": True})
            wait_for(lambda: api.get("studies/flowers/").json()["behind"] == level)
            assert api.get("studies/flowers/rounds/").json()[-1]["consecutive_agreement"] > 0

    def test_its_backup_restores(self, release, tmp_path):
        deployment = Deployment(tmp_path)

        deployment.run("restore", release / "backup.zip")
        deployment.run("study", "export", "flowers", "--all", "-o", "answers.csv")

        assert (tmp_path / "answers.csv").read_bytes() == (release / "answers.csv").read_bytes()

    def test_its_model_loads_and_predicts(self, release):
        model = similis.load(release / "model.npz")

        score = similis.score(model, similis.read_judgments(release / "answers.csv"))

        assert model.mean.shape == (3, 12, 2)
        assert score["triplet_accuracy"] > 0.7
