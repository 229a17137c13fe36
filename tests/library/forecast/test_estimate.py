import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from similis.errors import SimilisError
from similis.forecast.estimate import make_forecast
from similis.forecast.outlook import judgments_needed
from similis.forecast.rough import rough_judgments
from similis.simulation.study import Conditions, run_study
from similis.simulation.truth import invent_truth
from similis.simulation.yardstick import Yardstick
from similis_cli.main import app
from tests.library.selection.models import make_model, with_history

TRUTH = invent_truth(300, 4, seed=5)


@pytest.fixture(scope="module")
def study():
    return list(run_study(TRUTH, "random", [2400, 12_000], Conditions(members=1)))


def test_a_fifth_of_the_data_foretells_the_rest(study):
    (judgments, early), (_, late) = study
    reached = Yardstick(TRUTH).measure(late).pearson
    needed = judgments_needed(make_forecast(early, judgments, "random"), reached)
    assert needed.low < 9600 < needed.high
    assert 2400 + needed.expected == pytest.approx(12_000, rel=0.25)
    rough = rough_judgments(300, 4, reached, "random")
    assert rough.low < 12_000 < rough.high


def test_quality_now_brackets_the_true_correlation(study):
    yardstick = Yardstick(TRUTH)
    for judgments, model in study:
        now = make_forecast(model, judgments)["now"]
        assert now["judgments"] == len(judgments)
        assert now["low"] < yardstick.measure(model).pearson < now["high"]


def test_the_model_alone_gives_the_same_forecast(study):
    judgments, model = study[0]
    assert make_forecast(model) == make_forecast(model, judgments)


@pytest.mark.parametrize(("scale", "sd"), [(0, 0), (0, 0.2), (0.2, 0), (50, 1)])
def test_a_degenerate_model_still_gives_a_rising_curve_of_plain_json(scale, sd):
    forecast = make_forecast(with_history(make_model(9, scale=scale, sd=sd), 1))
    assert json.loads(json.dumps(forecast, allow_nan=False)) == forecast
    qualities = [point["quality"] for point in forecast["curve"]]
    assert qualities == sorted(qualities)
    assert all(0 < p["low"] <= p["quality"] <= p["high"] <= 1 for p in forecast["curve"])


def test_a_model_without_its_trials_is_refused(study):
    with pytest.raises(SimilisError, match="does not record its trials"):
        make_forecast(replace(study[0][1], trials=None, trial_weight=None))


def test_plan_forecasts_from_a_model_file(study, tmp_path):
    model = study[0][1]
    model.save(tmp_path / "model.npz")
    result = CliRunner().invoke(app, ["plan", "--model", f"{tmp_path}/model.npz", "--json"])
    answer = json.loads(result.stdout)
    assert answer["now"] == make_forecast(model)["now"]
    assert answer["high"]["judgments"] == judgments_needed(make_forecast(model), 0.9).high


def test_plan_prices_a_study_before_any_data():
    result = CliRunner().invoke(app, ["plan", "--images", "500", "--hourly-pay", "6"])
    lines = {line.split()[1]: line.split()[0] for line in result.stdout.splitlines()[1:]}
    assert lines["judgments"] == f"{rough_judgments(500, 6, 0.9, 'auto').expected:,}"
    assert lines["dollars"] == lines["sessions"]


def test_plan_needs_images_or_a_model():
    assert "Give either" in str(CliRunner().invoke(app, ["plan"]).exception)
