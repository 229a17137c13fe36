import numpy as np
import pytest
from scipy.stats import chisquare

from similis.errors import SimilisError
from similis.selection.random_trials import random_trials
from similis.selection.sizes import candidate_count, neighbour_count, round_size
from tests.library.selection.models import shown


def test_every_ordered_trial_is_equally_likely():
    trials = random_trials(5, 30_000, 2, np.random.default_rng(0))
    rows, counts = np.unique(shown(trials)[:, :3], axis=0, return_counts=True)
    assert len(rows) == 5 * 4 * 3
    assert chisquare(counts).pvalue > 0.01


def test_the_smallest_study_shows_every_stimulus_once():
    trials = random_trials(9, 50, 8, np.random.default_rng(0))
    assert (np.sort(shown(trials), axis=1) == np.arange(9)).all()


def test_no_array_grows_with_the_number_of_stimuli():
    trials = random_trials(2**31 - 1, 46, 8, np.random.default_rng(0))
    assert len(np.unique(shown(trials))) == 46 * 9


def test_too_few_stimuli_are_refused():
    with pytest.raises(SimilisError, match="needs 9 stimuli, and there are only 8"):
        random_trials(8, 1, 8, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("n_stimuli", "counts"),
    [
        (10, (92, 9, 1000)),
        (20, (92, 16, 1000)),
        (1000, (506, 71, 1000)),
        (50_000, (3312, 500, 10_000)),
    ],
)
def test_the_papers_counts_scale_with_the_study(n_stimuli, counts):
    scaled = round_size(n_stimuli), neighbour_count(n_stimuli, 8), candidate_count(n_stimuli)
    assert scaled == counts
