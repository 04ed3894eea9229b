"""The images of a fatbin's entries: raw, an LZ4 block or a zstd frame."""

import mmap
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle

import cramjam

from inspector.formats.binary.fatbin import Entry, Payload
from inspector.formats.binary.reader import LARGEST_READ, Bytes, Reader

_AHEAD = 2  # images; each holds a buffer as large as the largest that it has met


class Unpacker:
    """Decompresses images into one shared buffer, so each result is valid only until the next call."""

    def __init__(self) -> None:
        self._buffer = memoryview(b"")
        self._source: tuple[Bytes, Payload] | None = None  # a group's members are unpacked once for them all
        self._unpacked = memoryview(b"")

    def read(self, reader: Reader, entry: Entry) -> memoryview:
        if self._source != (reader.data, entry.payload):
            self._source, self._unpacked = None, memoryview(b"")  # a failure leaves the buffer half written
            self._unpacked = self._unpack(reader, entry.payload)
            self._source = (reader.data, entry.payload)
        whole, start = self._unpacked, entry.start_in_group or 0
        if start + entry.size > len(whole):
            raise reader.error(entry.offset, f"a member within its group's {len(whole):,} bytes")
        return whole[start : start + entry.size]

    def _unpack(self, reader: Reader, payload: Payload) -> memoryview:
        if payload.size > LARGEST_READ:
            raise reader.too_large(payload.offset, payload.size, "image")
        stored = reader.slice(payload.offset, payload.stored_size, "image")
        if payload.compression is None:
            return memoryview(stored)
        if not payload.size:
            raise reader.error(payload.offset, "the size of the compressed image")
        if payload.size > len(self._buffer):
            self._buffer = memoryview(mmap.mmap(-1, payload.size))  # its pages cost nothing until they are written
        # The declared size bounds the output, whatever the compressed data claims or holds.
        image = self._buffer[: payload.size]
        expected = f"{payload.compression} data that unpacks to the declared {payload.size:,} bytes"
        try:
            if payload.compression == "zstd":
                written = cramjam.zstd.decompress_into(stored, image)
            else:
                written = cramjam.lz4.decompress_block_into(stored, image, output_len=payload.size)
        except cramjam.DecompressionError as error:
            raise reader.error(payload.offset, expected) from error
        if written != payload.size:
            raise reader.error(payload.offset, expected)
        return image


def iter_unpacked(entries: Sequence[tuple[Reader, Entry]]) -> Generator[Future[memoryview], None, None]:
    """Unpacks the next images while one is in use. Each is valid until the next is asked for."""
    unpackers = cycle([Unpacker() for _ in range(_AHEAD + 1)])
    pending: deque[Future[memoryview]] = deque()
    with ThreadPoolExecutor(_AHEAD) as pool:
        for reader, entry in entries:
            pending.append(pool.submit(next(unpackers).read, reader, entry))
            if len(pending) > _AHEAD:
                yield pending.popleft()
        yield from pending
