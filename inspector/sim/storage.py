"""The bytes of one allocation or variable, each with its taint."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.sim.values import Indexes, Taint, Tainted, Unknown, Value, bits_of, spread, taint_of

Elements = Indexes | int  # positions, counted in elements of the accessed width

_WIDEST = 16  # bytes; sizes are rounded up to this, so that the bytes can be viewed as any element


def padded(size: int) -> int:
    return -(-size // _WIDEST) * _WIDEST


class Storage:
    """Memory whose contents are not kept: everything that is read from it is unknown."""

    def read(self, elements: Elements, width: int) -> Value:
        return Tainted(None, Unknown.DATA.value)

    def write(self, elements: Elements, width: int, value: Value) -> None:
        pass

    def forget(self, taint: int) -> None:
        """Marks all contents as unknown, after a store that could have gone anywhere."""


class Unwritten(Storage):
    """Uninitialized until the first write, and unknown from then on."""

    def __init__(self) -> None:
        self._taint = Unknown.UNINITIALIZED.value

    def read(self, elements: Elements, width: int) -> Value:
        return Tainted(None, self._taint)

    def write(self, elements: Elements, width: int, value: Value) -> None:
        self._taint = Unknown.DATA.value


class Bytes(Storage):
    """Unwritten bytes have the taint `fill`. The shadow holds taints XOR `fill`, so that untouched pages stay free."""

    def __init__(self, size: int, fill: int = 0, *, is_concrete: bool = True, buffer: Any = None) -> None:
        """A `buffer` is shared with its owner, and must have `padded(size)` bytes."""
        self.data = (
            np.zeros(padded(size), np.uint8) if buffer is None else np.frombuffer(buffer, np.uint8, padded(size))
        )
        self._is_concrete, self._is_shared = is_concrete, buffer is not None
        self._digest: bytes | None = None  # until the contents change
        self._data_views = _Views(self.data)
        self._shadow: _Views | None = None
        self._reset_shadow(fill)

    def read(self, elements: Elements, width: int) -> Value:
        if self._shadow is None:
            return self._data_views[width][elements]
        taints = self._shadow[width][elements]
        if self.fill:
            taints = taints ^ _repeated(self.fill, width)
        if not taints.any():
            return self._data_views[width][elements]
        # A wide load of a struct takes its padding along, so a partly initialized element counts as initialized.
        taint = _taint_by_element(taints, width, np.minimum if self._is_concrete else np.maximum)
        if not np.any(taint):
            return self._data_views[width][elements]
        if not self._is_concrete and np.all(taint):
            return Tainted(None, taint)
        return Tainted(self._data_views[width][elements], taint)

    def write(self, elements: Elements, width: int, value: Value) -> None:
        taint, self._digest = taint_of(value), None
        if isinstance(value, Tainted) and self._shadow is None:
            self._shadow = _Views(np.zeros(self.data.size, np.uint8))
        if not isinstance(value, Tainted) or value.bits is not None:
            self._data_views[width][elements] = bits_of(value, DTYPES[width])
        if self._shadow is not None:
            stored = taint ^ self.fill
            self._shadow[width][elements] = (
                _repeated(stored, width) if isinstance(stored, int) else stored * _repeated(1, width)
            )

    def forget(self, taint: int) -> None:
        self._reset_shadow(taint)

    @property
    def has_taints(self) -> bool:
        """False is exact, and True means that it may have some."""
        return self._shadow is not None

    def taints(self, start: int, size: int) -> NDArray[np.uint8]:
        if self._shadow is None:
            return np.zeros(size, np.uint8)
        taints: NDArray[np.uint8] = self._shadow[8][start : start + size] ^ self.fill
        return taints

    def set_bytes(self, start: int, data: bytes | NDArray[np.uint8], taints: Taint = 0) -> None:
        """Writes a range of bytes, as a copy from the host does."""
        end, self._digest = start + len(data), None
        self.data[start:end] = np.frombuffer(data, np.uint8) if isinstance(data, bytes) else data
        if (
            not np.any(taints)
            and padded(end) - start >= self.data.size
            and not self.taints(end, padded(end) - end).any()
        ):
            self._reset_shadow(0)
        elif self._shadow is not None or np.any(taints):
            self._shadow = self._shadow if self._shadow is not None else _Views(np.zeros(self.data.size, np.uint8))
            self._shadow[8][start:end] = spread(taints, len(data), np.uint8) ^ self.fill

    def digest(self) -> bytes:
        """Identifies the contents, with their taints."""
        if self._digest is None or self._is_shared:
            result = hashlib.sha256(self.data.data)
            if self._shadow is not None:
                result.update(bytes([self.fill]))
                result.update(self._shadow[8].data)
            self._digest = result.digest()
        return self._digest

    def assign(self, other: "Bytes") -> None:
        """Takes the contents of a storage of the same size."""
        self.data[:], self._digest = other.data, other._digest
        self.fill: int = other.fill
        self._shadow = None if other._shadow is None else _Views(other._shadow[8].copy())

    def memory_views(self, width: int) -> tuple[memoryview, memoryview | None, int]:
        """For the scalar path: the elements, their shadow, and the shadow's value for a known element."""
        self._digest = None
        shadow = None if self._shadow is None else self._shadow[width].data
        return self._data_views[width].data, shadow, int(_repeated(self.fill, width))

    def _reset_shadow(self, fill: int) -> None:
        self.fill, self._digest = int(fill), None
        self._shadow = _Views(np.zeros(self.data.size, np.uint8)) if fill else None


class _Views(dict[int, NDArray[Any]]):
    """One array of bytes as elements of each width."""

    def __init__(self, array: NDArray[np.uint8]) -> None:
        self[8] = array

    def __missing__(self, width: int) -> NDArray[Any]:
        view = self[width] = self[8].view(DTYPES[width])
        return view


_ONES = {8: 0x01, 16: 0x0101, 32: 0x01010101, 64: 0x0101010101010101}


def _repeated(byte: int, width: int) -> Any:
    return np.dtype(DTYPES[width]).type(byte * _ONES[width])


def _taint_by_element(taints: Any, width: int, choose: np.ufunc) -> Taint:
    """`choose` selects among the taints of an element's bytes."""
    if not isinstance(taints, np.ndarray) or taints.min() == taints.max():
        return int(choose.reduce(np.frombuffer(np.ravel(taints)[0].tobytes(), np.uint8)))
    columns = taints.view(np.uint8).reshape(-1, width // 8).T
    chosen: NDArray[np.uint8] = choose.reduce(np.ascontiguousarray(columns))
    return chosen
