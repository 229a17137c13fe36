import numpy as np
import pytest

from similis.plates.threshold import LEVELS, estimate_threshold, next_contrast


def run(answer, trials):
    contrasts, correct = [], []
    for _ in range(trials):
        contrasts.append(next_contrast(contrasts, correct))
        correct.append(answer(contrasts[-1]))
    return estimate_threshold(contrasts, correct)


def observer(truth, random):
    return lambda contrast: random.random(np.shape(contrast)) < 0.95 / (1 + (truth / contrast) ** 5)


def test_adaptive_trials_beat_twice_as_many_fixed_ones_and_intervals_hold():
    random = np.random.default_rng(0)
    truths = np.geomspace(4, 50, 60)
    levels = np.tile(LEVELS, 2)
    adaptive = [run(observer(truth, random), 18) for truth in truths]
    fixed = [estimate_threshold(levels, observer(truth, random)(levels)) for truth in truths]

    def error(found):
        return np.mean(np.log([one.estimate for one in found] / truths) ** 2)

    assert error(adaptive) < error(fixed)
    assert sum(f.low <= truth <= f.high for f, truth in zip(adaptive, truths, strict=True)) >= 54


def test_a_reader_beyond_the_levels_gets_a_bound_and_no_estimate():
    assert str(run(lambda contrast: False, 30)) == "above 100"
    assert str(run(lambda contrast: True, 30)) == "below 2"


def test_with_no_answers_the_interval_spans_every_level():
    found = estimate_threshold([], [])
    assert found.low < LEVELS[0] < LEVELS[-1] < found.high
    assert str(found) == "unknown"


def test_only_an_available_contrast_is_chosen():
    assert next_contrast([9, 14] * 3, [False, True] * 3, available=[2, 12.6, 100]) == 12.6


def test_thousands_of_answers_stay_finite():
    contrasts = np.tile(LEVELS, 500)
    correct = observer(12, np.random.default_rng(1))(contrasts)
    assert estimate_threshold(contrasts, correct).estimate == pytest.approx(12, rel=0.05)
    assert 8 < next_contrast(contrasts, correct) < 18
