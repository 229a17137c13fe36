import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similis.errors import SimilisError
from similis.plates.colours import (
    PAIRS,
    SCREENING_PAIRS,
    contrast_of,
    parse_pair,
    to_lab,
    with_contrast,
)
from similis.plates.palette import check_pairs, contact_sheet, propose_pairs
from similis.plates.threshold import LEVELS


def test_the_papers_pairs_have_their_known_contrasts():
    table = pd.DataFrame(check_pairs(PAIRS))
    assert table["contrast"].agg(["min", "mean", "max"]).round(1).tolist() == [30.3, 51.2, 67.6]
    assert table["in_range"].sum() == 25
    assert (table["lightness_difference"].abs() < 10).sum() == 4


def test_names_and_codes_are_the_same_colours():
    named, coded = parse_pair(" FireBrick / teal"), parse_pair("#B22222/#008080")
    assert (named.ground, named.figure) == (coded.ground, coded.figure)
    assert named.name == "firebrick/teal"


@pytest.mark.parametrize("name", ["red", "red/blu", "a/b/c", "#ff000080/red", "rgb(300,0,0)/red"])
def test_a_bad_pair_is_refused(name):
    with pytest.raises(SimilisError, match="colour"):
        parse_pair(name)


@given(st.sampled_from(PAIRS), st.sampled_from(LEVELS))
def test_a_pair_reaches_every_level(pair, level):
    moved = with_contrast(pair, level)
    assert contrast_of(moved.ground, moved.figure) == pytest.approx(level, abs=0.5)
    assert (moved.name, moved.contrast) == (pair.name, level)


@pytest.mark.parametrize("contrast", [0, -3, 101, float("nan")])
def test_an_impossible_contrast_is_refused(contrast):
    with pytest.raises(SimilisError, match="above 0 and at most 100"):
        with_contrast(PAIRS[0], contrast)


@settings(max_examples=8)
@given(st.integers(1, 100), st.integers(0, 1000))
def test_proposals_are_distinct_in_range_and_balanced(half, seed):
    pairs = propose_pairs(2 * half, seed)
    table = pd.DataFrame(check_pairs(pairs))
    assert len({frozenset([pair.ground, pair.figure]) for pair in pairs}) == 2 * half
    assert table["in_range"].all()
    assert (table["contrast"] < 50).sum() == half
    assert table["contrast"].mean() == pytest.approx(50, abs=1)


def test_the_contact_sheet_has_a_tile_for_each_pair():
    sheet = np.asarray(contact_sheet(PAIRS[:6]))
    inked = (sheet.reshape(2, 350, 5, 300, 3) < 255).any(axis=(1, 3, 4))
    assert inked.ravel().tolist() == [True] * 6 + [False] * 4


# Luminance that remains with one kind of cone missing, as weights on linear sRGB: the
# long-wave cones alone (deuteranopia), and the middle-wave cones alone (protanopia).
@pytest.mark.parametrize("cones", [(17.88, 43.52, 4.12), (3.46, 27.16, 3.87)])
def test_screening_pairs_differ_in_lightness_without_red_or_green_cones(cones):
    colours = np.array([[pair.ground, pair.figure] for pair in SCREENING_PAIRS]) / 255
    grey = (colours**2.2 @ cones / sum(cones)) ** (1 / 2.2)
    lightness = to_lab(255 * np.stack([grey] * 3, axis=-1))[..., 0]
    assert len(lightness) == 7
    assert np.abs(lightness[:, 0] - lightness[:, 1]).min() > 25
