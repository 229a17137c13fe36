import numpy as np
import pytest

from similis.errors import SimilisError
from similis.features.sources import read_features, write_features_csv
from similis.features.table import Features, join_features, stack_features

BLOCKED = Features("abc", np.arange(9).reshape(3, 3), "network", (("output", 2), ("colour", 1)))


def test_blocks_survive_saving_taking_and_stacking(tmp_path):
    stack_features([BLOCKED.take(np.array([2])), BLOCKED.take(np.array([0, 1]))]).save(
        tmp_path / "features.npz"
    )

    loaded = Features.load(tmp_path / "features.npz")

    assert (loaded.stimuli, loaded.blocks) == (("c", "a", "b"), BLOCKED.blocks)
    assert loaded.block("colour").values.tolist() == [[8], [2], [5]]


def test_blocks_survive_a_csv_file(tmp_path):
    write_features_csv(BLOCKED, tmp_path / "features.csv")

    assert read_features(tmp_path / "features.csv").blocks == BLOCKED.blocks


def test_a_file_without_blocks_is_one_block(tmp_path):
    np.savez(tmp_path / "plain.npz", stimulus=["a", "b"], features=np.eye(2))

    assert Features.load(tmp_path / "plain.npz").blocks == (("features", 2),)


@pytest.mark.parametrize(
    "blocks",
    [
        {"block": ["x", "y"], "block_width": [1, 2]},
        {"block": ["x", "x"], "block_width": [1, 1]},
        {"block": ["x", "y"], "block_width": [2, 0]},
        {"block": ["x", "y"], "block_width": ["one", "one"]},
        {"block": ["x"]},
    ],
)
def test_blocks_that_do_not_describe_the_columns_are_refused(tmp_path, blocks):
    np.savez(tmp_path / "odd.npz", stimulus=["a", "b"], features=np.eye(2), **blocks)

    with pytest.raises(SimilisError, match="block"):
        Features.load(tmp_path / "odd.npz")


def test_joined_tables_are_matched_by_name_and_gaps_take_the_mean():
    sizes = Features("dba", [[1], [2], [6]], "sizes.csv")

    joined = read_features({"net": BLOCKED, "sizes": sizes})

    assert joined.blocks == (("output", 2), ("colour", 1), ("sizes", 1))
    assert joined.stimuli == tuple("abcd")
    assert joined.values.tolist() == [[0, 1, 2, 6], [3, 4, 5, 2], [6, 7, 8, 3], [3, 4, 5, 1]]


def test_tables_of_other_stimuli_are_not_joined():
    with pytest.raises(SimilisError, match="name none of the stimuli"):
        join_features({"net": BLOCKED, "other": Features("xy", [[1], [2]], "other.csv")})
