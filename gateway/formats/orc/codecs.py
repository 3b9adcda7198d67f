"""Each compression as a C function, so that a decoder inflates its next chunk without taking the GIL.

All are `(library, source, size, target, capacity) -> size`, negative for bad input. After the capacity
they may use as much again, and `inflate.SPARE_BYTES`. `library` is the address of a table of C functions.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from importlib import import_module

import numpy as np

from gateway.formats.orc.inflate import inflate
from gateway.formats.orc.lz import lzo, snappy
from gateway.formats.orc.proto import Compression
from gateway.native.memory import address_of, c_function, call, get64, put64

_LOW_HALF = 0xFFFF_FFFF
_WORTH_LANES = 4096
# With fewer literals than this among 256 codes, libdeflate is quicker than the lanes.
_LEAST_LITERALS = 16


def _deflate(library: int, source: int, size: int, target: int, capacity: int) -> int:
    if _WORTH_LANES <= size <= capacity:
        inflated = inflate(source, size, target, capacity, _LEAST_LITERALS)
        if inflated >= 0:
            return inflated
    decompressor, written = call(get64(library, 0)), target + capacity
    if not decompressor:
        return -1
    status = call(get64(library, 1), decompressor, source, size, target, capacity, written)
    call(get64(library, 2), decompressor)
    return -1 if status & _LOW_HALF else get64(written, 0)


def _zstd(library: int, source: int, size: int, target: int, capacity: int) -> int:
    return call(get64(library, 0), target, capacity, source, size)


def _lz4(library: int, source: int, size: int, target: int, capacity: int) -> int:
    return call(get64(library, 0), source, target, size, capacity) << 32 >> 32


def _brotli(library: int, source: int, size: int, target: int, capacity: int) -> int:
    written = target + capacity
    put64(written, 0, capacity)
    status = call(get64(library, 0), size, source, written, target)
    return get64(written, 0) if status & _LOW_HALF == 1 else -1


# The adapter, the extension module that holds the library, and the library's functions.
_CODECS: dict[Compression, tuple[Callable[..., int], str, tuple[str, ...]]] = {
    Compression.ZLIB: (
        _deflate,
        "deflate._deflate",
        ("libdeflate_alloc_decompressor", "libdeflate_deflate_decompress", "libdeflate_free_decompressor"),
    ),
    Compression.ZSTD: (_zstd, "zstandard._cffi", ("ZSTD_decompress",)),
    Compression.LZ4: (_lz4, "lz4.block._block", ("LZ4_decompress_safe",)),
    Compression.BROTLI: (_brotli, "cramjam.cramjam", ("BrotliDecoderDecompress",)),
    Compression.SNAPPY: (snappy, "", ()),
    Compression.LZO: (lzo, "", ()),
}


class Codec:
    def __init__(self, compression: Compression) -> None:
        adapter, module, symbols = _CODECS[compression]
        functions = [ctypes.CDLL(import_module(module).__file__)[symbol] for symbol in symbols]
        self._table = np.array([ctypes.cast(each, ctypes.c_void_p).value for each in functions], np.uint64)
        self._adapter = c_function(adapter)
        self.function: int = self._adapter.address
        self.number = int(compression)
        self.library = address_of(self._table)


codec_for = cache(Codec)


def load_all() -> None:
    for compression in _CODECS:
        codec_for(compression)
