import pytest

from similis.forecast.stopping import Measures, has_converged


def rounds(totals=(400, 800), **latest):
    history = [Measures(total, 0.99, 0.99, 0.93) for total in totals]
    return [*history[:-1], *(last._replace(**latest) for last in history[-1:])]


def test_a_good_and_steady_study_has_converged():
    assert has_converged(rounds())


def test_one_member_can_still_converge():
    assert has_converged(rounds(member_agreement=None))


@pytest.mark.parametrize("totals", [(), (5000,), (5000, 5000), (200, 400)])
def test_a_first_fit_or_a_few_sessions_show_nothing(totals):
    assert not has_converged(rounds(totals))


@pytest.mark.parametrize(
    "change",
    [
        {"member_agreement": 0.9},
        {"consecutive_agreement": 0.9},
        {"consecutive_agreement": None},
        {"quality": 0.89},
        {"quality": None},
    ],
)
def test_one_poor_measure_holds_a_study_open(change):
    assert not has_converged(rounds(**change))


def test_a_round_without_new_judgments_does_not_steady_a_study():
    history = rounds(consecutive_agreement=0.8)

    assert not has_converged([*history, history[-1]._replace(consecutive_agreement=1)])
