import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from similis.plates import results
from similis.plates.scoring import score

DEFAULTS = {
    "reader": "people",
    "shown": "plate",
    "mode": "fixed",
    "text": "aB",
    "task": "alphanumeric",
    "pair": "red/blue",
    "contrast": 45.0,
    "response": "aB",
}


def readings(*rows):
    return pd.DataFrame([DEFAULTS | row for row in rows])


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("aB", (True, True, 1)),
        ("ab", (False, True, 0.5)),
        ("Ba", (False, False, 0)),
        ("a", (False, False, 0.5)),
        ("", (False, False, 0)),
    ],
)
def test_scores(response, expected):
    assert score("aB", response) == expected


@settings(max_examples=25)
@given(st.integers(0, 30), st.integers(1, 30))
def test_independent_answers_get_wilsons_interval(right, wrong):
    row = results.by_task(readings(*[{}] * right, *[{"response": "xx"}] * wrong)).iloc[0]
    interval = binomtest(right, right + wrong).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval), abs=1e-4)


def test_differences_between_people_widen_the_interval():
    rows = [{"response": "aB" if i < 50 else ""} for i in range(100)]
    alike = readings(*[row | {"session": i % 5} for i, row in enumerate(rows)])
    unlike = readings(*[row | {"session": i // 25} for i, row in enumerate(rows)])
    assert results.by_task(alike)["low"][0] == pytest.approx(0.404, abs=0.001)
    assert results.by_task(unlike)["low"][0] < 0.2


def test_failed_calls_are_counted_but_not_scored_and_readers_stay_apart():
    table = results.by_task(
        readings(
            {"reader": "model"},
            {"reader": "model", "response": "", "error": "timed out"},
            {"reader": "down", "response": "", "error": "timed out"},
            {"response": ""},
        )
    ).set_index("reader")
    counts = table[["answers", "failed", "unseen"]].T.to_dict("list")
    assert counts == {"down": [0, 1, 0], "model": [1, 1, 0], "people": [1, 0, 1]}
    assert table["exact"].fillna(-1).tolist() == [-1, 1, 0]


def test_weights_count_and_a_weight_of_zero_drops_the_answer():
    table = readings({"weight": 1}, {"weight": 0.5, "response": "ab"}, {"weight": 0})
    row = results.by_task(table).iloc[0]
    assert row[["answers", "exact", "ignoring_case", "characters"]].tolist() == pytest.approx(
        [2, 2 / 3, 1, 5 / 6]
    )


def test_adaptive_plates_and_masks_stay_out_of_the_benchmarks_figures():
    table = readings(
        {}, {"mode": "adaptive", "contrast": 4.0, "response": ""}, {"shown": "mask", "response": ""}
    )
    assert results.by_task(table).set_index("shown")["exact"].to_dict() == {"mask": 0, "plate": 1}
    assert results.by_pair(table)["answers"].tolist() == [1]
    by_contrast = results.by_contrast(table)
    assert by_contrast[["contrast", "exact"]].to_numpy().tolist() == [
        ["3 to 5", 0],
        ["40 to 50", 1],
    ]


def test_confusions_come_commonest_first():
    table = readings({"response": "a8"}, {"response": "o8"}, {}, {"response": ""})
    assert results.confusions(table).to_numpy().tolist() == [
        ["people", "B", "8", 2, 3],
        ["people", "a", "o", 1, 3],
    ]


def test_each_session_gets_its_own_threshold():
    rows = [
        {"mode": "adaptive", "session": limit, "contrast": c, "response": "aB" * (c > limit)}
        for limit in (6, 24)
        for c in [3, 5, 7, 12, 20, 29, 50] * 4
    ]
    table = results.thresholds(readings(*rows)).set_index("session")
    assert table["estimate"].to_dict() == pytest.approx({"6": 6, "24": 24}, rel=0.1)


def test_the_papers_figures_stand_beside_the_measured_ones():
    grid = results.comparison_grid(results.beside_paper(readings({}))).set_index("reader")
    assert grid.loc["people"].tolist() == ["", "", "", "100.0 (20.7 to 100.0)"]
    assert grid.loc["GPT-4.1 (paper)"].tolist() == ["100", "33.6", "80", "3"]


@pytest.mark.parametrize("name", ["by_task", "by_pair", "by_contrast", "confusions", "thresholds"])
def test_no_readings_give_an_empty_table(name):
    table = getattr(results, name)(pd.DataFrame(columns=results.COLUMNS))
    assert (len(table), table.columns[0]) == (0, "reader")


def test_results_load_nothing_heavy():
    code = "import sys, similis.plates.results; print({'numba', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
