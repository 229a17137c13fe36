import csv
import io
import json
import shutil
from itertools import repeat

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from django.contrib.auth.models import User
from hypothesis import given, settings
from hypothesis import strategies as st
from rest_framework.test import APIClient
from typer.testing import CliRunner

import similis
from similis.interchange.formats import WRITERS, plain_table
from similis.tables.cells import unescape_cell
from similis_cli import results as commands
from similis_server.participation import judgments
from tests.results.calls import STUDY, fetch, fetch_table, import_table
from tests.server.visitors import Visitor
from tests.server.workers import run_jobs

CELLS = st.tuples(
    st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1),
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.none() | st.floats(allow_nan=False, allow_infinity=False),
)


def written(form, batches):
    table = plain_table({"text": str, "count": int, "share": float}, batches)
    return b"".join(WRITERS[form](table))


@given(st.lists(st.lists(CELLS, max_size=4), max_size=3))
def test_the_text_formats_give_back_every_cell(batches):
    def typed(row, read_text):
        kinds = zip((read_text, int, float), row, strict=True)
        return tuple(None if cell in (None, "") else kind(cell) for kind, cell in kinds)

    rows = [row for batch in batches for row in batch]
    in_csv = list(csv.reader(io.StringIO(written("csv", batches).decode(), newline="")))[1:]
    assert [typed(row, unescape_cell) for row in in_csv] == rows
    assert not any(row[0].startswith(tuple("=+-@\t\r")) for row in in_csv)
    in_lines = [json.loads(line).values() for line in written("jsonl", batches).splitlines()]
    assert [typed(row, str) for row in in_lines] == rows


# Each file takes a process, so the examples are few and long.
@settings(max_examples=6)
@given(st.lists(st.lists(CELLS, min_size=20), max_size=3))
def test_parquet_gives_back_every_cell(batches):
    found = pq.read_table(io.BytesIO(written("parquet", batches))).to_pylist()

    assert [tuple(row.values()) for row in found] == [row for batch in batches for row in batch]


@pytest.mark.parametrize("query", ["", "?include=all"])
def test_the_three_formats_hold_the_same_rows(study, researcher, earlier, monkeypatch, query):
    monkeypatch.setattr(judgments, "_ANSWERS_A_BATCH", 10)
    Visitor(study).complete(catch_ranks=[2])
    Visitor(study).work(count=3)
    Visitor(study).complete()
    import_table(researcher, earlier[:5])

    as_csv = fetch_table(researcher, f"judgments.csv{query}")
    as_lines = [
        json.loads(row) for row in fetch(researcher, f"judgments.jsonl{query}").splitlines()
    ]
    as_parquet = pd.read_parquet(io.BytesIO(fetch(researcher, f"judgments.parquet{query}")))

    assert len(as_csv) == (10 + 3 + 10 + 5 if query else 8 + 8 + 5)
    plain = [name for name in as_csv if name not in ("received_at", "clicks")]
    for other in (pd.DataFrame(as_lines), as_parquet):
        assert list(other) == list(as_csv)
        cells = [t[plain].astype(object).fillna("").to_numpy().tolist() for t in (other, as_csv)]
        assert cells[0] == cells[1]
    if query:
        assert as_lines[0]["clicks"] == []
        assert pd.Timestamp(as_lines[0]["received_at"]) == as_parquet["received_at"][0]


def test_a_parquet_download_that_is_given_up_ends_quietly(capfd):
    pieces = WRITERS["parquet"](plain_table({"count": int}, repeat([[1], [2]] * 500)))
    assert next(pieces).startswith(b"PAR1") and next(pieces)

    pieces.close()

    assert capfd.readouterr().err == ""


def test_a_row_says_what_was_shown_and_chosen(study, researcher):
    session = Visitor(study).complete().session
    trial = session.trials.exclude(origin="catch").order_by("position").first()
    names = judgments.stimulus_names(study)

    row = json.loads(fetch(researcher, "judgments.jsonl").splitlines()[0])

    assert row == {
        "session": f"s{session.pk}",
        "participant": f"p{session.participant_id}",
        "position": trial.position,
        "query": names[trial.query],
        **{f"reference_{n}": names[shown] for n, shown in enumerate(trial.references, 1)},
        **{f"choice_{n}": names[trial.references[n - 1]] for n in (1, 2)},
        "rt_ms": 3000,
        "weight": 1,
        "origin": trial.origin,
        "round": None,
        "simulated": 0,
    }


