"""Fits points to exported triplets. `interchange.py` runs this in cblearn's own environment."""

import json
import sys

import numpy as np
from cblearn.embedding import SOE

triplets_file, points_file = sys.argv[1:]
triplets = np.load(triplets_file)["triplets"]
embedder = SOE(n_components=4, n_init=1, max_iter=100, random_state=0)
points = embedder.fit_transform(triplets)
np.save(points_file, 0.15 * points / points.std())
print(json.dumps({"triplets": len(triplets), "accuracy": embedder.score(triplets)}))
