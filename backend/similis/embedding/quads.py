"""Arithmetic on four coordinates at once, for Numba, which leaves such short loops scalar.

Arrays are flat, contiguous float32, and positions in them are not checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

QUAD = 4
_VECTOR = ir.VectorType(ir.FloatType(), QUAD)
_LANE = [ir.Constant(ir.IntType(32), lane) for lane in range(QUAD)]


def to_quads(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, d) points with zero columns added until their width is a multiple of four."""
    count, dimensions = points.shape
    if dimensions % QUAD == 0:
        return np.ascontiguousarray(points)
    padded = np.zeros((count, dimensions + -dimensions % QUAD), dtype=np.float32)
    padded[:, :dimensions] = points
    return padded


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), _VECTOR.as_pointer())


def _gap(context: Any, builder: Any, kind: Any, points: Any, first: Any, second: Any) -> Any:
    ends = (_address(context, builder, kind, points, position) for position in (first, second))
    return builder.fsub(*(builder.load(end, align=4) for end in ends))


@intrinsic
def gap_product(typing: Any, points: Any, others: Any, first: Any, second: Any) -> Any:
    """The dot product of points[first:] - points[second:] with the same gap in `others`, over
    four coordinates."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gaps = (_gap(context, builder, points, array, *arguments[2:]) for array in arguments[:2])
        terms = builder.fmul(*gaps)
        swap = ir.Constant(ir.VectorType(ir.IntType(32), QUAD), [2, 3, 0, 1])
        halves = builder.fadd(terms, builder.shuffle_vector(terms, terms, swap))
        return builder.fadd(*(builder.extract_element(halves, lane) for lane in _LANE[:2]))

    return types.float32(points, points, types.intp, types.intp), generate


@intrinsic
def push_apart(typing: Any, forces: Any, points: Any, first: Any, second: Any, size: Any) -> Any:
    """Add `size` x (points[first:] - points[second:]) to forces[first:], and take it from
    forces[second:], over four coordinates."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source, *positions, factor = arguments
        factors = ir.Constant(_VECTOR, ir.Undefined)
        for lane in _LANE:
            factors = builder.insert_element(factors, factor, lane)
        force = builder.fmul(factors, _gap(context, builder, points, source, *positions))
        for position, combine in zip(positions, (builder.fadd, builder.fsub), strict=True):
            address = _address(context, builder, forces, target, position)
            builder.store(combine(builder.load(address, align=4), force), address, align=4)
        return context.get_dummy_value()

    return types.none(forces, points, types.intp, types.intp, types.float32), generate
