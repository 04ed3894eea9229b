"""One test input: a launch for each side, and the data that memory starts with."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from inspector.diff.trial.data import Data
from inspector.model.assumptions import Sizes
from inspector.model.source import Location


class Pointer(NamedTuple):
    buffer: str
    offset: int = 0


Value = int | float | Pointer


class SideLaunch(NamedTuple):
    grid: Sizes
    block: Sizes
    shared_bytes: int | None  # dynamic; None if unknown
    values: Mapping[str, Value]  # by the key of a field
    buffer_bytes: Mapping[str, int] = {}  # only for the buffers whose size the source gives
    at: Location | None = None  # None for an invented launch


class TestInput(NamedTuple):
    launches: Sequence[SideLaunch]  # old and new
    data: Data
    is_aliased: bool = False  # pointers that could be distinct were made to overlap

    @property
    def is_invented(self) -> bool:
        return self.launches[1].at is None


def float_argument(key: str, seed: int) -> float:
    """A value for a floating-point parameter that the source leaves open."""
    return round(random.Random(f"{key} {seed}").uniform(0.3, 3), 3)
