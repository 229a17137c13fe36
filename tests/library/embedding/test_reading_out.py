"""Scores, convergence, similarities, neighbours and the model file."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import similis
from similis.embedding.convergence import MOST_PAIRS, sample_pairs
from similis.embedding.model import MemberRecord, Model
from similis.embedding.pairs import expected_similarity
from similis.errors import SimilisError
from similis.judgments.arrays import Judgments
from tests.library import oracle
from tests.library.embedding.simulated import names, simulate, truth

POINTS = truth(30, 3)
RECORD = MemberRecord(4, 2.5, True, 96, [0.2] * 3, 0.0, 0.0)
MODEL = Model(
    names(30),
    np.stack([POINTS, POINTS[:, ::-1] + truth(30, 3, seed=1, scale=0.03)]),
    np.random.default_rng(0).uniform(0.01, 0.06, (2, 30, 3)),
)


def draws(model, count):
    noise = np.random.default_rng(0).normal(size=(count, *model.mean.shape))
    return (model.mean + model.sd * noise).reshape(-1, *model.mean.shape[1:])


@pytest.mark.parametrize("spread", [0.0, 0.6])
def test_log_loss_is_that_of_the_posterior_predictive(spread):
    model = replace(MODEL, records=(replace(RECORD, sensitivity_spread=spread),) * 2)
    judgments, samples = simulate(POINTS, 25), draws(MODEL, 500).tolist()
    factors = np.exp(np.random.default_rng(1).normal(scale=spread, size=len(samples)))
    chances = [
        np.mean(
            [oracle.rank_probability(z, *trial, f) for z, f in zip(samples, factors, strict=True)]
        )
        for trial in zip(judgments.query, judgments.references, judgments.choices, strict=True)
    ]

    assert similis.score(model, judgments)["log_loss"] == pytest.approx(
        -np.log(chances).mean(), abs=0.02
    )


def test_accuracy_counts_implied_triplets_and_ties_as_wrong():
    line = np.array([[[0], [0.1], [0.2], [0.3], [0.3]]])
    model = Model("abcde", line, 0 * line)
    references, choices = [[1, 2, 3], [3, 4, -1], [1, 2, -1]], [[1, 0], [0, -1], [1, -1]]
    judgments = Judgments("abcde", [0, 0, 0], references, choices, [1, 0.5, 0], [-1] * 3)

    result = similis.score(model, judgments)

    assert (result["triplet_accuracy"], result["judgments"]) == (2 / 4, 2)


def test_scoring_unknown_stimuli_names_one():
    with pytest.raises(SimilisError, match="lacks, such as 'image 030'"):
        similis.score(MODEL, simulate(truth(31, 2), 50))


def test_similarities_and_intervals_match_plain_sampling():
    samples = draws(MODEL, 20_000)
    distances = np.linalg.norm(samples[:, 1:6] - samples[:, :1], axis=2)

    table = similis.similarities(MODEL, [("image 000", name) for name in names(6)], level=0.8)

    assert table.iloc[0, 2:].tolist() == [1, 1, 1, 0, 0, 0]
    for name, values in (("distance", distances), ("similarity", np.exp(-10 * distances))):
        expected = [values.mean(axis=0), *np.quantile(values, [0.1, 0.9], axis=0)]
        columns = table.loc[1:, [name, f"{name}_low", f"{name}_high"]]
        np.testing.assert_allclose(columns.T, expected, rtol=0.08)


def test_neighbours_are_those_of_an_exhaustive_search():
    points = truth(300, 3)
    sd = np.random.default_rng(0).uniform(0.01, 0.08, (2, 300, 3))
    model = Model(names(300), np.stack([points, points + truth(300, 3, 1, 0.03)]), sd)
    everyone = expected_similarity(model, *np.indices((300, 300)).reshape(2, -1)).mean(axis=0)
    best = np.argsort(-everyone.reshape(300, 300), axis=1)[:, 1:6]

    table = similis.neighbours(model, count=5)

    assert table["neighbour"].tolist() == [model.stimuli[index] for index in best.ravel()]
    assert table["rank"].tolist() == [1, 2, 3, 4, 5] * 300


def test_neighbours_of_one_stimulus_stop_at_the_others():
    assert sorted(similis.neighbours(MODEL, "image 000", count=99)["neighbour"]) == list(
        names(30)[1:]
    )
    with pytest.raises(SimilisError, match="no stimulus 'cat'"):
        similis.neighbours(MODEL, "cat")
    with pytest.raises(SimilisError, match="between 0 and 1"):
        similis.neighbours(MODEL, level=90)


def test_reading_out_a_model_loads_no_compiler():
    code = "import similis, sys; similis.load, similis.neighbours;"
    code += "print({'numba', 'torch'} & {*sys.modules})"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_convergence_has_the_three_measures():
    probes = simulate(POINTS, 300)
    reordered = Model(MODEL.stimuli[:4:-1], MODEL.mean[:, :4:-1], MODEL.sd[:, :4:-1])
    unrelated = replace(MODEL, mean=truth(60, 3, seed=7).reshape(2, 30, 3))
    members = expected_similarity(MODEL, *np.triu_indices(30, 1))

    measures = similis.measure_convergence(MODEL, reordered, probes)

    assert measures.probe_loss == pytest.approx(similis.score(MODEL, probes)["log_loss"], abs=0.02)
    assert measures.member_agreement == pytest.approx(np.corrcoef(members)[0, 1])
    assert measures.consecutive_agreement > 0.999
    assert abs(similis.measure_convergence(MODEL, unrelated).consecutive_agreement) < 0.2


def test_undefined_measures_are_none():
    lone = Model(MODEL.stimuli, MODEL.mean[:1], MODEL.sd[:1])
    strangers = Model("ab", np.ones((1, 2, 1)), np.ones((1, 2, 1)))

    measures = similis.measure_convergence(lone, strangers, simulate(POINTS, 5).subset(slice(0)))

    assert list(vars(measures).values()) == [None, None, None]


def test_pairs_are_sampled_when_there_are_too_many():
    first, second = sample_pairs(50_000, seed=0)

    assert len(first) == MOST_PAIRS
    assert (first != second).all()


def test_a_model_survives_its_file(tmp_path):
    judgments = simulate(POINTS, 5)
    about = {"seed": 7, "cutoff": 5, "features": "net", "records": (RECORD, RECORD)}
    model = replace(MODEL, trials=judgments.trials, trial_weight=judgments.weight, **about)
    stream = io.BytesIO()
    model.save(stream)
    model.save(tmp_path / "new" / "model")

    for loaded in (similis.load(stream), similis.load(tmp_path / "new" / "model")):
        assert {name: getattr(loaded, name) for name in about} == about
        assert loaded.stimuli == model.stimuli
        np.testing.assert_array_equal([loaded.mean, loaded.sd], [model.mean, model.sd])
        np.testing.assert_array_equal(loaded.trials.references, judgments.references)
    light = type(model).load(tmp_path / "new" / "model", trials=False)
    assert (light.trials, light.trial_weight, light.records) == (None, None, model.records)


PLAIN = {"stimulus": ["a", "b"], "mean": np.zeros((1, 2, 1)), "sd": np.ones((1, 2, 1))}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stimulus": np.array(["a", "b"], dtype=object)}, "plain arrays"),
        ({"stimulus": ["a", "a"]}, "each stimulus once"),
        ({"mean": np.zeros((2, 1))}, "members x 2 stimuli"),
        ({"sd": np.full((1, 2, 1), np.nan)}, "finite"),
        ({"format_version": 99}, "newer Similis"),
        ({"about": "{"}, "damaged"),
        ({"query": [5], "references": [[0, 1]]}, "indexes into its stimuli"),
    ],
)
def test_a_faulty_model_file_is_refused(tmp_path, change, message):
    np.savez(tmp_path / "plain.npz", **PLAIN)
    np.savez(tmp_path / "faulty.npz", **PLAIN | change)

    assert similis.load(tmp_path / "plain.npz").stimuli == ("a", "b")
    with pytest.raises(SimilisError, match=message):
        similis.load(tmp_path / "faulty.npz")
