"""A mixture prior, under which stimuli that are alike share what is known about them."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from similis.embedding.choice import FAST_MATH, fast_exp

Floats = NDArray[np.float32]

LONERS = 0.1
"""The prior share of stimuli that belong to no cluster."""

_MOST_CLUSTERS = 32


def first_centres(points: Floats, rng: np.random.Generator) -> Floats:
    """Some of the points, drawn far apart (Arthur & Vassilvitskii's k-means++ seeding)."""
    count = min(round(1.6 * math.sqrt(len(points))), len(points) // 2, _MOST_CLUSTERS)
    points = points[rng.permutation(len(points))[: 32 * count]]
    chosen, nearest = [], np.ones(len(points))
    for _ in range(count):
        chosen.append(points[np.argmax(nearest / rng.exponential(size=len(points)))])
        nearest = np.minimum(nearest, ((points - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen)


def log_cluster_ratio(
    points: Floats, centres: Floats, clustering_logit: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """How much likelier points (n, d) are under the mixture than under a standard normal alone.

    A share of each dimension's unit variance, given by its logit (d,), lies between the clusters
    and scales their standard `centres` (k, d); the rest lies within them. At a share of 0 the
    mixture is the standard normal. Gives the log of the ratio and its three gradients.
    """
    between = 1 / (1 + np.exp(-clustering_logit))
    width, reach = np.sqrt(between * np.exp(-clustering_logit)), np.exp(clustering_logit / 2)
    odds = math.log((1 - LONERS) / LONERS / len(centres)) - float(np.log(width).sum())
    total, by_point, by_centre, by_log_width = _mixture(
        np.ascontiguousarray((points / width).T), centres * reach, width, odds
    )
    by_centre *= reach
    by_logit = ((by_centre * centres).sum(axis=0) * (1 - between) - by_log_width * between) / 2
    return total + len(points) * math.log(LONERS), by_point.T / width, by_centre, by_logit


@njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")
def _mixture(
    points: Floats, centres: Floats, width: Floats, odds: float
) -> tuple[float, Floats, Floats, Floats]:
    """`points` (d, n) and `centres` (k, d) are in units of the clusters' width."""
    dimensions, count = points.shape
    clusters = len(centres)
    by_point, by_centre = np.zeros_like(points), np.zeros_like(centres)
    by_width = np.zeros_like(width)
    # Each cluster's log odds against being a loner, and then its share of the point.
    share = np.empty((clusters, count), dtype=np.float32)
    base, top, mass = np.empty_like(share[0]), np.empty_like(share[0]), np.empty_like(share[0])
    for i in range(count):
        base[i], top[i] = odds, 0
    for axis in range(dimensions):
        for i in range(count):
            base[i] += (points[axis, i] * width[axis]) ** 2 / np.float32(2)
    for k in range(clusters):
        row = share[k]
        for i in range(count):
            row[i] = base[i]
        for axis in range(dimensions):
            centre = centres[k, axis]
            for i in range(count):
                row[i] -= (points[axis, i] - centre) ** 2 / np.float32(2)
        for i in range(count):
            top[i] = max(top[i], row[i])
    for i in range(count):
        mass[i] = fast_exp(-top[i])
    for k in range(clusters):
        for i in range(count):
            # The floor keeps later products clear of denormal numbers, which are slow.
            share[k, i] = fast_exp(max(share[k, i] - top[i], np.float32(-30)))
            mass[i] += share[k, i]
    total = 0.0
    for i in range(count):
        total += top[i] + np.log(mass[i])
        mass[i] = np.float32(1) / mass[i]
    for k in range(clusters):
        for axis in range(dimensions):
            centre, outward = centres[k, axis], width[axis] ** 2
            pull, spread = np.float32(0), np.float32(0)
            for i in range(count):
                part, gap = share[k, i] * mass[i], points[axis, i] - centre
                by_point[axis, i] += part * (outward * points[axis, i] - gap)
                pull += part * gap
                spread += part * (gap * gap - np.float32(1))
            by_centre[k, axis] = pull
            by_width[axis] += spread
    return total, by_point, by_centre, by_width
