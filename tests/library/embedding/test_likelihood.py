import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from similis.embedding import choice
from similis.embedding.blocks import make_blocks
from similis.embedding.clusters import LONERS, log_cluster_ratio
from similis.embedding.fused import Gaussian
from similis.embedding.hyperprior import Hyperprior
from similis.embedding.kernel import similarity_at
from similis.embedding.likelihood import information_product, log_likelihood
from similis.embedding.scoring import predictive_losses
from similis.errors import SimilisError
from similis.judgments.arrays import Judgments
from tests.library import oracle
from tests.library.embedding.simulated import any_judgments, names, truth


def single(array):
    return np.asarray(array, dtype=np.float32)


def one_trial(shown, outcomes):
    count = len(outcomes)
    references = np.tile(np.arange(1, shown + 1), (count, 1))
    return Judgments(
        names(shown + 1), np.zeros(count), references, outcomes, np.ones(count), np.full(count, -1)
    )


@pytest.mark.parametrize(("shown", "ranked"), [(2, 1), (3, 2), (5, 4), (8, 1), (8, 2), (8, 3)])
def test_every_outcome_has_the_probability_that_enumeration_gives(shown, ranked):
    points = single(truth(shown + 1, 3))
    expected = oracle.outcome_probabilities(points, 0, range(1, shown + 1), ranked)
    judgments = one_trial(shown, list(expected))

    losses = predictive_losses(points[None], 0 * points[None], judgments, draws=4, seed=0)
    similarities = single(
        [choice.similarity(choice.distance(points, 0, r + 1)) for r in range(shown)]
    )
    direct = [choice.rank_probability(similarities, row) for row in judgments.choices]

    assert np.exp(-losses) == pytest.approx(list(expected.values()), rel=1e-4)
    assert direct == pytest.approx(list(expected.values()), rel=1e-4)
    assert np.exp(-losses).sum() == pytest.approx(1, rel=1e-5)


@settings(max_examples=30)
@given(any_judgments(), st.integers(1, 9))
def test_the_weighted_sum_and_its_gradients_match_the_oracle(judgments, dimensions):
    blocks, _, judged = make_blocks(judgments, np.random.default_rng(0))
    points = truth(12, dimensions)
    sessions = np.unique(np.append(judgments.session, -1))
    logs = np.linspace(-0.4, 0.4, len(sessions))

    def expected(points, logs):
        sensitivity = np.exp(logs)[np.searchsorted(sessions, judgments.session)]
        trials = judgments.query, judgments.references, judgments.choices, sensitivity
        chances = [oracle.rank_probability(points, *trial) for trial in zip(*trials, strict=True)]
        return judgments.weight @ np.log(chances)

    total, forces, slopes = log_likelihood(single(points[judged]), single(np.exp(logs)), blocks)

    by_point = approx_fprime(points.ravel(), lambda flat: expected(flat.reshape(12, -1), logs))
    assert total == pytest.approx(expected(points, logs), rel=1e-4, abs=1e-4)
    assert forces == pytest.approx(by_point.reshape(12, -1)[judged], abs=5e-3)
    assert slopes == pytest.approx(approx_fprime(logs, lambda x: expected(points, x)), abs=2e-3)


def test_the_information_is_the_expected_square_of_the_score():
    points, vector = truth(5, 2), truth(5, 2, seed=1)
    outcomes = list(itertools.permutations(range(4), 2))
    expected, product = np.zeros(10), np.zeros((5, 2))
    for outcome in outcomes:

        def log_probability(flat, outcome=outcome):
            return math.log(oracle.rank_probability(flat.reshape(5, 2), 0, range(1, 5), outcome))

        chance = math.exp(log_probability(points))
        score = approx_fprime(points.ravel(), log_probability)
        expected += chance * score * (score @ vector.ravel())
        blocks = make_blocks(one_trial(4, [outcome]), np.random.default_rng(0)).blocks
        product += chance * information_product(single(points), single([1]), blocks, single(vector))

    assert product.ravel() == pytest.approx(expected, abs=1e-3)


