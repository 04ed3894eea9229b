"""The connection to the host program: its calls come in, and commands that act on its memory go out."""

import errno
import mmap
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.model.record import Record

NAME_BYTES, ARGUMENT_BYTES, FRAMES = 200, 96, 48
FAULT, STEPPED = "SIGSEGV", "SIGTRAP"  # the names of the messages that report these signals
# Both processes map this range. It starts with a staging buffer, and the rest holds pinned and managed memory.
SHARED_START, SHARED_BYTES, STAGING_BYTES = 0x2000_0000_0000, 1 << 40, 4 << 20

_MESSAGE = struct.Struct(f"Q{NAME_BYTES}s{ARGUMENT_BYTES}s{FRAMES}Q")
_COMMAND = struct.Struct("5Q")
_FAULTING_FRAME = 3  # after the shim's two and the signal trampoline

ByteArray = NDArray[np.uint8]


class Command(IntEnum):
    RETURN = 0
    COPY = 1
    PROTECT = 2
    PRINT = 3
    CALL = 4
    MEASURE = 5


class FaultAnswer(IntEnum):
    CRASH = 0
    RETRY = 1
    STEP = 2  # retry, and send `STEPPED` after that instruction


class Message(Record):
    name: str
    thread: int
    arguments: bytes
    frames: tuple[int, ...]  # an address within each calling instruction, innermost first


class ProgramEndedError(Exception):
    """The host program exited, crashed or was killed."""


class Host:
    def __init__(self) -> None:
        self._socket, self._far_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._memory_file = os.memfd_create("cuinspect")
        os.ftruncate(self._memory_file, SHARED_BYTES)
        self._mapping = mmap.mmap(self._memory_file, SHARED_BYTES)
        self._staging = self.shared(SHARED_START, STAGING_BYTES)
        self._handle: Callable[[Message], int] = lambda _: 0

    @property
    def descriptors(self) -> tuple[int, int]:
        """What the program must inherit."""
        return self._far_socket.fileno(), self._memory_file

    @property
    def environment(self) -> dict[str, str]:
        return {"CUINSPECT_RUNTIME": ",".join(map(str, self.descriptors))}

    def close(self) -> None:
        self._socket.close()
        self._far_socket.close()
        self.discard(SHARED_START, SHARED_BYTES)
        os.close(self._memory_file)

    def serve(self, handle: Callable[[Message], int]) -> None:
        """Answers the started program's messages until it ends."""
        self._far_socket.close()
        self._handle = handle
        with suppress(ProgramEndedError):
            self._serve_until_done()

    def shared(self, address: int, size: int) -> ByteArray:
        """A view of the memory that both processes map."""
        return np.frombuffer(self._mapping, np.uint8, size, address - SHARED_START)

    def discard(self, address: int, size: int) -> None:
        """Returns pages of the shared memory to the system."""
        self._mapping.madvise(mmap.MADV_REMOVE, address - SHARED_START, size)

    def is_untouched(self, address: int, size: int) -> bool:
        """Whether neither process has read or written these pages of the shared memory, which would allocate them."""
        try:
            return os.lseek(self._memory_file, address - SHARED_START, os.SEEK_DATA) >= address - SHARED_START + size
        except OSError as error:
            return error.errno == errno.ENXIO  # no page follows

    def heap_block_size(self, address: int) -> int | None:
        """The size that `malloc` or `new` was asked for, if the address is known to be the start of such a block."""
        self._command(Command.MEASURE, address)
        return int.from_bytes(self._staging[:8].tobytes(), "little") or None

    def read(self, address: int, size: int) -> ByteArray:
        """A bad address crashes the program, as it would inside the real runtime."""
        data = np.empty(size, np.uint8)
        for start in range(0, size, STAGING_BYTES):
            part = data[start : start + STAGING_BYTES]
            self._command(Command.COPY, SHARED_START, address + start, part.size)
            part[:] = self._staging[: part.size]
        return data

    def write(self, address: int, data: ByteArray | bytes) -> None:
        for start in range(0, len(data), STAGING_BYTES):
            self._command(Command.COPY, address + start, SHARED_START, self._stage(data[start : start + STAGING_BYTES]))

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)).tobytes())

    def string(self, address: int) -> str:
        """Reads a page at a time, since the page after the string may not be mapped."""
        text = b""
        while b"\0" not in text:
            start = address + len(text)
            text += self.read(start, mmap.PAGESIZE - start % mmap.PAGESIZE).tobytes()
        return text.partition(b"\0")[0].decode(errors="replace")

    def protect(self, address: int, size: int, protection: int) -> None:
        self._command(Command.PROTECT, address, size, protection)

    def print(self, text: bytes, *, is_error: bool = False) -> None:
        """Goes through the program's own stdio buffer, which keeps it in order with the host's output."""
        for start in range(0, len(text), STAGING_BYTES):
            self._command(Command.PRINT, SHARED_START, self._stage(text[start : start + STAGING_BYTES]), is_error)

    def call(self, function: int, *arguments: int) -> None:
        self._command(Command.CALL, function, *arguments)

    def _stage(self, data: ByteArray | bytes) -> int:
        self._staging[: len(data)] = np.frombuffer(data, np.uint8)
        return len(data)

    def _command(self, command: Command, *operands: int) -> None:
        self._send(command, *operands)
        self._serve_until_done()

    def _serve_until_done(self) -> None:
        """A command can cause calls and faults of its own. A message without a name says that it has finished."""
        while (message := self._receive()).name:
            self._send(Command.RETURN, self._handle(message))

    def _send(self, *words: int) -> None:
        try:
            self._socket.send(_COMMAND.pack(*(*words, 0, 0, 0)[:5]))
        except ConnectionError as error:
            raise ProgramEndedError from error

    def _receive(self) -> Message:
        try:
            thread, padded_name, arguments, *returns = _MESSAGE.unpack(self._socket.recv(_MESSAGE.size))
        except (ConnectionError, struct.error) as error:
            raise ProgramEndedError from error
        name = padded_name.rstrip(b"\0").decode(errors="replace")
        frames = [address - 1 for address in returns if address]
        if name == FAULT and len(frames) > _FAULTING_FRAME:  # that frame has the instruction itself
            frames[_FAULTING_FRAME] += 1
        return Message(name, thread, arguments, tuple(frames))
