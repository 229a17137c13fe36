from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from rsatoolbox.rdm import load_rdm
from scipy.io import loadmat
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ortho_group

import similis
from similis.analysis import tiles
from similis.analysis.labels import read_labels
from similis.embedding.results.pairs import similarity_draws


@pytest.mark.parametrize("bound", [None, "low", "high"])
def test_it_holds_what_similarities_reports(model, bound, monkeypatch):
    monkeypatch.setattr(tiles, "_ROWS", 3)
    monkeypatch.setattr(tiles, "_COLUMNS", 4)
    names = model.stimuli[::-2]
    expected = similis.similarities(model, product(names, names), level=0.8)

    table = similis.matrix(model, names, bound=bound, level=0.8)

    assert (tuple(table.index), tuple(table.columns)) == (names, names)
    column = f"similarity_{bound}" if bound else "similarity"
    np.testing.assert_allclose(table.to_numpy().ravel(), expected[column], atol=1e-4)


def test_dissimilarity_turns_the_interval_round(model):
    low = similis.matrix(model, dissimilarity=True, bound="low").to_numpy()
    high = similis.matrix(model, bound="high").to_numpy()

    np.testing.assert_allclose(squareform(low), 1 - squareform(high, checks=False), atol=1e-6)


def test_labels_average_the_pairs_of_different_stimuli(model, monkeypatch):
    monkeypatch.setattr(tiles, "_ROWS", 2)
    monkeypatch.setattr(tiles, "_COLUMNS", 6)
    whole = similis.matrix(model).to_numpy()
    labels = dict(zip(model.stimuli, ["a"] * 3 + ["b"] * 16 + [7], strict=True))

    table = similis.matrix(model, labels=labels)
    low, high = (similis.matrix(model, labels=labels, bound=end) for end in ("low", "high"))

    assert list(table.index) == ["a", "b", "7"]
    assert table.loc["a", "b"] == pytest.approx(whole[:3, 3:19].mean(), abs=1e-5)
    assert table.loc["a", "a"] == pytest.approx(whole[[0, 0, 1], [1, 2, 2]].mean(), abs=1e-5)
    assert np.isnan(table.loc["7", "7"])
    draws = similarity_draws(model, *np.mgrid[:3, 3:19].reshape(2, -1)).mean(axis=0)
    ends = low.loc["a", "b"], high.loc["a", "b"]
    np.testing.assert_allclose(ends, np.quantile(draws, [0.05, 0.95], method="weibull"), atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stimuli": ["rose"]}, "no stimulus 'rose'"),
        ({"stimuli": []}, "one or more"),
        ({"labels": {}}, "20 stimuli have no label"),
        ({"labels": "species"}, "not 'species'"),
        ({"bound": "middle"}, "'low' or 'high'"),
    ],
)
def test_faulty_requests_are_explained(model, arguments, message):
    with pytest.raises(similis.SimilisError, match=message):
        similis.matrix(model, **arguments)


def test_too_many_stimuli_are_refused():
    points = np.zeros((1, 10_001, 1))

    with pytest.raises(similis.SimilisError, match="10,000 stimuli, not 10,001"):
        similis.matrix(similis.Model(tuple(map(str, range(10_001))), points, points))


def test_other_tools_read_the_files(model, tmp_path):
    names = ("=1+1", 'a,"b"', "möwe/鳥.jpg", "007", *model.stimuli[4:])
    table = similis.matrix(replace(model, stimuli=names), dissimilarity=True)
    for name in ("m.csv", "m.mat", "m.h5"):
        similis.save_matrix(table, tmp_path / name)

    text = pd.read_csv(tmp_path / "m.csv", index_col=0)
    matlab, rdms = loadmat(tmp_path / "m.mat", squeeze_me=True), load_rdm(str(tmp_path / "m.h5"))

    assert list(text.index) == list(text.columns) == ["'=1+1", *names[1:]]
    assert tuple(matlab["names"]) == tuple(rdms.pattern_descriptors["stimulus"]) == names
    for values in (text.to_numpy(), matlab["matrix"], rdms.get_matrices()[0]):
        np.testing.assert_allclose(values, table, atol=1e-6)


def test_rsatoolbox_gets_more_names_than_a_small_attribute_holds(tmp_path):
    names = pd.Index([f"{number}.jpg" for number in range(4200)], name="stimulus")
    table = pd.DataFrame(np.zeros((4200, 4200), np.float16), names, names)

    similis.save_matrix(table, tmp_path / "m.h5")

    assert list(load_rdm(str(tmp_path / "m.h5")).pattern_descriptors["stimulus"]) == list(names)


@pytest.mark.parametrize("labels", [None, "folder"])
def test_similarities_are_not_passed_off_as_dissimilarities(model, labels, tmp_path):
    with pytest.raises(similis.SimilisError, match="takes dissimilarities"):
        similis.save_matrix(similis.matrix(model, labels=labels), tmp_path / "m.h5")

    assert list(tmp_path.iterdir()) == []


def test_a_file_of_labels_may_come_from_a_spreadsheet(tmp_path):
    (path := tmp_path / "labels.csv").write_text("\ufeffStimulus;Label\r\n007;1\r\nb;x\r\nc;\r\n")
    assert dict(read_labels(path)) == {"007": "1", "b": "x"}

    path.write_text("stimulus,label\na,x\na,y\n")
    with pytest.raises(similis.SimilisError, match="'a' more than one label"):
        read_labels(path)


def test_the_consensus_of_turned_and_shifted_copies_is_their_shape():
    points = np.random.default_rng(0).normal(0, 0.2, (400, 3))
    mean = np.array([points @ ortho_group.rvs(3, random_state=k) + k for k in range(3)])
    model = similis.Model(tuple(map(str, range(400))), mean, np.full_like(mean, 1e-3))

    coordinates, fidelity = similis.consensus(model)
    flat = similis.consensus(model, 2)

    np.testing.assert_allclose(pdist(coordinates), pdist(points), atol=1e-3)
    np.testing.assert_allclose(coordinates.corr(), np.eye(3), atol=1e-6)
    assert 0.6 < flat.fidelity < fidelity and fidelity > 0.9
    assert flat.coordinates.shape == (400, 2)


def test_only_the_axes_that_members_share_are_reproducible():
    rng = np.random.default_rng(0)
    shared = rng.normal(0, [0.4, 0.2], (200, 2))
    members = [np.column_stack([shared, rng.normal(0, 0.1, 200)]) for _ in range(3)]
    mean = np.array([each @ ortho_group.rvs(3, random_state=rng) for each in members])
    model = similis.Model(tuple(map(str, range(200))), mean, mean * 0 + 0.01)

    table, parts = similis.dimensions(model, top=1), similis.explain(model, "0", "1")

    assert table["reproducible"].tolist() == [True, True, False, False, False]
    ends = {str(shared[:, 0].argmin()), str(shared[:, 0].argmax())}
    assert {*table.loc[1, "top"], *table.loc[1, "bottom"]} == ends
    square = np.square(mean[:, 0] - mean[:, 1]).sum(axis=1).mean()
    assert parts["contribution"].sum() == pytest.approx(square, rel=0.02)
    assert len(similis.plot_dimensions(model).axes[0].get_yticklabels()) == 2
