"""What commands may not overwrite, and what calls do with NumPy's types."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import similis
from similis.errors import SimilisError
from similis_cli.files import write_pieces
from similis_cli.main import app

TABLE = "query,reference_1,reference_2,choice_1\n0,1,2,1\n1,2,3,2\n9,1,2,1\n"


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(TABLE)
    points = np.arange(4.0).reshape(1, 4, 1) / 10
    (model := similis.Model(list("0123"), points, np.full_like(points, 0.01))).save("m.npz")
    return model


@pytest.mark.parametrize(
    "command",
    [
        "fit a.csv -o link.csv",
        "fit a.csv --images photos.zip -o photos.zip",
        "fit a.csv --images photos -o photos/a.jpg",
        "fit a.csv --previous m.npz -o m.npz",
        "convert a.csv --to cblearn -o a.csv",
        "plates report data/comparison.csv -o data",
        "simulate --truth data/curves.csv -o data",
        "backup data/similis.sqlite3",
        "fit a.csv -o data/similis.sqlite3",
        "select m.npz --count 1 -o data/similis.sqlite3-wal",
        "select m.npz --count 1 -o data/secret_key",
        "convert a.csv --to psiz -o data/files/model.npz",
    ],
)
def test_an_output_replaces_neither_an_input_nor_a_deployment(model, tmp_path, command):
    kept = ("secret_key", "comparison.csv", "curves.csv")
    for name in ("photos.zip", "photos/a.jpg", *(f"data/{name}" for name in kept)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("precious")
    (tmp_path / "link.csv").symlink_to("a.csv")
    with closing(sqlite3.connect("data/similis.sqlite3")) as database:
        database.execute("create table answers (choice)")

    with pytest.raises(SimilisError, match="Write to another"):
        CliRunner().invoke(app, command, catch_exceptions=False)


def test_an_export_without_rows_leaves_a_full_file(model, tmp_path):
    with pytest.raises(SimilisError, match="nothing to export"):
        write_pieces(tmp_path / "a.csv", [b"query\n"], is_empty=True)
    for _ in range(2):
        write_pieces(tmp_path / "new.csv", [b"query\n"], is_empty=True)

    assert (tmp_path / "a.csv").read_text() == TABLE


def test_score_skips_unknown_stimuli_only_if_asked_and_says_how_many(model):
    with pytest.raises(SimilisError, match=r"such as '9'.*--skip-unknown"):
        similis.score(model, "a.csv")

    result = CliRunner().invoke(app, "score m.npz a.csv --json --skip-unknown")

    assert '"triplet_accuracy": 1.0, "judgments": 2, "skipped": 1' in result.stdout
    assert "Skipped 1 judgments" in result.stderr


def test_arrays_that_cannot_say_what_they_hold_get_a_message(model):
    triplets = np.array([[0, 1, 2], [1, 2, 3]])
    for call, message in (
        (lambda: similis.fit(triplets), "layout"),
        (lambda: similis.score(model, triplets.ravel()), "has the shape"),
        (lambda: similis.evaluate(triplets, {"net": np.eye(4)}), "layout"),
        (lambda: similis.evaluate("a.csv", {"net": np.eye(4)}, False), "index=names"),
        (lambda: similis.fit("a.csv", features=np.eye(4)), "index=names"),
    ):
        with pytest.raises(SimilisError, match=message):
            call()


def test_numpy_numbers_and_names_are_taken_like_pythons(model):
    two = np.int64(2)

    pd.testing.assert_frame_equal(
        similis.similarities(model, np.array([[0, 1], [2, 3]])),
        similis.similarities(model, [("0", "1"), ("2", "3")]),
    )
    assert len(similis.neighbours(model, np.array([0, 1]), two)) == 4
    similis.fit("a.csv", dimensions=two, members=np.int64(1), seed=two).save("fitted.npz")
    assert similis.load("fitted.npz").dimensions == 2
