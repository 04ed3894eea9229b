"""What one request of a warp costs. The rules were measured on an H100; docs/threads.md has them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from inspector.ir.evaluator.values import WARP_SIZE

SECTOR = 32  # bytes
BANKS = 32
BANK_WIDTH = 4  # bytes
PERIOD = BANKS * BANK_WIDTH  # bytes of one wavefront. Moving a request by this many changes no cost
_WIDEST = 16  # bytes

Places = Sequence[int | None]  # each lane's address; None for a lane that takes no part


class Cost(NamedTuple):
    actual: int  # sectors or wavefronts
    ideal: int


def units_of(addresses: Iterable[int | None], size: int, unit: int) -> set[int]:
    """The sectors or the words that hold these bytes."""
    starts = {address for address in addresses if address is not None}
    if size <= unit:  # an access is aligned to its size
        return {start // unit for start in starts}
    return {start // unit + index for start in starts for index in range(size // unit)}


def _fewest(places: Places, size: int, unit: int) -> int:
    return -(-len(set(places) - {None}) * size // unit)


def global_cost(places: Places, size: int) -> Cost:
    return Cost(len(units_of(places, size, SECTOR)), _fewest(places, size, SECTOR))


def _depth(places: Places, lanes: range, size: int) -> int:
    """The most distinct words in any one bank."""
    words = units_of(places[lanes.start : lanes.stop], size, BANK_WIDTH)
    banks = [word % BANKS for word in words]
    return min(len(banks), 1) if len(set(banks)) == len(banks) else max(Counter(banks).values())


def _pairs_up(places: Places, lanes: range) -> bool:
    active = [lane for lane in lanes if places[lane] is not None]
    return any(all(places[lane ^ step] in (None, places[lane]) for lane in active) for step in (1, 2))


def lane_groups(places: Places, size: int, may_join: bool) -> list[range]:
    """The lanes that shared memory serves together. Groups of a plain load join where their lanes pair up."""
    length = min(WARP_SIZE, PERIOD // size)
    if length == WARP_SIZE or not may_join:
        return [range(start, start + length) for start in range(0, WARP_SIZE, length)]
    groups = []
    for start in range(0, WARP_SIZE, 2 * length):
        both = range(start, start + 2 * length)
        is_joined = _pairs_up(places, both) and _depth(places, both, size) <= 1
        groups += [both] if is_joined else [both[:length], both[length:]]
    return groups


def shared_cost(places: Places, size: int, may_join: bool) -> Cost | None:
    """None where the measurements fit no rule: a 16-byte load by part of a warp, whose groups might join."""
    active = WARP_SIZE - places.count(None)
    if may_join and size == _WIDEST and active < WARP_SIZE and _might_join(places):
        return None
    depths = [_depth(places, lanes, size) for lanes in lane_groups(places, size, may_join)]
    return Cost(sum(depths), min(sum(map(bool, depths)), -(-active * size // PERIOD)))


def _might_join(places: Places) -> bool:
    groups = (places[lanes.start : lanes.stop] for lanes in lane_groups(places, _WIDEST, may_join=False))
    busy = [group for group in groups if group.count(None) < len(group)]
    return any(_depth([*one, *other], range(2 * len(one)), _WIDEST) == 1 for one, other in combinations(busy, 2))


def shared_atomic_cost(places: Places) -> Cost:
    """Of 4 bytes. Lanes take turns even at one word."""
    return Cost(max(Counter(place // BANK_WIDTH % BANKS for place in places if place is not None).values()), 1)
