"""Time and peak memory of `similis evaluate` with 2,048 features for each of 50,000 images.

    python benchmarks/evaluation.py DATA_FOLDER [--no-embedding] [--csv]

The features are a noisy random projection of the coordinates behind the simulated judgments.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

JUDGMENTS = 400_000
FEATURES = 2048


def write_inputs(data, folder, features):
    """The features go out a block at a time, since a child's peak memory starts at its parent's."""
    from similis.interchange.streams import stream_npz

    rng, truth = np.random.default_rng(0), pd.read_csv(data / "imagenet_50k/truth.csv")
    projection = rng.normal(size=(4, FEATURES))
    blocks = (block @ projection for block in np.array_split(truth.filter(like="z").to_numpy(), 50))
    noisy = ({"features": rng.normal(block, 0.5).astype(np.float32)} for block in blocks)
    with (folder / features).open("wb") as file:
        if features.endswith(".npz"):
            file.writelines(stream_npz({"stimulus": truth["stimulus"].to_numpy(str)}, noisy))
        else:
            rows = (row for block in noisy for row in block["features"].tolist())
            line = f"%s{',%.7g' * FEATURES}\n"
            named = zip(truth["stimulus"], rows, strict=True)
            file.writelines((line % (name, *row)).encode() for name, row in named)
    table = pd.read_csv(data / "imagenet_50k/train.csv.gz")
    table.iloc[np.arange(JUDGMENTS) % len(table)].to_csv(folder / "judgments.csv", index=False)


def main(data, no_embedding, csv):
    features = "features.csv" if csv else "features.npz"
    with tempfile.TemporaryDirectory() as name:
        write_inputs(data, Path(name), features)
        command = ["evaluate", "judgments.csv", "--features", features, "--json"]
        command += ["--no-embedding"] * no_embedding
        began = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-m", "similis_cli", *command], cwd=name)
        seconds = time.perf_counter() - began
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    for row in json.loads(printed):
        print(f"{row['distance']:7} accuracy {row['triplet_accuracy']:.3f}, rho {row['spearman']}")
    print(
        f"{seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU, "
        f"peak memory {used.ru_maxrss * 1024 / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-embedding", action="store_true", help="Leave out the fit.")
    parser.add_argument("--csv", action="store_true", help="Give the features as CSV.")
    main(**vars(parser.parse_args()))
