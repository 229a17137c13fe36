import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from similis.plates import results
from similis.plates.readings import Answer, score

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
    return [Answer(**DEFAULTS | row) for row in rows]


def table_of(name, answers):
    return pd.DataFrame(getattr(results, name)(answers))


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
    row = table_of("by_task", readings(*[{}] * right, *[{"response": "xx"}] * wrong)).iloc[0]
    interval = binomtest(right, right + wrong).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval), abs=1e-4)


def test_differences_between_people_widen_the_interval():
    rows = [{"response": "aB" if i < 50 else ""} for i in range(100)]
    alike = readings(*[row | {"session": i % 5} for i, row in enumerate(rows)])
    unlike = readings(*[row | {"session": i // 25} for i, row in enumerate(rows)])
    assert table_of("by_task", alike)["low"][0] == pytest.approx(0.404, abs=0.001)
    assert table_of("by_task", unlike)["low"][0] < 0.2


def test_failed_calls_are_counted_but_not_scored_and_readers_stay_apart():
    table = table_of(
        "by_task",
        readings(
            {"reader": "model"},
            {"reader": "model", "response": "", "error": "timed out"},
            {"reader": "down", "response": "", "error": "timed out"},
            {"response": ""},
        ),
    ).set_index("reader")
    counts = table[["answers", "failed", "unseen"]].T.to_dict("list")
    assert counts == {"down": [0, 1, 0], "model": [1, 1, 0], "people": [1, 0, 1]}
    assert table["exact"].fillna(-1).tolist() == [-1, 1, 0]


def test_weights_count_and_a_weight_of_zero_drops_the_answer():
    table = readings({"weight": 1}, {"weight": 0.5, "response": "ab"}, {"weight": 0})
    row = table_of("by_task", table).iloc[0]
    assert row[["answers", "exact", "ignoring_case", "characters"]].tolist() == pytest.approx(
        [2, 2 / 3, 1, 5 / 6]
    )


def test_adaptive_plates_and_masks_stay_out_of_the_benchmarks_figures():
    table = readings(
        {}, {"mode": "adaptive", "contrast": 4.0, "response": ""}, {"shown": "mask", "response": ""}
    )
    assert table_of("by_task", table).set_index("shown")["exact"].to_dict() == {
        "mask": 0,
        "plate": 1,
    }
    assert table_of("by_pair", table)["answers"].tolist() == [1]
    by_contrast = table_of("by_contrast", table)
    assert by_contrast[["contrast", "exact"]].to_numpy().tolist() == [
        ["3 to 5", 0],
        ["40 to 50", 1],
    ]


def test_confusions_come_commonest_first():
    table = readings({"response": "a8"}, {"response": "o8"}, {}, {"response": ""})
    assert table_of("confusions", table).to_numpy().tolist() == [
        ["people", "B", "8", 2, 3],
        ["people", "a", "o", 1, 3],
    ]


def test_each_session_gets_its_own_threshold():
    rows = [
        {"mode": "adaptive", "session": str(limit), "contrast": c, "response": "aB" * (c > limit)}
        for limit in (6, 24)
        for c in [3, 5, 7, 12, 20, 29, 50] * 4
    ]
    table = table_of("thresholds", readings(*rows)).set_index("session")
    assert table["estimate"].to_dict() == pytest.approx({"6": 6, "24": 24}, rel=0.1)


def test_the_papers_figures_stand_beside_the_measured_ones():
    grid = table_of("comparison_grid", results.beside_paper(readings({}))).set_index("reader")
    assert grid.loc["people"].tolist() == ["", "", "", "100.0 (20.7 to 100.0)"]
    assert grid.loc["GPT-4.1 (paper)"].tolist() == ["100", "33.6", "80", "3"]


def test_every_table_has_its_headings_and_no_answers_give_no_rows():
    tables = results.all_tables(readings({"response": "a8"}, {"mode": "adaptive"}))
    for name, rows in tables.items():
        assert {tuple(row) for row in rows} == {tuple(results.HEADINGS[name])}
    assert [name for name, rows in results.all_tables([]).items() if rows] == ["comparison"]
