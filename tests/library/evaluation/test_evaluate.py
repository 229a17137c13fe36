import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import similis
from similis.errors import SimilisError
from similis.evaluation.api import evaluate
from similis.features.table import Features
from similis.judgments.frames import to_frame
from similis_cli.main import app
from tests.library.evaluation.networks import save_tiny_network
from tests.library.evaluation.samples import simulated

NAMES = [f"{number:03}" for number in range(25)]
POINTS = np.random.default_rng(0).normal(scale=0.2, size=(25, 2))
NOISE = np.random.default_rng(1).normal(size=(25, 6))
NETWORKS = {"noise": pd.DataFrame(NOISE, NAMES), "truth": pd.DataFrame(POINTS, NAMES)}


@pytest.fixture(scope="module")
def table():
    return to_frame(simulated(NAMES, POINTS, 800))


def by_key(rows):
    return {(row["name"], row["distance"]): row for row in rows}


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


def test_the_truth_leads_and_matches_the_embedding_while_noise_is_at_chance(table):
    rows = evaluate(table, NETWORKS)

    truth, noise = rows[0], by_key(rows)["noise", "l2"]
    assert (truth["name"], truth["distance"]) == ("truth", "l2")
    assert truth["spearman"] > 0.95
    assert abs(noise["spearman"]) < 0.2
    assert noise["triplet_accuracy"] == pytest.approx(0.5, abs=0.06)
    assert truth["embedding"]["judgments"] == pytest.approx(0.15 * 800, rel=0.3)
    assert abs(truth["embedding_difference"]["triplet_accuracy"]) < 0.03
    lead = truth["differences"]["noise"]
    assert lead["triplet_accuracy"] == pytest.approx(
        truth["triplet_accuracy"] - noise["triplet_accuracy"]
    )
    assert lead["triplet_accuracy_interval"][0] > 0.2
    assert json.loads(json.dumps(rows, allow_nan=False)) == rows


def test_with_few_sessions_their_draw_widens_the_correlations_interval(table):
    few = table[:60].assign(session=np.arange(60) // 10)

    def row(embedding):
        return by_key(evaluate(few, NETWORKS, embedding))["truth", "l2"]

    resampled, fixed = row(True), row(similis.fit(few))

    assert resampled["spearman"] == pytest.approx(fixed["spearman"])
    assert np.ptp(resampled["spearman_interval"]) > 1.1 * np.ptp(fixed["spearman_interval"])


def test_differences_are_paired_so_twins_differ_by_exactly_nothing(table):
    rows = evaluate(table, {"a": NETWORKS["truth"], "b": NETWORKS["truth"]}, embedding=False)

    row = by_key(rows)["a", "l1"]
    assert np.ptp(row["triplet_accuracy_interval"]) > 0.005
    assert row["differences"]["b"]["triplet_accuracy_interval"] == [0, 0]
    assert (row["spearman"], row["embedding"], row["random_accuracy"]) == (None, None, None)


def test_random_and_active_trials_are_apart_and_what_does_not_count_is_left_out(table):
    origins = np.resize(["probe", "Random", "active", "confirmation", "imported"], len(table))
    marked = table.assign(Origin=origins)
    marked.loc[:99, "weight"] = 0
    marked.loc[100:199, "query"] = marked.loc[100:199, "choice_1"]

    def accuracy(rows, measure="triplet_accuracy"):
        return by_key(evaluate(rows, NETWORKS, embedding=False))["truth", "l2"][measure]

    counted = table.iloc[200:]
    assert accuracy(marked) == pytest.approx(accuracy(counted))
    for measure, places in (("random_accuracy", [0, 1]), ("active_accuracy", [2, 3])):
        alone = counted[np.isin(counted.index % 5, places)]
        assert accuracy(marked, measure) == pytest.approx(accuracy(alone))


def test_the_command_prints_three_rows_a_network_or_a_table(table, tmp_path):
    table[:60].to_csv(judgments := tmp_path / "judgments.csv", index=False)
    Features(NAMES, POINTS, "x").save(truth := tmp_path / "truth.npz")
    NETWORKS["noise"].to_csv(noise := tmp_path / "noise.csv")

    rows = json.loads(run(judgments, "--features", truth, "--json").stdout)
    text = run(judgments, "--features", noise, "--features", truth, "--no-embedding").stdout

    assert sorted(by_key(rows)) == [("truth", "cosine"), ("truth", "l1"), ("truth", "l2")]
    assert rows[0]["spearman"] > 0.5
    assert text.splitlines()[1].split()[:3] == [
        *("truth", rows[0]["distance"]),
        f"{100 * rows[0]['triplet_accuracy']:.1f}",
    ]
    assert [line.split()[0] for line in text.splitlines()[4:7]] == ["noise"] * 3


def test_the_command_shows_the_images_to_a_named_network(drawn, tmp_path):
    folder, truth = drawn
    judgments = simulated(list(truth), np.array(list(truth.values())), 40)
    to_frame(judgments).to_csv(path := tmp_path / "judgments.csv", index=False)
    network = save_tiny_network(tmp_path / "tiny")
    CliRunner().invoke(
        app, ["features", str(folder), "-o", str(tmp_path / "saved.npz"), "--model", str(network)]
    )

    options = ["--network", network, "--images", folder, "--features", tmp_path / "saved.npz"]
    rows = by_key(json.loads(run(path, *options, "--no-embedding", "--json").stdout))

    assert rows[str(network), "l2"]["triplet_accuracy"] == rows["saved", "l2"]["triplet_accuracy"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give --features"),
        (["--network", "a/b"], "go together"),
        (["--features", "absent.npz"], "There is no absent.npz"),
    ],
)
def test_the_command_says_what_it_lacks(options, message):
    with pytest.raises(SimilisError, match=message):
        run("judgments.csv", *options)
