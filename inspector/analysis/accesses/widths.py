"""Finds a thread's adjacent accesses that were not vectorized, and why."""

from collections import defaultdict

import numpy as np

from inspector.analysis.accesses.costs import INACTIVE, costs_of
from inspector.analysis.accesses.recording import FirstRequest, Recording
from inspector.analysis.accesses.records import Site, Unmerged
from inspector.ir.effects import Load, Store

_WIDTHS = (16, 8, 4)  # bytes


def find_unmerged(recording: Recording) -> dict[Site, Unmerged]:
    """By the site of the first of them. Compilers merge only within a basic block."""
    function = recording.simulation.function
    families: defaultdict[object, dict[int, FirstRequest]] = defaultdict(dict)
    for block in function.flow.blocks:
        for request in filter(None, map(recording.first_requests.get, block.operations)):
            site, semantics, is_active = (
                request.key.site,
                function.semantics(request.operation),
                request.offsets != INACTIVE,
            )
            is_plain = (
                isinstance(semantics.effect, Load | Store) and semantics.effect.order == "weak" and not semantics.guard
            )
            if is_plain and site.bytes < _WIDTHS[0] and is_active.sum() > 1 and not request.key.unknown:
                start = int(request.offsets[is_active][0])
                pattern = np.where(is_active, request.offsets - start, INACTIVE).tobytes()
                families[block, site.space, site.kind, site.bytes, site.array, pattern].setdefault(start, request)
    found: dict[Site, Unmerged] = {}
    for members in families.values():
        if len(members) > 1 and (unmerged := _first_run(members)):
            found.setdefault(members[min(members)].key.site, unmerged)
    return found


def _first_run(members: dict[int, FirstRequest]) -> Unmerged | None:
    start = min(members)
    first = members[start]
    site, rule = first.key.site, first.key.rule
    offsets = np.unique(first.offsets[first.offsets != INACTIVE])
    closest = int(np.diff(offsets).min()) if offsets.size > 1 else 0
    for width in _WIDTHS:
        run = [members.get(offset) for offset in range(start, start + width, site.bytes)]
        if len(run) < 2 or not all(run) or closest < width:  # neighbours that overlap are a stencil
            continue
        total = int(costs_of(rule, np.array([member.offsets for member in run if member]), site.bytes).actual.sum())
        if (offsets % width).any():
            return Unmerged(len(run), width, total, None)
        wide = costs_of(rule, first.offsets[None], width).of(0)
        return Unmerged(len(run), width, total, wide.actual) if wide and site.space == "global" else None
    return None
