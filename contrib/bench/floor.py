"""The floor: the CPU time of only inflating profiles, with libdeflate."""

import ctypes
import struct
import time
from collections.abc import Iterator, Sequence

ROUNDS = 3


def streams(profile: bytes) -> Iterator[tuple[bytes, int]]:
    """Yields each compressed part and its inflated size."""
    version = profile[4:7]
    if version in (b"015", b"016"):
        for number in range(struct.unpack_from("<I", profile, 8)[0]):
            _, offset, size, inflated = struct.unpack_from("<4I", profile, 12 + 16 * number)
            if inflated:
                yield profile[offset : offset + size], inflated
    elif version in (b"009", b"010", b"012"):
        inflated, size = struct.unpack_from("<2I", profile, 10 if version == b"012" else 9)
        yield profile[-size:], inflated
    else:
        raise SystemExit("benchmark: the uploads must be profiles of version 009 or later")


def floor_seconds(profiles: Sequence[bytes]) -> float:
    """The best of a few rounds, into memory that is already in use."""
    library = ctypes.CDLL("libdeflate.so.0")
    library.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
    inflater = ctypes.c_void_p(library.libdeflate_alloc_decompressor())
    parts = [part for profile in profiles for part in streams(profile)]
    room = ctypes.create_string_buffer(max(size for _, size in parts))
    times = []
    for _ in range(ROUNDS):
        began = time.thread_time()
        for stored, size in parts:
            if library.libdeflate_zlib_decompress(
                inflater, stored, ctypes.c_size_t(len(stored)), room, ctypes.c_size_t(size), None
            ):
                raise SystemExit("benchmark: an upload does not inflate")
        times.append(time.thread_time() - began)
    library.libdeflate_free_decompressor(inflater)
    return min(times)
