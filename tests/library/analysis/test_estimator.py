import numpy as np
import pytest
from scipy.spatial import procrustes
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from similis.analysis.estimator import TripletEmbedding
from tests.library.evaluation.samples import simulated

POINTS = np.random.default_rng(0).normal(0, 0.4, (15, 2))
ANSWERS = simulated(list("abcdefghijklmno"), POINTS, 600, references=2, choose=1)
SHOWN = np.column_stack([ANSWERS.query, ANSWERS.references[:, :2]]).astype(np.uint32)
FIRST = ANSWERS.choices[:, 0] == 0
ORDERED = np.where(FIRST[:, None], SHOWN, SHOWN[:, [0, 2, 1]])


def test_a_grid_search_finds_the_true_dimensions_and_shape():
    search = GridSearchCV(TripletEmbedding(members=1), {"n_components": [1, 2]}, cv=2).fit(ORDERED)

    assert search.best_params_ == {"n_components": 2} and search.best_score_ > 0.8
    assert procrustes(POINTS, search.transform(None))[2] < 0.1


def test_every_form_of_answer_gives_the_same_fit():
    estimator = TripletEmbedding(2, members=1)
    expected = estimator.fit_transform(ORDERED)

    for answers in (FIRST, FIRST.astype(int), np.where(FIRST, 1, -1)):
        other = clone(estimator).fit(SHOWN, answers)
        np.testing.assert_array_equal(other.embedding_, expected)
        assert other.score(SHOWN, answers) == (estimator.predict(SHOWN) == FIRST).mean()
    assert estimator.score([[0, 1, 99]]) == 0.5


@pytest.mark.parametrize(
    ("triplets", "answers"),
    [([[0, 1]], None), ([[0, 1, -2]], None), ([[0, 1, 2.5]], None), ([[0, 1, 2]], [1, 1])],
)
def test_faulty_triplets_are_value_errors(triplets, answers):
    with pytest.raises(ValueError, match="must"):
        TripletEmbedding().fit(triplets, answers)


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        TripletEmbedding().predict(ORDERED)
