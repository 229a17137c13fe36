"""Plates that open a similarity study, to flag automated participants for review.

People read about 93% of alphanumeric plates and the best model in the paper 3%. This is no test
of colour vision: the pairs differ in lightness so that colour-blind people pass.
"""

from similis.plates.colours import PAIRS

MIN_LIGHTNESS_DIFFERENCE = 35

SCREENING_PAIRS = tuple(
    pair for pair in PAIRS if abs(pair.lightness_difference) >= MIN_LIGHTNESS_DIFFERENCE
)
