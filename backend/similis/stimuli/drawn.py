"""Stylised flowers whose true embedding is known, for the demo and for simulations."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Vector = NDArray[np.float64]
Points = NDArray[np.complex128]
"""Places on the picture as x + iy, from 0 at the top left to 1 + 1j at the bottom right."""

_SIDE = 448
_OVERSAMPLING = 2
_COORDINATE_SD = 0.2
_LABELS = ("gold", "coral", "magenta", "blue")
_PETAL_COLOURS = np.array(
    [(250, 200, 40), (247, 132, 52), (232, 66, 96), (164, 74, 190), (66, 120, 226)]
)
_PAPER = np.array((250, 247, 240))
_GREEN = np.array((84, 150, 98))
_BROWN = np.array((84, 54, 40))
# The head sits off centre on a bent stem with one leaf, so that a mirrored flower looks mirrored.
_HEAD = 0.45 + 0.41j
_PETAL_LENGTH = 0.35
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def draw_stimuli(folder: Path, count: int, seed: int) -> dict[str, Vector]:
    """Write `count` flowers into subfolders named for their colour.

    Returns each flower's coordinates, shape (3,), by stimulus name: petal colour, petal shape (many
    and slender to few and round) and size of the centre. They are scaled for
    similarity = exp(-10 x distance), with a standard deviation of 0.2 on each dimension.
    """
    generator = np.random.default_rng(seed)
    # A Latin hypercube covers each trait evenly, however few the flowers.
    strata = generator.permuted(np.tile(np.arange(count), (3, 1)), axis=1).T
    all_traits = (strata + generator.random((count, 3))) / count
    truth = {}
    for number, traits in enumerate(all_traits, 1):
        label = _LABELS[int(traits[0] * len(_LABELS))]
        name = f"{label}/flower-{number:0{len(str(count))}}.jpg"
        (folder / label).mkdir(parents=True, exist_ok=True)
        _flower(*traits).save(folder / name, quality=92, subsampling="4:4:4")
        truth[name] = (traits - 0.5) * np.sqrt(12) * _COORDINATE_SD
    return dict(sorted(truth.items()))


def _flower(hue: float, roundness: float, centre: float) -> Image.Image:
    side = _SIDE * _OVERSAMPLING
    image = Image.new("RGB", (side, side), _ink(_PAPER))
    canvas = ImageDraw.Draw(image)

    def fill(outline: Points, colour: Vector) -> None:
        canvas.polygon((outline * side).view(np.float64).tolist(), _ink(colour))

    def disc(middle: complex, radius: float, colour: Vector) -> None:
        canvas.circle((middle.real * side, middle.imag * side), radius * side, _ink(colour))

    along = np.linspace(0, 1, 25)
    stem = _HEAD + 0.6j * along + 0.2 * along * (2 - along) * along
    fill(np.concatenate([stem - 0.012, stem[::-1] + 0.012]), _GREEN * 0.85)
    fill(stem[22] + (0.27 - 0.19j) * _blade(0.2, 1.0), _GREEN)
    fill(stem[22] + (0.22 - 0.155j) * _blade(0.018, 1.0), _GREEN * 1.3)

    stops = np.linspace(0, 1, len(_PETAL_COLOURS))
    colour = np.array([np.interp(hue, stops, channel) for channel in _PETAL_COLOURS.T])
    petals = round(17 * (5 / 17) ** roundness)
    petal = _PETAL_LENGTH * _blade(0.055 + 0.27 * roundness**1.3, 1 - 0.55 * roundness)
    turns = np.exp(2j * np.pi * (np.arange(petals) / petals + 0.03))
    for turn in turns:
        fill(_HEAD + 0.9 * petal * turn * np.exp(1j * np.pi / petals), (colour + _PAPER) / 2)
    for turn in turns:
        fill(_HEAD + petal * turn, colour * 0.84)
        fill(_HEAD + (0.975 * petal.real + 0.92j * petal.imag) * turn, colour)

    radius = 0.04 + 0.14 * centre
    disc(_HEAD, radius, _BROWN)
    spacing = 0.014
    for index in range(1, int((radius / spacing - 0.8) ** 2)):
        place = spacing * np.sqrt(index) * np.exp(1j * index * _GOLDEN_ANGLE)
        disc(_HEAD + place, 0.0065, _BROWN * 2.3)
    return image.reduce(_OVERSAMPLING)


def _blade(half_width: float, pointedness: float) -> Points:
    """The outline of a petal or leaf from 0 to 1 on the real axis, widest past its middle."""
    along = (1 - np.cos(np.linspace(0, np.pi, 28))) / 2
    edge = along + 1j * half_width * np.abs(np.sin(np.pi * along**1.5)) ** pointedness
    return np.concatenate([edge, edge[::-1].conj()])


def _ink(colour: Vector) -> tuple[int, ...]:
    return tuple(int(channel) for channel in colour)
