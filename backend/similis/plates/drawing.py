"""Turn a plate's recipe into an image, and an image into a file's bytes."""

import zlib
from io import BytesIO

import numpy as np
from PIL import Image

from similis.plates import dots
from similis.plates.design import Plate, random_stream
from similis.plates.mask import draw_mask


def draw_plate(plate: Plate) -> Image.Image:
    """The plate, 900 x 900 in sRGB. The mask at a dot's centre alone makes it figure or ground."""
    random = random_stream(plate.seed)
    placed = dots.pack(random)
    mask = np.asarray(draw_mask(plate.text, fit=plate.fit))
    in_figure = mask[placed[:, 1], placed[:, 0]] > 0
    colours = dots.jitter(in_figure, plate.pair.ground, plate.pair.figure, random)
    return Image.fromarray(dots.paint(placed, colours))


def png_bytes(image: Image.Image) -> bytes:
    """The image as a PNG file that holds pixels and nothing else."""
    file = BytesIO()
    # Flat dots are all runs, so run-length coding is both the fastest and the smallest.
    image.save(file, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return file.getvalue()
