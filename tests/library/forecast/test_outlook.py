import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similis.errors import SimilisError
from similis.forecast.cost import cost_of, judgments_for
from similis.forecast.outlook import judgments_needed, quality_after

CURVE = [
    {"judgments": 1000, "quality": 0.6, "low": 0.5, "high": 0.7},
    {"judgments": 2000, "quality": 0.7, "low": 0.6, "high": 0.8},
    {"judgments": 4000, "quality": 0.8, "low": 0.7, "high": 0.9},
]
FORECAST = {"now": CURVE[0], "curve": CURVE}


def test_a_target_is_read_off_the_curve_and_its_bounds():
    assert judgments_needed(FORECAST, 0.7) == (1000, 0, 3000)


def test_a_target_already_reached_needs_nothing():
    assert judgments_needed(FORECAST, 0.4) == (0, 0, 0)


def test_past_the_curve_twice_the_odds_take_twice_the_judgments():
    odds = 2 * 0.64 / 0.36
    assert judgments_needed(FORECAST, (odds / (1 + odds)) ** 0.5).expected == 7000


@settings(derandomize=True)
@given(st.lists(st.floats(0.001, 0.9999), min_size=2, max_size=2).map(sorted))
def test_a_higher_target_never_needs_less(targets):
    easier, harder = (judgments_needed(FORECAST, target) for target in targets)
    assert easier.expected <= harder.expected
    assert 0 <= harder.low <= harder.expected <= harder.high


@pytest.mark.parametrize("target", [0, 1, 90, -0.5, float("nan")])
def test_a_target_must_be_a_correlation(target):
    with pytest.raises(SimilisError, match="between 0 and 1"):
        judgments_needed(FORECAST, target)


def test_a_forecast_without_a_curve_has_no_price():
    forecast = {"now": CURVE[0], "curve": []}
    assert (judgments_needed(forecast, 0.9), quality_after(forecast, 100)) == (None, None)


def test_a_budget_buys_whole_sessions_and_their_quality():
    assert judgments_for(4, judgments_per_session=46, session_minutes=10, hourly_pay=8) == 138
    assert quality_after(FORECAST, 1000) == pytest.approx(CURVE[1])


def test_the_papers_judgments_cost_about_eleven_thousand_dollars():
    assert cost_of(384_277) == (8354, 83_540, 11_138.67)


def test_sessions_are_paid_whole_and_with_the_fee():
    cost = cost_of(41, judgments_per_session=40, session_minutes=15, hourly_pay=12, fee=0.5)
    assert cost == (2, 30, 9)


@pytest.mark.parametrize(
    "rates", [{"hourly_pay": -1}, {"fee": float("nan")}, {"judgments_per_session": 0}]
)
def test_impossible_rates_are_refused(rates):
    with pytest.raises(SimilisError, match="not negative"):
        cost_of(100, **rates)
