import pytest

from similis.forecast.stopping import Measures, has_converged


def steady(totals=(1000, 2000, 3000, 4000, 5000), **changes):
    return [Measures(total, 2.6, 0.98, 0.99, 0.95)._replace(**changes) for total in totals]


def test_a_plateau_across_a_doubling_has_converged():
    assert has_converged(steady())


def test_one_member_and_no_probe_trials_can_still_converge():
    assert has_converged(steady(member_agreement=None, probe_loss=None))


@pytest.mark.parametrize(
    "totals", [(), (1000,), (1000, 2000, 4000), (4000, 4100, 4200, 4300), (1000, *[5000] * 9)]
)
def test_too_little_growth_shows_no_plateau(totals):
    assert not has_converged(steady(totals))


@pytest.mark.parametrize(
    "change",
    [
        {"member_agreement": 0.9},
        {"consecutive_agreement": 0.95},
        {"consecutive_agreement": None},
        {"quality": 0.7},
        {"probe_loss": 2.4},
    ],
)
def test_one_unsteady_recent_round_holds_a_study_open(change):
    rounds = steady()
    rounds[-2] = rounds[-2]._replace(**change)
    assert not has_converged(rounds)


def test_small_rounds_do_not_hide_a_loss_that_is_still_falling():
    rounds = [
        each._replace(probe_loss=2.5 + 500 / each.judgments)
        for each in steady(range(500, 20_000, 50))
    ]
    stopped = next(
        rounds[i].judgments for i in range(len(rounds)) if has_converged(rounds[: i + 1])
    )
    assert stopped == pytest.approx(10_000, rel=0.05)
