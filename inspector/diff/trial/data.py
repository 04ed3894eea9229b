"""Seeded test data for buffers, and the element types by which buffers are filled and compared."""

import re
import zlib
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.ir.arithmetic.rounding import float_dtype

# Integers in "positive" and "whole" are small enough to be indices, and sums of "whole" floats are exact.
# "spread" has the floats of "wide" and the integers of "positive".
Style = Literal["positive", "signed", "whole", "wide", "spread"]
Element = np.dtype[Any]

_PERIOD = 16 * 4099  # bytes. A prime number of vectors, so that no usual stride reads the same data again
_FLOATS = {"float": "float32", "double": "float64", "half": "float16", "bfloat16": "bfloat16", "bfloat162": "bfloat16"}
_INTEGER_BYTES = {"char": 1, "bool": 1, "short": 2, "long": 8, "size_t": 8, "int": 4, "unsigned": 4}


class Data(NamedTuple):
    style: Style
    seed: int
    untyped: Element  # what a buffer of unknown type is filled with
    constants: tuple[int | float, ...] = ()  # mixed into the data, to hit the boundaries of comparisons
    zeroed: frozenset[str] = frozenset()  # the buffers that start at zero


def element_of(type_name: str) -> Element | None:
    """The scalar type within a C++ type such as `float4` or `unsigned short`. None for a struct or `void`."""
    name = re.sub(r"^__(?:nv_)?", "", type_name)
    for candidate in (name, name.rstrip("1234")):
        if candidate in _FLOATS:
            return float_dtype(_FLOATS[candidate])
    if name == "bool":
        return np.dtype(np.bool_)
    if fixed := re.fullmatch(r"(u?)int(8|16|32|64)_t", name):
        return np.dtype(f"{fixed[1]}int{fixed[2]}")
    words = re.sub(r"^u(?=char|short|int|long)", "unsigned ", name.rstrip("1234")).replace("longlong", "long").split()
    size = next((size for word, size in _INTEGER_BYTES.items() if word in words), None)
    if size is None or "*" in name:
        return None
    return np.dtype(f"{'u' if 'unsigned' in words or name == 'size_t' else 'i'}{size}")


def is_float(element: Element) -> bool:
    return element.kind not in "iub"


def initial_bytes(name: str, element: Element | None, data: Data, start: int, end: int) -> NDArray[np.uint8]:
    """What a buffer holds between two offsets. It does not depend on how much of the buffer is asked for."""
    if name in data.zeroed:
        return np.zeros(end - start, np.uint8)
    pattern = _pattern(zlib.crc32(name.encode()), data.untyped if element is None else element, data)
    return np.resize(np.roll(pattern, -start), end - start)


@lru_cache(maxsize=256)
def _pattern(salt: int, element: Element, data: Data) -> NDArray[np.uint8]:
    rng, count = np.random.default_rng([salt, data.seed]), _PERIOD // element.itemsize
    values = _floats(rng, data.style, count) if is_float(element) else _integers(rng, data.style, element, count)
    constants = [number for number in data.constants if isinstance(number, float) == is_float(element)]
    if constants:
        values = np.where(rng.random(count) < 0.5, rng.choice(constants, count), values)
        values[:4] = constants[data.seed // 4 % len(constants)]  # some kernels read no further
    return values.astype(element).view(np.uint8)


def _floats(rng: np.random.Generator, style: Style, count: int) -> NDArray[Any]:
    if style == "whole":
        return rng.integers(-3, 5, count).astype(float)
    magnitudes = 2 ** rng.uniform(-6, 6, count) if style in ("wide", "spread") else rng.uniform(0.125, 2, count)
    return magnitudes if style == "positive" else magnitudes * rng.choice([-1, 1], count)


def _integers(rng: np.random.Generator, style: Style, element: Element, count: int) -> NDArray[Any]:
    if element.kind == "b":
        return rng.integers(0, 2, count)
    if (element.itemsize == 1 and style != "whole") or (style == "wide" and element.kind == "u"):
        return rng.integers(-(1 << 63), 1 << 63, count)
    # Signed values stay far from overflow, which C++ leaves undefined.
    low, high = {"whole": (0, 4), "signed": (-100, 256), "wide": (-2000, 2000)}.get(style, (0, 16))
    return rng.integers(low if element.kind == "i" else 0, high, count)
