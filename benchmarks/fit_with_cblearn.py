"""Fits triplets with a method of cblearn. `fit_speed.py` runs this in cblearn's environment."""

import json
import sys
import time

import numpy as np
from cblearn import embedding


def main(triplets_file, mean_file, dimensions, method):
    triplets = np.load(triplets_file)["triplets"]
    # SOE restarts ten times by default. One run is its fastest, and what a member is.
    options = {"n_init": 1} if method == "SOE" else {}
    estimator = getattr(embedding, method)(int(dimensions), random_state=0, **options)
    started = time.perf_counter()
    mean = estimator.fit_transform(triplets)
    seconds = time.perf_counter() - started
    np.save(mean_file, mean)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
