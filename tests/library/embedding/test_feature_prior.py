import numpy as np
import pandas as pd
import pytest

import similis
from similis.errors import SimilisError
from similis.features.table import Features
from tests.library.embedding.simulated import agreement, names, simulate, truth

POINTS = truth(120, 3)
VALUES = POINTS @ truth(3, 40, seed=1, scale=1) + truth(120, 40, seed=2, scale=0.25)
FEATURES = Features(names(120), VALUES, "a test network")
TEST = simulate(POINTS, 2000, seed=9)


def loss(model):
    return similis.score(model, TEST)["log_loss"]


def test_features_do_the_work_of_five_times_the_judgments():
    helped = similis.fit(simulate(POINTS, 100), features=FEATURES)
    unhelped = similis.fit(simulate(POINTS, 500))

    assert loss(helped) < loss(unhelped)
    assert (helped.features, unhelped.features) == ("a test network", None)


def explained(model):
    return 1 - model.shares["own"] - model.shares["clusters"]


@pytest.mark.parametrize("count", [100, 1000])
def test_shuffled_features_cost_next_to_nothing(count):
    shuffled = Features(names(120), np.random.default_rng(0).permutation(VALUES), "shuffled")
    judgments = simulate(POINTS, count)

    model = similis.fit(judgments, features=shuffled)

    assert loss(model) < loss(similis.fit(judgments)) + 0.02
    assert count < 1000 or explained(model) < 0.2


@pytest.mark.parametrize("used", ["colour", "texture"])
def test_the_block_that_people_go_by_gets_the_weight(used):
    blocks = {"network": truth(120, 20, 4), "colour": truth(120, 3, 5), "texture": truth(120, 3, 6)}
    widths = tuple((name, values.shape[1]) for name, values in blocks.items())
    features = Features(names(120), np.hstack(list(blocks.values())), "blocks", widths)

    model = similis.fit(simulate(blocks[used], 120), features=features)

    assert next(iter(model.shares)) == used and model.shares[used] > 0.6
    assert agreement(model, blocks[used]) > 0.9


def test_faint_features_among_loud_useless_ones_are_found():
    loud = np.hstack([POINTS, truth(120, 10, seed=3, scale=1)])
    judgments = simulate(POINTS, 1000)

    model = similis.fit(judgments, 3, members=1, features=Features(names(120), loud, "loud"))

    assert loss(model) < loss(similis.fit(judgments, 3, members=1)) - 0.03


def test_images_added_later_are_placed_before_anyone_judges_them():
    judgments = simulate(POINTS[:90], 1500)
    first = Features(names(90), VALUES[:90], FEATURES.source)
    before = similis.fit(judgments, dimensions=3, members=1, features=first)

    after = similis.fit(judgments, members=1, features=FEATURES, previous=before)

    assert after.stimuli == names(120)
    assert after.records[0].resumed
    assert agreement(after, POINTS) > 0.85
    assert after.sd[0, 90:].mean() > after.sd[0, :90].mean()


def test_stimuli_without_features_are_fitted_from_their_judgments():
    some = pd.DataFrame(VALUES[:80], index=names(80))

    model = similis.fit(simulate(POINTS, 3000), dimensions=3, members=1, features=some)

    assert agreement(model, POINTS) > 0.93
    assert model.features == "a DataFrame"


def test_features_that_do_not_vary_are_like_none():
    judgments, flat = simulate(POINTS, 300), Features(names(120), np.full((120, 3), 0.1), "flat")

    np.testing.assert_array_equal(
        similis.fit(judgments, 2, members=1, features=flat).mean,
        similis.fit(judgments, 2, members=1).mean,
    )


def test_features_of_other_stimuli_are_refused():
    with pytest.raises(SimilisError, match="names like 'a', and the stimuli like 'image 000'"):
        similis.fit(TEST, features=Features("ab", [[1], [2]], "other"))
