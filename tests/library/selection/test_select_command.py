from dataclasses import replace

import pandas as pd
import pytest
from typer.testing import CliRunner

import similis
from similis_cli.main import app
from tests.library.selection.models import make_model, with_history

NAMES = ("007", "NA", "=1+1", "é, b.jpg", *(f"{index}.jpg" for index in range(16)))


@pytest.mark.parametrize("strategy", ["auto", "paper", "random"])
def test_the_command_writes_what_the_call_returns(tmp_path, strategy):
    model = replace(with_history(make_model(20), 200), stimuli=NAMES)
    model.save(tmp_path / "model.npz")
    output = tmp_path / "new" / "trials.csv"
    arguments = f"--count 30 --strategy {strategy} --seed 4".split()
    result = CliRunner().invoke(
        app, ["select", f"{tmp_path}/model.npz", "-o", str(output), *arguments]
    )
    assert result.exit_code == 0, result.output
    written = pd.read_csv(output, dtype=str, keep_default_na=False)
    assert list(written) == ["query", *(f"reference_{slot}" for slot in range(1, 9))]
    expected = similis.select(model, count=30, strategy=strategy, seed=4)
    pd.testing.assert_frame_equal(written, expected.replace("=1+1", "'=1+1"))


def test_two_references_need_no_further_option():
    trials = similis.select(make_model(3), 5, references=2)
    assert list(trials) == ["query", "reference_1", "reference_2"]
    assert [set(row) for row in trials.to_numpy()] == [{"s0", "s1", "s2"}] * 5
