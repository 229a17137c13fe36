import zipfile

import numpy as np
import pandas as pd
import pytest

import similis
from similis.errors import SimilisError
from similis.features.sources import write_features_csv
from similis.features.table import Features

ROWS = "007,0.5,-1e-2\nNA,2,3\n"


@pytest.fixture(params=[1, 1000], ids=["a row at a time", "at once"])
def read(tmp_path, monkeypatch, request):
    monkeypatch.setattr("similis.tables.sheets._CELLS_A_CHUNK", request.param)

    def read(text):
        (tmp_path / "features.csv").write_text(text)
        return similis.read_features(tmp_path / "features.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "image,width,height\n" + ROWS,
        ROWS,
        "width,label,stimulus,height\n0.5,tall,007,-1e-2\n2,wide,NA,3\n",
        ",0,1\n" + ROWS,
        "Stimulus,1,2\n" + ROWS,
        "Sizes\n\nimage;width;height\n" + ROWS.replace(",", ";").replace(".", ",") + ";;\n",
        ("image,width,height\n" + ROWS).replace(",", "\t").replace("\n", "\t\n"),
    ],
)
def test_a_csv_as_people_save_it(read, text):
    features = read(text)

    assert (features.stimuli, features.source) == (("007", "NA"), "features.csv")
    np.testing.assert_allclose(features.values, [[0.5, -0.01], [2, 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,x,y\na,1,\nb,2,3\n", "row 2, column 3: '' is not a plain number"),
        ("image,x,y\na,1,wide\nb,2,3\n", "row 2, column 3: 'wide'"),
        ("image,x,y\na,NaN,NaN\nb,2,3\n", "row 2, column 2"),
        ("image,x\na,1\na,2\n", "name 'a' more than once"),
        ("image,x\na,1\nb,inf\n", "of 'b' are not all finite"),
        ("image,x,y\na,1,2\nb,2,3\nTotal,3,5\n", "row 4: 'Total' looks like a summary"),
        ("image,x,y\na,1,2\nb,2,3\nc,4,5,6\n", "row 4: it has more cells"),
        ("stimulus,x\n", "no rows that hold a stimulus"),
        ("image,colour\na,red\n", "no rows that hold a stimulus"),
    ],
)
def test_a_faulty_csv_is_refused(read, text, message):
    with pytest.raises(SimilisError, match=message):
        read(text)


ANIMALS = "stimulus,legs,mass,flies\nbee,6,2,1\nelk,4,1300,0\nhen,2,3,1\n"


@pytest.mark.parametrize(
    "text",
    [
        ",stimulus,legs,mass,flies\n0,bee,6,2,1\n4,elk,4,1300,0\n9,hen,2,3,1\n",
        '"","animal","legs","mass","flies"\n"1","bee",6,2,1\n"2","elk",4,1300,0\n"3","hen",2,3,1\n',
        "index,name,legs,mass,flies\n0,bee,6,2,1\n1,elk,4,1300,0\n2,hen,2,3,1\n",
        "X,stimulus,legs,mass,flies\n1,bee,6,2,1\n2,elk,4,1300,0\n3,hen,2,3,1\n",
        ANIMALS.replace("stimulus,legs,mass,flies", "image,0,1,2"),
        ANIMALS.replace("stimulus,legs,mass,flies", "File name,400,450,500"),
        ANIMALS.replace("1300", '"1,300"'),
        ANIMALS.replace(",", ";").replace("1300", "1.300,0"),
        ANIMALS.replace(",1\n", ",TRUE\n").replace(",0\n", ",FALSE\n"),
        ANIMALS.replace(",1\n", ",Yes\n").replace(",0\n", ",no\n"),
        ANIMALS.partition("\n")[2].replace(",", " "),
    ],
)
def test_what_r_pandas_and_spreadsheets_add_is_no_feature(read, text):
    features = read(text)

    assert features.stimuli == ("bee", "elk", "hen")
    assert features.values.tolist() == [[6, 2, 1], [4, 1300, 0], [2, 3, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ANIMALS.replace(",", "\t").replace("1300", "1,300"), "decimals or thousands"),
        (ANIMALS.replace("stimulus,legs,mass,flies", "yak,0,1,2"), "a stimulus or a heading"),
        ("stimulus,legs,mass\nbee,6,2 kg\nelk,4,1300 kg\n", "'2 kg' is not a plain number"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(SimilisError, match=message):
        read(text)


def test_a_workbook_a_parquet_file_and_a_frame_hold_the_same_features(read, tmp_path):
    expected, table = read(ANIMALS), pd.read_csv(tmp_path / "features.csv")
    table.astype({"flies": bool}).to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    table.to_parquet(tmp_path / "a.parquet")

    for source in (tmp_path / "a.xlsx", tmp_path / "a.parquet", table):
        features = similis.read_features(source)
        assert features.stimuli == expected.stimuli
        assert features.values.tolist() == expected.values.tolist()


def test_an_archive_that_claims_a_vast_array_gets_a_message(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a.npz", "w") as archive,
        archive.open("features.npy", "w") as f,
    ):
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**4)}
        np.lib.format.write_array_header_1_0(f, header)

    with pytest.raises(SimilisError, match="not a features file"):
        similis.read_features(tmp_path / "a.npz")


def test_features_survive_both_formats(tmp_path):
    features = Features(["=a", "b,c"], [[0.1, 2e-9], [3, 4]], "network")
    features.save(tmp_path / "saved")
    write_features_csv(features, tmp_path / "saved.csv")

    for name, source in (("saved", "network"), ("saved.csv", "saved.csv")):
        loaded = similis.read_features(tmp_path / name)
        assert (loaded.stimuli, loaded.source) == (features.stimuli, source)
        np.testing.assert_array_equal(loaded.values, features.values)


def test_names_match_however_a_system_spelt_the_path():
    features = Features(["x", "birds\\e\u0301.jpg"], [[1], [2]], "network")

    assert features.rows_of(["birds/é.jpg", "y"]).tolist() == [1, -1]
