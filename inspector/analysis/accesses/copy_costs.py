"""What a warp's `cp.async` costs. Each side's cost depends on the other side's addresses.

The rules were fitted on an H200, and docs/tuning.md has them. Addresses must be true up to a multiple of 128 bytes.
"""

from typing import NamedTuple

import numpy as np

from inspector.analysis.accesses.costs import (
    INACTIVE,
    PERIOD,
    SECTOR,
    Costs,
    Table,
    busiest_bank,
    costs_of,
    count_distinct,
    group_size,
)

_HALF = SECTOR // 2
_SHARED_SPAN = 1 << 20  # more than any shared address, so that a pair of addresses fits one number


class CopyCosts(NamedTuple):
    sectors: Costs
    wavefronts: Costs


def copy_costs(sources: Table, destinations: Table, size: int, *, bypasses_l1: bool) -> CopyCosts:
    """A lane with a destination and no source fills it with zeros, which was not measured."""
    sectors = costs_of("global", sources, size)
    if bypasses_l1:
        transfers, wavefronts = _from_l2(sources, destinations)
        sectors = Costs(transfers, sectors.ideal)
    else:
        wavefronts = _through_l1(sources, destinations, size)
    is_active = destinations != INACTIVE
    fills = (is_active & (sources == INACTIVE)).any(axis=1)
    return CopyCosts(sectors, Costs(np.where(fills, 0, wavefronts), -(-is_active.sum(axis=1) * size // PERIOD)))


def _through_l1(sources: Table, destinations: Table, size: int) -> Table:
    """The cache has the same banks as shared memory. No rule fits a group of lanes that has conflicts in both."""
    groups = (side.reshape(-1, group_size(size)) for side in (sources, destinations))
    read, written = (busiest_bank(each % PERIOD // size, each != INACTIVE).reshape(len(sources), -1) for each in groups)
    return np.where((np.minimum(read, written) > 1).any(axis=1), 0, np.maximum(read, written).sum(axis=1))


def _from_l2(sources: Table, destinations: Table) -> tuple[Table, Table]:
    """A sector is fetched once for each 32 bytes of shared memory that it goes to, and for each order of its halves.

    Such transfers share a wavefront if they go from one 128-byte line to one line, move the same halves, and agree
    in bits 4 and 5 of source XOR destination. No rule fits the wavefronts of lanes that share a source.
    """
    is_active, twist = sources != INACTIVE, (sources ^ destinations) // _HALF % 4

    def route(unit: int, choice: Table) -> Table:
        return np.where(is_active, (sources // unit * _SHARED_SPAN + destinations // unit) * 16 + choice, INACTIVE)

    transfers = route(SECTOR, twist)
    is_whole = (transfers[:, :, None] == transfers[:, None, :]).sum(axis=2) > 1
    wavefronts = count_distinct(route(PERIOD, 4 * twist + np.where(is_whole, 2, sources // _HALF % 2)), 1)
    return count_distinct(transfers, 1), np.where(count_distinct(sources, 1) < is_active.sum(axis=1), 0, wavefronts)
