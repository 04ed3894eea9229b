"""Where one thread's adjacent accesses did not become one wide one, and why."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from inspector.analysis.accesses.requests import Request, Site
from inspector.analysis.accesses.sampling import Sample
from inspector.model.record import Record

_WIDTHS = (16, 8, 4)  # bytes
_VOLATILE = {"STRONG", "volatile"}


class Unmerged(Record):
    count: int
    bytes: int  # of them all
    reason: Literal["unknown alignment", "misaligned"]
    cost: int  # of them all
    wide_cost: int | None  # None where no such access is possible


def find_unmerged(sample: Sample) -> dict[Site, Unmerged]:
    """By the site of the first of them. Only straight code is searched, for that is where compilers merge."""
    blocks = {
        o: block for block in sample.evaluator.function(sample.concrete.symbol).flow.blocks for o in block.operations
    }
    families: defaultdict[object, dict[int, Request]] = defaultdict(dict)
    seen = set()
    for request in sample.first:
        site, operation = request.site, request.operation
        is_plain = site.kind != "atomic" and _VOLATILE.isdisjoint(operation.opcode.modifiers) and not operation.guard
        if is_plain and site.bytes < _WIDTHS[0] and request.lanes > 1 and not request.unknown and operation not in seen:
            seen.add(operation)
            start = next(place for place in request.places if place is not None)
            pattern = tuple(place if place is None else place - start for place in request.places)
            families[blocks.get(operation), site[1:], pattern].setdefault(start, request)
    found: dict[Site, Unmerged] = {}
    for members in families.values():
        for request, unmerged in _iter_unmerged(members) if len(members) > 1 else ():
            found.setdefault(request.site, unmerged)
    return found


def _iter_unmerged(members: dict[int, Request]) -> Iterator[tuple[Request, Unmerged]]:
    start = min(members)
    first = members[start]
    size, places = first.site.bytes, sorted({place for place in first.places if place is not None})
    closest = min((b - a for a, b in pairwise(places)), default=0)
    for width in _WIDTHS:
        run = [members.get(place) for place in range(start, start + width, size)]
        if len(run) < 2 or not all(run) or closest < width:  # neighbours that overlap are a stencil
            continue
        costs = [member.cost_at(member.places) for member in run if member]
        total = sum(cost.actual for cost in costs if cost)
        if any(place % width for place in places):
            yield first, Unmerged(len(run), width, "misaligned", total, None)
        elif first.site.space == "global":
            wide = first._replace(site=first.site._replace(bytes=width)).cost_at(first.places)
            yield first, Unmerged(len(run), width, "unknown alignment", total, wide and wide.actual)
        return
