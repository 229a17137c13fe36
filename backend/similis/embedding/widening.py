"""Corrects the variances of a diagonal posterior by linear response.

A diagonal Gaussian knows how far one stimulus could move while the others stay put. It misses the
ways in which many could move together, such as a whole cluster shifting or the space stretching,
and so it is too sure of distances. The full precision matrix has those, and conjugate gradients
can ask it questions without ever forming it.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import Blocks
from similis.embedding.likelihood import information_product
from similis.embedding.posterior import Posterior
from similis.embedding.prior import loading_precision

Floats = NDArray[np.float32]

_FEWEST_PAIRS = 4096
_STIMULI_TO_AVERAGE, _MOST_PROBES = 600, 4
_MOST_ITERATIONS, _TOLERANCE = 30, 0.01


def widening(
    fitted: Posterior,
    basis: Floats | None,
    blocks: Blocks,
    sensitivity: Floats,
    rng: np.random.Generator,
) -> float:
    """The factor on `sd` that gives random pairs' distances their full variance, on average."""
    count, variance = len(fitted.mean), fitted.sd**2
    points = fitted.mean + fitted.sd * rng.standard_normal(variance.shape, dtype=np.float32)
    prior = _prior_precision(fitted, basis)

    def full_variance(gradient: Floats) -> float:
        return _inverse_form(
            lambda vector: information_product(points, sensitivity, blocks, vector) + prior(vector),
            gradient,
            variance,
        )

    first = np.resize(np.arange(count), max(count, _FEWEST_PAIRS))
    second = (first + rng.integers(1, count, len(first))) % count
    gaps = points[first] - points[second]
    lengths = np.linalg.norm(gaps, axis=1).clip(1e-9)

    def gradient_of(weights: Floats) -> Floats:
        """The gradient of a weighted sum of the pairs' distances."""
        pulls = gaps * (weights / lengths)[:, None]
        sums = [np.bincount(first, p, count) - np.bincount(second, p, count) for p in pulls.T]
        return np.stack(sums, axis=1, dtype=np.float32)

    # The sum of the variances is a trace, which random signs estimate (Hutchinson). Stretching
    # would dominate their noise, so it is measured on its own and taken out of them.
    stretching = lengths / np.linalg.norm(lengths)
    full = full_variance(gradient_of(stretching))
    diagonal = (gradient_of(stretching) ** 2 * variance).sum()
    probes = int(np.clip(_STIMULI_TO_AVERAGE // count, 1, _MOST_PROBES))
    for _ in range(probes):
        signs = rng.choice(np.array([-1, 1], dtype=np.float32), len(first))
        gradient = gradient_of(signs - stretching * (signs @ stretching))
        full += full_variance(gradient) / probes
        diagonal += (gradient**2 * variance).sum() / probes
    return float(np.sqrt(max(full / diagonal, 1)))


def _prior_precision(fitted: Posterior, basis: Floats | None) -> Callable[[Floats], Floats]:
    """Multiplies by the positions' prior precision, with the features' loadings integrated out."""
    precision = fitted.prior_scale**-2
    if basis is None:
        return lambda vector: vector * precision
    inverse = np.linalg.inv(loading_precision(basis, fitted.feature_gain))
    return lambda vector: (vector - basis @ (inverse @ (basis.T @ vector))) * precision


def _inverse_form(multiply: Callable[[Floats], Floats], vector: Floats, guess: Floats) -> float:
    """vector' A^-1 vector by conjugate gradients, given a `guess` at the inverse's diagonal.

    The form settles in half the iterations that a solver needs for the solution itself.
    """
    residual, direction = vector, guess * vector
    size, form = float(np.vdot(residual, direction)), 0.0
    for _ in range(_MOST_ITERATIONS):
        image = multiply(direction)
        curvature = float(np.vdot(direction, image))
        if not curvature > 0:
            break
        step = size / curvature
        form += step * size
        if step * size < _TOLERANCE * form:
            break
        residual = residual - step * image
        size, before = float(np.vdot(residual, guess * residual)), size
        direction = guess * residual + size / before * direction
    return form
