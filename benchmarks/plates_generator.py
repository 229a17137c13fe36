"""Plate statistics against the authors', and CPU time against Pillow's level-1 PNG encoding.

python benchmarks/plates_generator.py [--count 200] [--authors CHECKOUT]

CHECKOUT is a clone of github.com/rynaa/huemanity, which needs `pip install pygame==2.6.1`. Their
generator then draws the same strings in the same colours. Without it, recorded means stand in.
"""

import argparse
import importlib
import io
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from similis.plates.design import random_stream, sample_plates
from similis.plates.dots import MAX_RADIUS, MIN_RADIUS, pack
from similis.plates.folder import write_folder
from similis.plates.mask import SIZE, draw_mask

NAMES = ["dots", "dot area / disc", "non-white / disc", *(f"radius {r}" for r in range(4, 16))]
# Means of 2,000 plates by the authors' generator (commit 5697fd0), under pygame 2.6.1.
RADIUS_COUNTS = [621.8, 366.2, 234.7, 147.4, 104.2, 78.96, 62.63, 50.02, 38.15, 31.56, 28.31, 266.1]
RECORDED = [2029.9, 0.6736, 0.7587, *RADIUS_COUNTS]
AUTHORS_SETTINGS = {
    "min_radius": 4,
    "max_radius": 15,
    "gradient_range": 0.3,
    "shifting_range": 30,
    "modify_range": 1.5,
    **dict.fromkeys(["do_gradientshift", "do_colorshift", "do_lightshift"], True),
}
DISC = np.pi * (SIZE / 2) ** 2


def statistics(radii, image):
    painted = (np.asarray(image) < 255).any(axis=2).sum()
    histogram = np.bincount(radii, minlength=MAX_RADIUS + 1)[MIN_RADIUS:]
    return [len(radii), np.pi * np.square(radii).sum() / DISC, painted / DISC, *histogram]


def authors_plate(checkout, plate):
    """The statistics of one plate by the authors' code, then its CPU time without the mask's."""
    sys.path.insert(0, checkout)
    theirs = importlib.import_module("image_to_pattern_generator")
    colours = {"first_color": plate.pair.ground, "second_color": plate.pair.figure}
    circle, radii = theirs.Circle, []

    def noted(x, y, radius, is_ground):
        radii.append(radius)
        return circle(x, y, radius, is_ground)

    random.seed(plate.seed)
    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(theirs, "Circle", noted):
        draw_mask(plate.text).convert("RGB").save(f"{scratch}/mask.png")
        start = time.process_time()
        file = theirs.main(f"{scratch}/mask.png", AUTHORS_SETTINGS | colours, scratch)
        seconds = time.process_time() - start
        return [*statistics(radii, Image.open(file).convert("RGB")), seconds]


def our_plates(plates):
    """Mean statistics, CPU time a plate, and CPU time of Pillow's encoding of a plate."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch, "warm"), plates[:1])
        start = time.process_time()
        write_folder(Path(scratch, "plates"), plates, jobs=1)
        seconds = (time.process_time() - start) / len(plates)
        for plate, file in zip(plates, sorted(Path(scratch).glob("plates/*.png")), strict=True):
            image = Image.open(file).convert("RGB")
            start = time.process_time()
            image.save(io.BytesIO(), "PNG", compress_level=1)
            encoding = time.process_time() - start
            rows.append([*statistics(pack(random_stream(plate.seed))[:, 2], image), encoding])
    *means, encoding = np.mean(rows, axis=0)
    return means, seconds, encoding


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--authors")
    arguments = parser.parse_args()
    plates = sample_plates(arguments.count)
    ours, seconds, encoding = our_plates(plates)
    print(
        f"CPU a plate, file included: {1000 * seconds:.1f} ms. Pillow's encoding alone: "
        f"{1000 * encoding:.1f} ms. Ratio {seconds / encoding:.2f} (target: at most 1.6)"
    )
    authors = RECORDED
    if arguments.authors:
        with ProcessPoolExecutor() as pool:
            rows = list(pool.map(partial(authors_plate, arguments.authors), plates))
        *authors, theirs = np.mean(rows, axis=0)
        print(f"The authors': {1000 * theirs:.0f} ms, {theirs / seconds:.1f} times ours")
    print(f"{'':18}{'ours':>9}{'authors':>9}{'gap':>8} (target: within 3%)")
    for name, value, target in zip(NAMES, ours, authors, strict=True):
        print(f"{name:18}{value:9.5g}{target:9.5g}{value / target - 1:+8.1%}")


if __name__ == "__main__":
    main()
