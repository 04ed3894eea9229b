"""What a warp's request costs. The rules were measured on an H100; docs/tuning.md has them.

Each function takes many requests at once, as a table with a row for each request and a column for each lane.
"""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.model.architecture import WARP_SIZE

SECTOR = 32  # bytes
BANKS = 32
BANK_WIDTH = 4  # bytes
PERIOD = BANKS * BANK_WIDTH  # bytes of one wavefront. Moving a request by this many changes no cost
INACTIVE = -(1 << 62)  # the address of a lane that takes no part
_WIDEST = 16  # bytes

Table = NDArray[np.intp]
# Only a plain load from shared memory can serve two groups of lanes in one wavefront.
# Those of `cp.async` are in `copy_costs`.
Rule = Literal["global", "shared_load", "shared", "shared_atomic", "matrix", "copy_through_l1", "copy_from_l2"]


class Cost(NamedTuple):
    actual: int  # sectors or wavefronts
    ideal: int


class Costs(NamedTuple):
    actual: Table  # 0 where the measurements fit no rule
    ideal: Table

    def of(self, row: int) -> Cost | None:
        return Cost(int(self.actual[row]), int(self.ideal[row])) if self.actual[row] else None


def costs_of(rule: Rule | None, addresses: Table, size: int) -> Costs:
    """`size` is the bytes that each lane accesses, and its address is aligned to that."""
    if rule is None:
        return Costs(*np.zeros((2, len(addresses)), np.intp))
    if rule == "global":
        distinct_bytes = count_distinct(addresses, 1) * size
        return Costs(count_distinct(addresses, SECTOR), -(-distinct_bytes // SECTOR))
    if rule == "shared_atomic":  # its lanes are served one by one even if they share a word
        return Costs(
            busiest_bank(addresses // BANK_WIDTH % BANKS, addresses != INACTIVE), np.ones(len(addresses), np.intp)
        )
    return _shared_costs(addresses, size, may_join=rule == "shared_load")


def _sorted_units(addresses: Table, unit: int) -> tuple[Table, NDArray[np.bool_]]:
    """Each row's sectors or words in order, and which of them are the first of their value."""
    units = np.sort(addresses // unit, axis=1)
    is_first = units != INACTIVE // unit
    is_first[:, 1:] &= units[:, 1:] != units[:, :-1]
    return units, is_first


def count_distinct(addresses: Table, unit: int) -> Table:
    counts: Table = _sorted_units(addresses, unit)[1].sum(axis=1)
    return counts


def busiest_bank(banks: Table, counts: NDArray[np.bool_]) -> Table:
    cells = (banks + BANKS * np.arange(len(banks))[:, None])[counts]
    busiest: Table = np.bincount(cells, minlength=BANKS * len(banks)).reshape(-1, BANKS).max(axis=1)
    return busiest


def _depths(addresses: Table, size: int, group: int) -> Table:
    """For each group of so many lanes, the most distinct words in any one bank."""
    unit = max(size, BANK_WIDTH)
    units, is_first = _sorted_units(addresses.reshape(-1, group), unit)
    return busiest_bank(units % (PERIOD // unit), is_first).reshape(len(addresses), -1)


def group_size(size: int) -> int:
    """The lanes that shared memory serves together."""
    return min(WARP_SIZE, PERIOD // size)


def _joined_pairs(addresses: Table, size: int) -> NDArray[np.bool_]:
    """For each two adjacent groups, whether their lanes pair up and they have no conflict together."""
    both, lanes, is_inactive = 2 * group_size(size), np.arange(WARP_SIZE), addresses == INACTIVE
    pairs_up = np.zeros((len(addresses), WARP_SIZE // both), bool)
    for step in (1, 2):
        agrees = is_inactive | is_inactive[:, lanes ^ step] | (addresses == addresses[:, lanes ^ step])
        pairs_up |= agrees.reshape(len(addresses), -1, both).all(axis=2)
    return pairs_up & (_depths(addresses, size, both) <= 1)


def _shared_costs(addresses: Table, size: int, *, may_join: bool) -> Costs:
    group, active = group_size(size), (addresses != INACTIVE).sum(axis=1)
    depths = _depths(addresses, size, group)
    is_unknown = np.zeros(len(addresses), bool)
    if may_join and size == _WIDEST and (active < WARP_SIZE).any():
        is_unknown = (active < WARP_SIZE) & _might_join(addresses, depths)
    if may_join and group < WARP_SIZE:
        depths[:, 1::2] *= ~(_joined_pairs(addresses, size) & (depths[:, ::2] > 0))
    ideal = np.minimum((depths > 0).sum(axis=1), -(-active * size // PERIOD))
    return Costs(np.where(is_unknown, 0, depths.sum(axis=1)), ideal)


def _might_join(addresses: Table, depths: Table) -> NDArray[np.bool_]:
    """Whether any two busy groups of a 16-byte load have no conflict together."""
    groups, found = np.hsplit(addresses, depths.shape[1]), np.zeros(len(addresses), bool)
    for one, other in combinations(range(len(groups)), 2):
        together = _depths(np.hstack([groups[one], groups[other]]), _WIDEST, 2 * group_size(_WIDEST))
        found |= (depths[:, one] > 0) & (depths[:, other] > 0) & (together[:, 0] == 1)
    return found


def lane_groups(rule: Rule | None, addresses: Table, size: int) -> tuple[range, ...]:
    """The lanes of one request that shared memory serves together."""
    group = group_size(size)
    if rule != "shared_load" or group == WARP_SIZE:
        return tuple(range(start, start + group) for start in range(0, WARP_SIZE, group))
    groups: list[range] = []
    for index, is_joined in enumerate(_joined_pairs(addresses[None], size)[0]):
        both = range(2 * group * index, 2 * group * (index + 1))
        groups += [both] if is_joined else [both[:group], both[group:]]
    return tuple(groups)


def shifted(addresses: Table, distance: int | Table) -> Table:
    return np.where(addresses == INACTIVE, INACTIVE, addresses + distance)
