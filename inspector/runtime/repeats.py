"""Remembers the results of launches, so that a timing loop is simulated twice and not hundreds of times.

The simulator is deterministic: a launch with the same arguments, on the same data, has the same results and findings.
The first time, the launch shows which allocations it touches. The second time, their contents are noted.
"""

from collections.abc import Callable, Collection, Hashable

from msgspec import Struct

from inspector.runtime.footprints import Span
from inspector.runtime.memory import Allocation
from inspector.sim.storage import Bytes

_MOST_LAUNCHES = 16
_BYTES_PER_WORK = 100  # hashing more than this would slow a launch down noticeably


class LaunchEffects(Struct):
    spans: list[Span]
    work: float
    touched: Collection[Allocation]
    is_repeatable: bool  # whether all that it did was to read and write those allocations


class _Entry(Struct):
    effects: LaunchEffects
    inputs: dict[Allocation, bytes]  # the digests before the launch
    outputs: dict[Allocation, Bytes]  # of the allocations that it changed


class RepeatCache:
    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}  # the most recently used is last

    def run(self, key: Hashable, simulate: Callable[[], LaunchEffects]) -> LaunchEffects:
        entry = self._entries.pop(key, None)
        touched = entry.effects.touched if entry else ()
        inputs = {allocation: allocation.storage.digest() for allocation in touched if not allocation.is_freed}
        if entry and inputs == entry.inputs and all(allocation in inputs for allocation in touched):
            for allocation, contents in entry.outputs.items():
                allocation.storage.assign(contents)
        else:
            effects = simulate()
            if not effects.is_repeatable or sum(each.size for each in effects.touched) > effects.work * _BYTES_PER_WORK:
                return effects
            changed = (allocation for allocation, digest in inputs.items() if allocation.storage.digest() != digest)
            entry = _Entry(effects, inputs, {allocation: _copy_of(allocation) for allocation in changed})
        self._entries[key] = entry
        self._evict()
        return entry.effects

    def _evict(self) -> None:
        """Keeps the saved results within twice the size of the allocations that they belong to."""
        while True:
            saved = [allocation for entry in self._entries.values() for allocation in entry.outputs]
            excess = sum(each.size for each in saved) - 2 * sum(each.size for each in set(saved) if not each.is_freed)
            if excess <= 0 and len(self._entries) <= _MOST_LAUNCHES:
                return
            del self._entries[next(iter(self._entries))]


def _copy_of(allocation: Allocation) -> Bytes:
    copy = Bytes(allocation.size)
    copy.assign(allocation.storage)
    return copy
