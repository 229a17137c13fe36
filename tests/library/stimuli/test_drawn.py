import numpy as np
import pytest
from PIL import Image

from similis.stimuli.drawn import draw_stimuli
from similis.stimuli.preparing import prepare_stimuli


def test_the_flowers_import_under_the_names_of_their_coordinates(tmp_path):
    truth = draw_stimuli(tmp_path, 20, seed=1)
    stimuli = list(prepare_stimuli(tmp_path))
    assert [stimulus.name for stimulus in stimuli] == list(truth)
    assert {stimulus.label for stimulus in stimuli} == {"blue", "coral", "gold", "magenta"}
    assert np.std(list(truth.values()), axis=0) == pytest.approx([0.2] * 3, abs=0.01)


def test_the_seed_decides_the_flowers(tmp_path):
    first, again, other = (list(draw_stimuli(tmp_path, 3, seed).values()) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_flower_differs_from_its_mirror_image(tmp_path):
    for name in draw_stimuli(tmp_path, 4, seed=0):
        pixels = np.asarray(Image.open(tmp_path / name), dtype=int)
        assert (np.abs(pixels - pixels[:, ::-1]).max(axis=2) > 50).mean() > 0.1
