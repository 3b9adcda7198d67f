"""The vocabulary of the compiled kernels: every value is a 64-bit integer, and some are addresses.

So each function is compiled once, and a call costs no array unpacking. Nothing here checks a bound: callers
do, and they keep the memory's owner alive. Numba's cache does not notice a change to this file, or to any
function called from another file: delete the `__pycache__` folders after one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

_WORD, _BYTE = ir.IntType(64), ir.IntType(8)
_SMALL_BYTES = 120 << 10
# Arrow rounds a size up to 64 bytes, and a small array has no less room after it.
_SPARE_ITEMS = 64
_OPTIONS = {"cache": True, "error_model": "numpy", "_nrt": False}

# Numba makes its context on first use, under two locks that `njit` and `cfunc` take in opposite orders. Two
# threads that import kernels could deadlock there, so it is made here, under this module's import lock.
cpu_target.target_context  # noqa: B018


def _signature(arity: int) -> Any:
    return numba.int64(*[numba.int64] * arity)


def kernel(function: Function) -> Function:
    """Compiles a function on import, to run without the GIL."""
    compile = numba.njit(
        _signature(function.__code__.co_argcount), nogil=True, no_cfunc_wrapper=True, **_OPTIONS
    )
    return cast(Function, compile(function))


def inlined(function: Function) -> Function:
    """Compiles a function into the kernels that call it. It costs nothing when they come from the cache."""
    compile = numba.njit(
        forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy", _nrt=False
    )
    return cast(Function, compile(function))


def subroutine(function: Function) -> Function:
    """Like `inlined`, for a function with many callers: it is compiled once, whatever constants they pass."""
    compile = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy", _nrt=False)
    compiled = compile(function)
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, named: template(tuple(map(numba.types.unliteral, args)), named)
    return cast(Function, compiled)


def c_function(function: Callable[..., int]) -> Any:
    """Compiles a function with C's calling convention, so that its `address` can be given to `call`."""
    return numba.cfunc(_signature(function.__code__.co_argcount), **_OPTIONS)(function)


def address_of(data: memoryview | NDArray[Any]) -> int:
    return int(pa.py_buffer(data).address)


def allocate(count: int, dtype: type[np.generic]) -> NDArray[Any]:
    """An array that is not filled in.

    A large one is from Arrow's pool, which reuses pages where NumPy's allocator would fault in new ones. For
    a small one that would cost more, since Arrow lets another thread take the GIL.
    """
    size = count * np.dtype(dtype).itemsize
    if size < _SMALL_BYTES:
        return np.empty(count + _SPARE_ITEMS, dtype)[:count]
    return np.frombuffer(pa.allocate_buffer(size), dtype)


def copied(values: NDArray[Any]) -> NDArray[Any]:
    copy = allocate(len(values), values.dtype.type)
    copy[:] = values
    return copy


def instruction(emit: Callable[..., Any]) -> Callable[..., int]:
    """Makes `emit(builder, *values)`, which writes LLVM IR, callable from compiled code."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(numba.core.cgutils.unpack_tuple(builder, values[0]), signature.args[0], strict=True)
        result = emit(builder, *(context.cast(builder, value, type, numba.int64) for value, type in given))
        return _WORD(0) if result is None else result

    def type_call(context: Any, *values: Any) -> Any:
        return numba.int64(numba.types.StarArgTuple.from_types(values)), generate

    return cast(Callable[..., int], intrinsic(type_call))


def pointer(builder: Any, base: Any, index: Any, type: Any) -> Any:
    return builder.gep(builder.inttoptr(base, type.as_pointer()), [index])


def _getter(bits: int) -> Callable[..., int]:
    def emit(builder: Any, base: Any, index: Any) -> Any:
        return builder.zext(builder.load(pointer(builder, base, index, ir.IntType(bits)), align=1), _WORD)

    return instruction(emit)


def _putter(bits: int) -> Callable[..., int]:
    def emit(builder: Any, base: Any, index: Any, value: Any) -> None:
        type = ir.IntType(bits)
        builder.store(builder.trunc(value, type), pointer(builder, base, index, type), align=1)

    return instruction(emit)


# get(base, index) and put(base, index, value): little-endian, unsigned below 64 bits, at any alignment.
get8, get16, get32, get64 = map(_getter, (8, 16, 32, 64))
put8, put16, put32, put64 = map(_putter, (8, 16, 32, 64))


def _signed_getter(bits: int) -> Callable[..., int]:
    def emit(builder: Any, base: Any, index: Any) -> Any:
        return builder.sext(builder.load(pointer(builder, base, index, ir.IntType(bits)), align=1), _WORD)

    return instruction(emit)


def _network_putter(bits: int) -> Callable[..., int]:
    def emit(builder: Any, address: Any, value: Any) -> None:
        type = ir.IntType(bits)
        swapped = builder.bswap(builder.trunc(value, type))
        builder.store(swapped, builder.inttoptr(address, type.as_pointer()), align=1)

    return instruction(emit)


get_signed16, get_signed32 = map(_signed_getter, (16, 32))
# put(address, value), most significant byte first.
put_big16, put_big32, put_big64 = map(_network_putter, (16, 32, 64))


@instruction
def big_endian(builder: Any, address: Any) -> Any:
    return builder.bswap(builder.load(builder.inttoptr(address, _WORD.as_pointer()), align=1))


@instruction
def shift_right(builder: Any, value: Any, bits: Any) -> Any:
    """An unsigned shift by 0 to 63 bits."""
    return builder.lshr(value, bits)


@instruction
def is_below(builder: Any, value: Any, limit: Any) -> Any:
    """An unsigned comparison, so a negative value is never below the limit."""
    return builder.zext(builder.icmp_unsigned("<", value, limit), _WORD)


@instruction
def trailing_zeros(builder: Any, value: Any) -> Any:
    return builder.cttz(value, ir.IntType(1)(0))


@instruction
def count_ones(builder: Any, value: Any) -> Any:
    return builder.ctpop(value)


def stack_space(size: int) -> Callable[..., int]:
    """Makes an instruction that gives the address of `size` bytes, which last until the kernel returns."""

    def emit(builder: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(_BYTE, size)
            space.align = 64
        return builder.ptrtoint(space, _WORD)

    return instruction(emit)


@instruction
def reversed_bits(builder: Any, value: Any) -> Any:
    return builder.bitreverse(value)


@instruction
def rarely(builder: Any, condition: Any) -> Any:
    """The condition, with a hint to keep its branch out of the way."""
    expect = builder.module.declare_intrinsic("llvm.expect", [_WORD], ir.FunctionType(_WORD, [_WORD] * 2))
    return builder.call(expect, [condition, _WORD(0)])


@instruction
def move(builder: Any, target: Any, source: Any, size: Any) -> None:
    """memmove. A constant size becomes one load and one store."""
    ends = (builder.inttoptr(address, _BYTE.as_pointer()) for address in (target, source))
    numba.core.cgutils.raw_memmove(builder, *ends, size, 1)


@instruction
def call(builder: Any, address: Any, *arguments: Any) -> Any:
    """A C function of integers and pointers. Only the low half of an `int` result is defined."""
    type = ir.FunctionType(_WORD, [_WORD] * len(arguments))
    return builder.call(builder.inttoptr(address, type.as_pointer()), arguments)
