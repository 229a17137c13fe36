import pandas as pd
import pytest
from PIL import Image

from similis.errors import SimilisError
from similis.plates.drawing import draw_plate
from similis.plates.mask import draw_mask
from similis.plates.records import plate_from

EXPORT = """\
reader,session,shown,mode,text,task,pair,contrast,response,weight
people,1,plate,fixed,NA,alphanumeric,red/blue,52.9,NA,1
People,1,plate,fixed,1e,alphanumeric,Red/Blue,52.9,ie,1
people,2,plate,fixed,10,numeric,red/blue,52.9,,1
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_file_can_be_drawn_again_from_the_metadata(plates, tmp_path):
    plates("generate", "-o", tmp_path, "--count", 3, "--masks", "--contrast", 9, "--contrast", 20)
    table = pd.read_csv(tmp_path / "metadata.csv", dtype=str, keep_default_na=False)
    assert table["contrast"].tolist() == ["9.0", "20.0", "9.0"]
    assert set(contents(tmp_path)) == {"metadata.csv", *table.file_name, *table.mask_file_name}
    for row in table.to_dict("records"):
        with Image.open(tmp_path / row["file_name"]) as plate:
            assert plate.tobytes() == draw_plate(plate_from(row)).tobytes()
        with Image.open(tmp_path / row["mask_file_name"]) as mask:
            assert mask.tobytes() == draw_mask(row["text"]).tobytes()


def test_a_resumed_and_extended_run_equals_one_on_other_threads(plates, folder, tmp_path):
    (folder / "000001.png").rename(folder / ".000001.png.partial")
    kept = (folder / "000000.png").stat()
    plates("generate", "-o", folder, "--count", 6, "--task", "numeric", "--jobs", 1)
    plates("generate", "-o", tmp_path / "whole", "--count", 6, "--task", "numeric", "--jobs", 3)
    assert contents(folder) == contents(tmp_path / "whole")
    assert (folder / "000000.png").stat().st_ino == kept.st_ino


@pytest.mark.parametrize("change", [("--seed", 1), ("--count", 2), ("--published-geometry",)])
def test_other_plates_never_replace_a_folders_own(plates, folder, change):
    before = contents(folder)
    with pytest.raises(SimilisError, match="lists other plates"):
        plates("generate", "-o", folder, "--count", 4, "--task", "numeric", *change)
    assert contents(folder) == before


def test_a_strangers_file_is_not_taken_for_a_plate(plates, tmp_path):
    (tmp_path / "000001.png").write_text("a photograph")
    with pytest.raises(SimilisError, match=r"already holds 000001\.png"):
        plates("generate", "-o", tmp_path, "--count", 2)
    assert contents(tmp_path) == {"000001.png": b"a photograph"}


def test_a_pair_out_of_range_fails_the_check_but_is_on_the_sheet(plates, tmp_path):
    with pytest.raises(SimilisError, match=r"25 and 75 for red/salmon\."):
        plates("colours", "red/pink", "red/salmon", "--sheet", tmp_path / "sheet.png")
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.size == (600, 350)


def test_the_papers_pairs_are_checked_by_default(plates):
    assert plates("colours").splitlines()[-1] == "Mean 51.2; 10 below 50, 15 above."


def test_people_and_a_model_share_a_report_but_no_row(plates, folder, endpoint, tmp_path):
    log, export = tmp_path / "model.jsonl", tmp_path / "people.csv"
    export.write_text(EXPORT)
    plates("read", folder, "--reader", "endpoint", "--model", "m", "--name==$m_$", "-o", log)
    plates("report", export, log, export, "-o", tmp_path / "report")
    table = pd.read_csv(tmp_path / "report/comparison.csv").query("source == 'measured'")
    assert table[["reader", "task", "shown", "answers", "exact"]].to_numpy().tolist() == [
        ["'=$m_$", "numeric", "mask", 4, 0],
        ["'=$m_$", "numeric", "plate", 4, 0],
        ["people", "alphanumeric", "plate", 2, 0.5],
        ["people", "numeric", "plate", 1, 0],
    ]
    assert "people,1,i,1,1" in (tmp_path / "report/confusions.csv").read_text()
    with Image.open(tmp_path / "report/comparison.png") as chart:
        assert chart.width == 1080


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("response", "typed", "response"),
        (",ie,", ",ie.,", "row 3: the response 'ie.' is not plain letters"),
        ("52.9", "high", "contrast 'high' is not a number"),
        (",plate,", ",photo,", "row 2: the shown 'photo' is not plate or mask"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause(plates, tmp_path, old, new, message):
    (tmp_path / "people.csv").write_text(EXPORT.replace(old, new))
    with pytest.raises(SimilisError, match=message):
        plates("report", tmp_path / "people.csv")
