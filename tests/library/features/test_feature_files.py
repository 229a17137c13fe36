import numpy as np
import pytest

import similis
from similis.errors import SimilisError
from similis.features.reading import write_features_csv
from similis.features.table import Features

ROWS = "007,0.5,-1e-2\nNA,2,3\n"


@pytest.fixture(params=[1, 1000], ids=["a row at a time", "at once"])
def read(tmp_path, monkeypatch, request):
    monkeypatch.setattr("similis.features.reading._CELLS_A_CHUNK", request.param)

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