def test_names_stay_text_in_a_spreadsheet_and_come_back(make_study, researcher, drawn, tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "'=a", "a;=b", 'a,"b"', "007", "NA", "é 鳥"]
    (folder := tmp_path / "images").mkdir()
    for name, image in zip(names, drawn[1], strict=False):
        shutil.copy(drawn[0] / image, folder / f"{name}.jpg")
    Visitor(make_study(images=folder)).complete()

    (tmp_path / "export.csv").write_bytes(fetch(researcher, "judgments.csv"))

    shown = similis.read_judgments(tmp_path / "export.csv").filter(like="reference")
    assert set(shown.to_numpy().ravel()) == {f"{name}.jpg" for name in names}
    for path in ("judgments.csv", "stimuli.csv"):
        cells = [
            c for row in csv.reader(fetch(researcher, path).decode().splitlines()) for c in row
        ]
        assert "'=1+1.jpg" in cells
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_an_empty_study_gives_empty_files_and_no_embedding(study, researcher):
    assert fetch_table(researcher, "judgments.csv").shape == (0, 19)
    assert pd.read_parquet(io.BytesIO(fetch(researcher, "judgments.parquet"))).shape == (0, 19)
    assert fetch(researcher, "judgments.jsonl") == b""
    assert len(np.load(io.BytesIO(fetch(researcher, "psiz.npz")))["stimulus"]) == 20
    assert researcher.get(f"{STUDY}embedding.csv").json()["code"] == "no_model"


def test_other_tools_and_the_embedding_get_collected_and_imported(study, researcher, earlier):
    Visitor(study).complete()
    import_table(researcher, earlier)
    run_jobs()

    triplets = np.load(io.BytesIO(fetch(researcher, "cblearn.npz")))
    rankings = np.load(io.BytesIO(fetch(researcher, "psiz.npz")))

    table = fetch_table(researcher, "judgments.csv")
    firsts = triplets["stimulus"][triplets["triplets"][::13, :2]]
    assert firsts.tolist() == table[["query", "choice_1"]].to_numpy().tolist()
    queries = rankings["stimulus"][rankings["given8rank2_stimulus_set"][:, 0] - 1]
    assert queries.tolist() == table["query"].tolist()
    assert len(set(rankings["given8rank2_session"])) == 1 + 10
    assert fetch_table(researcher, "embedding.csv").shape == (3 * 20, 2 + 2 * 2)


def test_the_command_writes_the_format_of_the_ending(study, researcher, tmp_path):
    Visitor(study).complete()

    def run(name, *options):
        arguments = ["export", "flowers", "-o", str(tmp_path / name), *options]
        CliRunner().invoke(commands.app, arguments, catch_exceptions=False)
        return (tmp_path / name).read_bytes()

    assert run("a.JSONL", "--all") == fetch(researcher, "judgments.jsonl?include=all")
    assert run("a.npz", "--format", "psiz") == fetch(researcher, "psiz.npz")
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.npz")
    assert run("link.csv") == (tmp_path / "a.npz").read_bytes()
    with pytest.raises(similis.SimilisError, match="--format"):
        run("a.xlsx")


@pytest.mark.parametrize(
    "path",
    [
        *("judgments.parquet", "cblearn.npz", "stimuli.csv", "earlier/", "networks/"),
        *("leaderboard/", "leaderboard.csv", "leaderboard/charts/", "releases/", "placements/"),
    ],
)
def test_only_the_studys_researchers_get_anything(study, path):
    client, colleague = APIClient(), User.objects.create_user("colleague")
    assert client.get(STUDY + path).status_code == 401
    client.force_authenticate(colleague)
    assert client.get(STUDY + path).status_code == 404
    study.researchers.add(colleague)
    assert client.get(STUDY + path).status_code == 200