def test_a_distant_query_and_coincident_points_stay_finite():
    points = single([[50, 0], [0, 0], [0, 0], [0.1, 0]])
    blocks = make_blocks(one_trial(3, [[0]]), np.random.default_rng(0)).blocks

    far = log_likelihood(points, single([1]), blocks)
    together = log_likelihood(0 * points, single([1]), blocks)

    assert far[0] == pytest.approx(-math.log(2 + math.e), rel=1e-3)
    assert together[0] == pytest.approx(-math.log(3))
    assert np.isfinite([far[1], together[1]]).all()


@pytest.mark.parametrize("choices", [[[0, 0]], [[5, 0]], [[-1, -1]]])
def test_impossible_choices_are_refused(choices):
    with pytest.raises(SimilisError, match="Judgment 1 needs"):
        make_blocks(one_trial(3, choices), np.random.default_rng(0))


@given(st.floats(0, 7.5, width=32))
def test_the_compiled_similarity_is_the_kernel(distance):
    assert choice.similarity(np.float32(distance)) == pytest.approx(
        math.exp(-10 * distance), rel=2e-5, abs=0
    )
    assert similarity_at(single([distance])) == pytest.approx(
        math.exp(-10 * distance), rel=2e-5, abs=0
    )


def assert_gradients(function, expected, arguments):
    _, *gradients = function(*map(single, arguments))
    for position, (argument, gradient) in enumerate(zip(arguments, gradients, strict=True)):

        def varied(flat, position=position, shape=argument.shape):
            return expected(*arguments[:position], flat.reshape(shape), *arguments[position + 1 :])

        assert gradient.ravel() == pytest.approx(
            approx_fprime(argument.ravel(), varied, 1e-6), abs=5e-3
        )


def test_the_cluster_prior_is_the_mixture_it_claims_to_be():
    def expected(points, centres, logit):
        between = 1 / (1 + np.exp(-logit))
        parts = [
            multivariate_normal(c * np.sqrt(between), 1 - between).pdf(points) for c in centres
        ]
        ratio = np.mean(parts, axis=0) / multivariate_normal(np.zeros(3)).pdf(points)
        return np.log(LONERS + (1 - LONERS) * ratio).sum()

    arguments = truth(20, 3, scale=1), truth(4, 3, seed=1, scale=1), np.array([1.5, 0.0, -1.0])

    assert log_cluster_ratio(*map(single, arguments))[0] == pytest.approx(
        expected(*arguments), rel=1e-4
    )
    assert_gradients(log_cluster_ratio, expected, arguments)


def test_the_hyperprior_has_the_gradients_of_its_density():
    prior = Hyperprior(count=5, dimensions=2, least_scale=0.15)
    arguments = np.log([0.05, 0.1]), np.array([0.5]), np.array([-2.0])

    assert_gradients(prior, lambda *logs: prior(*logs)[0], arguments)


def test_the_fused_divergence_and_density_are_torchs():
    shapes = (6, 3), (6, 3), (1,), (3,)
    leaves = [torch.linspace(-1, 0.5, math.prod(s)).reshape(s).requires_grad_() for s in shapes]
    loc, log_sd, prior_loc, prior_log_sd = leaves
    normals = [
        torch.distributions.Normal(m, s.exp())
        for m, s in ((loc, log_sd), (prior_loc, prior_log_sd))
    ]
    posterior = Gaussian(loc, log_sd)

    ours = torch.distributions.kl_divergence(posterior, Gaussian(prior_loc, prior_log_sd))
    theirs = torch.distributions.kl_divergence(*normals).sum()
    draw = posterior.rsample()

    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, leaves), torch.autograd.grad(theirs, leaves)
    )
    torch.testing.assert_close(posterior.log_prob(draw), normals[0].log_prob(draw).sum())
