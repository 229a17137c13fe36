"""Arithmetic on whole points at once, for Numba, which leaves such short loops scalar.

Arrays are flat, contiguous float32, and positions in them are not checked.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from similis.array_types import Floats

_INDEX = ir.IntType(32)


def to_vectors(points: Floats) -> Floats:
    """(n, d) points with zero columns added until their width is 4, 8 or a multiple of 16."""
    count, dimensions = points.shape
    width = 4 if dimensions <= 4 else 8 if dimensions <= 8 else dimensions + -dimensions % 16
    padded = aligned_zeros((count, width))
    padded[:, :dimensions] = points
    return padded


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Zeros that start on a cache line, so that no SIMD load or store straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, dtype=np.float32)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any, size: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(ir.FloatType(), size)
    return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())


def _gap(context: Any, builder: Any, kind: Any, points: Any, ends: Any, size: int) -> Any:
    addresses = (_address(context, builder, kind, points, end, size) for end in ends)
    return builder.fsub(*(builder.load(address, align=4) for address in addresses))


def _weighed(context: Any, builder: Any, kind: Any, metric: Any, place: Any, gap: Any) -> Any:
    if kind is types.none:
        return gap
    address = _address(context, builder, kind, metric, place, gap.type.count)
    return builder.fmul(gap, builder.load(address, align=4))


def _lanes(builder: Any, vector: Any, lanes: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


@intrinsic(prefer_literal=True)
def squared_gap(
    typing: Any, size: Any, points: Any, first: Any, second: Any, metric: Any, place: Any
) -> Any:
    """|points[first:] - points[second:]|² over `size` coordinates, which must be a constant.

    Each square is multiplied by metric[place:], unless that is None.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width = size.literal_value
        gap = _gap(context, builder, points, arguments[1], arguments[2:4], width)
        terms = builder.fmul(
            gap, _weighed(context, builder, metric, arguments[4], arguments[5], gap)
        )
        while width := width // 2:
            halves = (_lanes(builder, terms, range(at, at + width)) for at in (0, width))
            terms = builder.fadd(*halves)
        return builder.extract_element(terms, ir.Constant(_INDEX, 0))

    return types.float32(size, points, types.intp, types.intp, metric, types.intp), generate


@intrinsic(prefer_literal=True)
def push_apart(
    typing: Any,
    size: Any,
    forces: Any,
    points: Any,
    first: Any,
    second: Any,
    factor: Any,
    metric: Any,
    work: Any,
    place: Any,
) -> Any:
    """Add `factor` x (points[first:] - points[second:]) to forces[first:], and take it from
    forces[second:], over `size` coordinates.

    Unless it is None, metric[place:] multiplies the force, and force x gap adds to work[place:].
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width, (_, target, source, *ends, number, weights, sums, at) = size.literal_value, arguments
        single = ir.Constant(ir.VectorType(ir.FloatType(), 1), ir.Undefined)
        single = builder.insert_element(single, number, ir.Constant(_INDEX, 0))
        gap = _gap(context, builder, points, source, ends, width)
        force = builder.fmul(_lanes(builder, single, [0] * width), gap)
        force = _weighed(context, builder, metric, weights, at, force)
        if work is not types.none:
            address = _address(context, builder, work, sums, at, width)
            done = builder.fadd(builder.load(address, align=4), builder.fmul(force, gap))
            builder.store(done, address, align=4)
        for end, combine in zip(ends, (builder.fadd, builder.fsub), strict=True):
            address = _address(context, builder, forces, target, end, width)
            builder.store(combine(builder.load(address, align=4), force), address, align=4)
        return context.get_dummy_value()

    index, real = types.intp, types.float32
    return types.none(size, forces, points, index, index, real, metric, work, index), generate
