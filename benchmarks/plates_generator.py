"""Plate statistics against the authors', and CPU time against Pillow's level-1 PNG encoding.

python benchmarks/plates_generator.py [--count 200]
"""

import argparse
import io
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from similis.plates.design import random_stream, sample_plates
from similis.plates.dots import MAX_RADIUS, MIN_RADIUS, pack
from similis.plates.folder import write_folder
from similis.plates.mask import SIZE

# Means of 20 plates from github.com/rynaa/huemanity at 3cbdd03, under pygame 2.6.1.
AUTHORS_PLATES = 20
AUTHORS = {"dots": 2038, "dot area / disc": 0.674, "non-white / disc (median)": 0.767} | {
    f"radius {radius}": count
    for radius, count in enumerate([628, 370, 236, 146, 105, 79, 62, 50, 36, 31, 27, 269], 4)
}
DISC = np.pi * (SIZE / 2) ** 2


def statistics(plate, image):
    radii = pack(random_stream(plate.seed))[:, 2]
    painted = (np.asarray(image) < 255).any(axis=2).sum()
    histogram = np.bincount(radii, minlength=MAX_RADIUS + 1)[MIN_RADIUS:]
    return [len(radii), np.pi * (radii**2).sum() / DISC, painted / DISC, *histogram]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    plates = sample_plates(parser.parse_args().count)
    rows, encoding = [], 0.0
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch, "warm"), plates[:1])
        start = time.process_time()
        write_folder(Path(scratch, "plates"), plates, jobs=1)
        ours = time.process_time() - start
        for plate, file in zip(plates, sorted(Path(scratch).glob("plates/*.png")), strict=True):
            image = Image.open(file).convert("RGB")
            start = time.process_time()
            image.save(io.BytesIO(), "PNG", compress_level=1)
            encoding += time.process_time() - start
            rows.append(statistics(plate, image))

    rows = np.array(rows)
    print(f"{'':26}{'ours':>9}{'authors':>9}{'gap':>8}  their standard error")
    for (name, theirs), values in zip(AUTHORS.items(), rows.T, strict=True):
        value = np.median(values) if "median" in name else values.mean()
        error = values.std() / AUTHORS_PLATES**0.5 / theirs
        print(f"{name:26}{value:9.4g}{theirs:9.4g}{value / theirs - 1:+8.1%}  {error:.1%}")
    shares = np.array(list(AUTHORS.values())[3:]) / AUTHORS["dots"]
    moved = np.abs(rows[:, 3:].sum(axis=0) / rows[:, 0].sum() - shares).sum() / 2
    print(f"Radius histograms differ by {moved:.2%} of dots (total variation)")
    print(
        f"CPU a plate, file included: {1000 * ours / len(plates):.1f} ms; "
        f"Pillow's encoding alone: {1000 * encoding / len(plates):.1f} ms; "
        f"ratio {ours / encoding:.2f} (target: at most 1.6)"
    )


if __name__ == "__main__":
    main()
