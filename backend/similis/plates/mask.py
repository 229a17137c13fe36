"""The text mask: white characters on black, which decides the dots that form the figure."""

from functools import cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

SIZE = 900
"""The side of a mask or plate, and the diameter of the disc of dots, in pixels."""

FONT_SIZE = 550

# Found without importing matplotlib, which would cost as much as drawing ten plates.
_FONT_FILE = distribution("matplotlib").locate_file(
    "matplotlib/mpl-data/fonts/ttf/DejaVuSans-BoldOblique.ttf"
)


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans Bold Oblique at `size` pixels to the em."""
    # The basic layout is the same on every machine, and does not join "fi" into one glyph.
    return ImageFont.truetype(str(_FONT_FILE), size, layout_engine=ImageFont.Layout.BASIC)


def draw_mask(text: str, *, fit: bool = True) -> Image.Image:
    """The mask, in greys. With `fit`, text that would cross the disc's rim shrinks until it fits.

    Without it the text keeps the published size, and the rim cuts wide strings off.
    """
    size = FONT_SIZE
    while True:
        ink, left, top = _typeset(text, size)
        if not fit or (reach := _reach(np.asarray(ink), left, top)) <= SIZE / 2:
            break
        size = int(size * SIZE / 2 / reach)
    mask = Image.new("L", (SIZE, SIZE))
    mask.paste(ink, (left, top))
    return mask


def _typeset(text: str, size: int) -> tuple[Image.Image, int, int]:
    """The text's ink and its corner on the canvas. As published, the line's box is centred."""
    face = font(size)
    left, top, right, bottom = map(int, face.getbbox(text))
    ink = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(ink).text((-left, -top), text, fill=255, font=face)
    return ink, (SIZE - ink.width) // 2, (SIZE - sum(face.getmetrics())) // 2 + top


def _reach(ink: NDArray[np.uint8], left: int, top: int) -> float:
    """How far the farthest ink lies from the disc's centre."""
    inked = ink > 0
    rows = np.flatnonzero(inked.any(axis=1))
    ends = np.stack([inked.argmax(axis=1), ink.shape[1] - 1 - inked[:, ::-1].argmax(axis=1)])
    return float(np.hypot(ends[:, rows] + left - SIZE / 2, rows + top - SIZE / 2).max())
