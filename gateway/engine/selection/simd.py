"""Tests of many values at once, which LLVM turns into whatever vector instructions the CPU has."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from gateway.native.memory import instruction, pointer

_WORD, _HALF_WORD = ir.IntType(64), ir.IntType(32)


def _in_each_lane(builder: Any, value: Any, like: Any) -> Any:
    first = builder.insert_element(like, builder.trunc(value, like.type.element), _HALF_WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_HALF_WORD, like.type.count)(None))


def _lanes(builder: Any, address: Any, bits: int, count: int) -> Any:
    type = ir.VectorType(ir.IntType(bits), count)
    return builder.load(builder.inttoptr(address, type.as_pointer()), align=1)


def _range_test(bits: int) -> Callable[..., int]:
    """Which of 64 values of this width are from `low` to `low + last`."""

    def emit(builder: Any, address: Any, low: Any, last: Any) -> Any:
        values = _lanes(builder, address, bits, 64)
        offsets = builder.sub(values, _in_each_lane(builder, low, values))
        return builder.bitcast(
            builder.icmp_unsigned("<=", offsets, _in_each_lane(builder, last, offsets)), _WORD
        )

    return instruction(emit)


def _bitmap_test(bits: int) -> Callable[..., int]:
    """The bits that 8 values of this width have in a bitmap. For one out of its range it is any bit."""

    def emit(builder: Any, address: Any, low: Any, last: Any, table: Any) -> Any:
        halves = ir.VectorType(_HALF_WORD, 8)
        values = _lanes(builder, address, bits, 8)
        values = builder.sext(values, halves) if bits < 32 else builder.trunc(values, halves)
        offsets = builder.sub(values, _in_each_lane(builder, low, values))
        limit = _in_each_lane(builder, last, offsets)
        offsets = builder.select(builder.icmp_unsigned("<", offsets, limit), offsets, limit)
        places, words = builder.lshr(offsets, halves([5] * 8)), halves(None)
        for lane in map(_HALF_WORD, range(8)):
            place = builder.zext(builder.extract_element(places, lane), _WORD)
            words = builder.insert_element(
                words, builder.load(pointer(builder, table, place, _HALF_WORD)), lane
            )
        found = builder.shl(words, builder.and_(builder.not_(offsets), halves([31] * 8)))
        return builder.zext(
            builder.bitcast(builder.icmp_signed("<", found, halves(None)), ir.IntType(8)), _WORD
        )

    return instruction(emit)


in_range8, in_range16, in_range32, in_range64 = map(_range_test, (8, 16, 32, 64))
in_bitmap16, in_bitmap32, in_bitmap64 = map(_bitmap_test, (16, 32, 64))
