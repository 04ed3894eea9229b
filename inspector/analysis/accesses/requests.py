"""One warp's request, as the evaluator saw it, with its place in the source and in an array."""

from functools import lru_cache
from typing import Literal, NamedTuple

from inspector.analysis.accesses.costs import (
    BANK_WIDTH,
    PERIOD,
    Cost,
    Places,
    global_cost,
    shared_atomic_cost,
    shared_cost,
)
from inspector.ir.evaluator.trace import AccessKind
from inspector.ir.operations import Opcode, Operation
from inspector.model.source import Location

Space = Literal["global", "shared", "generic"]
# Why a cost is not stated.
Unknown = Literal["data", "lanes", "argument", "computation", "turns", "rule"]

_COPIES = ("LDGSTS", "cp")
_MATRICES = ("LDSM", "ldmatrix")
_ODD_ATOMICS = {"CAS", "CAST", "POPC", "cas", "f32"}  # a loop of swaps, or lanes that are counted first


class Array(NamedTuple):
    name: str | None
    element: str | None = None  # its type, where that is a plain number
    element_bytes: int | None = None
    row_bytes: int | None = None  # of a shared array with several dimensions
    assumed: tuple[str, ...] = ()


class Site(NamedTuple):
    """What the requests of one row have in common."""

    at: Location | None
    space: Space
    kind: AccessKind
    bytes: int
    array: Array


class Request(NamedTuple):
    site: Site
    operation: Operation
    places: tuple[int | None, ...]  # from the array's start; empty where they are not known
    unknown: Unknown | None = None

    @property
    def lanes(self) -> int:
        return len(self.places) - self.places.count(None)

    @property
    def may_join(self) -> bool:
        return _may_join(self.site.kind, self.operation.opcode)

    def cost_at(self, places: Places) -> Cost | None:
        """None for an instruction whose rule was not measured, or fits none."""
        start = next(place for place in places if place is not None) // PERIOD * PERIOD
        moved = tuple([place if place is None else place - start for place in places])
        return _cost(self.site.space, self.site.kind, self.site.bytes, self.operation.opcode, moved)


def _may_join(kind: AccessKind, opcode: Opcode) -> bool:
    return kind == "load" and opcode.base not in _MATRICES


@lru_cache(maxsize=4096)  # the copies of an unrolled access differ only in where they start
def _cost(space: Space, kind: AccessKind, size: int, opcode: Opcode, places: Places) -> Cost | None:
    if space == "global":
        return global_cost(places, size)
    if space == "generic" or opcode.base in _COPIES:
        return None
    if kind == "atomic":
        is_plain = size == BANK_WIDTH and _ODD_ATOMICS.isdisjoint((*opcode.modifiers, opcode.type))
        return shared_atomic_cost(places) if is_plain else None
    return shared_cost(places, size, _may_join(kind, opcode))
