"""Finds data races: two threads access one address, one of them writes, and nothing orders the two.

Each cell remembers its last write and two of its reads, by different threads. Reads are only logged until their
region is written, and a barrier empties the log of shared memory, so that tiles cost almost nothing to check.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.ir.effects import Space
from inspector.ir.operations import Operation
from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import Access, AccessKind, Event
from inspector.sim.memory import Region
from inspector.sim.observers.check import AccessWitness, Observation
from inspector.sim.observers.ordering import BatchClocks, HappensBefore
from inspector.sim.observers.shadow import Shadow
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes, Mask, Tainted, Unknown, Value, bits_of, spread, taint_of

# A stamp packs an access's time, these flags, and its thread's number in the launch. 0 means no access.
_THREAD_BITS = 32
_THREAD_MASK = (1 << _THREAD_BITS) - 1
_STRONG = 1 << 32  # atomic or volatile; two such accesses do not race
_IN_FLIGHT = 1 << 33  # an asynchronous store that has not been waited for
_VALUE_UNKNOWN = 1 << 34
_VOLATILE_SHARED = 1 << 35  # two such accesses rely on lockstep, which at most a warp has
_TIME_SHIFT = 36

_RECENT_READS = 4
_LONGEST_LOG = 1 << 21  # lanes
_SHARED_STRIDE = 1 << 20  # bytes between the blocks' copies of a shared region in its shadow


class RacingPair(Observation):
    """`first` is the access that the simulator happened to run first. Both hold the bytes that they have in common."""

    first: AccessWitness
    second: AccessWitness
    is_in_flight: bool  # `first` is an asynchronous copy that has not been waited for
    is_conditional: bool  # unknown data decides whether the write happens
    is_volatile: bool  # both are, so they may be a signal
    is_within_warp: bool
    barrier_before: Event | None
    barrier_after: Event | None = None


class _History:
    """What is remembered of one region."""

    def __init__(self) -> None:
        columns = dict.fromkeys(("write", "first_writer", "read", "other_read"), np.intp)
        self.shadow = Shadow(value=np.uint32, **columns)
        self.log: list[tuple[Access, int, BatchClocks]] = []  # reads with their times, not yet in the shadow
        self.logged_lanes = 0
        self.recent_reads: deque[Access] = deque(maxlen=_RECENT_READS)
        self.last_write = self.last_read = 0  # in the shadow
        self.has_copies = False


class _Visit:
    """One access, with an entry for each cell that it touches."""

    def __init__(self, access: Access, time: int, clocks: BatchClocks, history: _History) -> None:
        self.access, self.time, self.clocks, self.history = access, time, clocks, history
        positions = access.offsets
        if access.space == "shared":
            positions = positions + access.layout.slots[access.threads] * _SHARED_STRIDE
        self.cells = history.shadow.cells(positions, access.size)
        self.columns = history.shadow.columns
        self.cells_each = self.cells.size // positions.size
        self.threads = access.threads if self.cells_each == 1 else access.threads.repeat(self.cells_each)
        self.flags = (_STRONG if access.order != "weak" else 0) | (_IN_FLIGHT if access.is_async else 0)
        self.flags |= _VOLATILE_SHARED if (access.order, access.space) == ("volatile", "shared") else 0
        self.stamps = self.threads + ((time << _TIME_SHIFT) | self.flags | clocks.first_thread)

    def written_values(self) -> tuple[NDArray[np.uint32], Mask]:
        """Each cell's new value, and whether that is unknown."""
        access, count = self.access, self.access.threads.size
        if not access.values or any(isinstance(value, Tainted) and value.bits is None for value in access.values):
            return np.zeros(self.cells.size, np.uint32), np.ones(self.cells.size, bool)
        data = np.column_stack([spread(bits_of(value, np.uint8), count) for value in access.values])
        taints = np.maximum.reduce([spread(taint_of(value), count, np.uint8) for value in access.values])
        cell_values = data.view(f"u{self.history.shadow.cell_size}").ravel().astype(np.uint32, copy=False)
        return cell_values, taints.repeat(self.cells_each) != 0


class RaceCheck(HappensBefore):
    """Watches one launch, and keeps for each pair of operations a race within a block and one between blocks."""

    def __init__(self) -> None:
        super().__init__()
        self._histories: dict[tuple[Region, ThreadLayout | None], _History] = {}
        self._accesses: list[Any] = [None]  # by time: the operation, its callers, its kind, size and doubt
        self._last_barrier: Event | None = None
        self._since_barrier: list[RacingPair] = []
        self._waits_unknown_before = 0
        self._loads_since_branch: set[Operation] = set()
        self._peeks: set[frozenset[Operation]] = set()  # a load, and the atomic that follows it at its address

    def on_access(self, access: Access) -> None:
        if access.space not in ("global", "shared"):
            return
        if access.order != "weak":
            self.note_strong_access(access, access.kind, access.order)
        valid = access.valid() if not access.doubt or self._is_conditional_update(access) else None
        if valid is None or self.follows_unknown_wait(valid):
            return
        history, time, clocks = self._history(valid), self._tick(valid), self.clocks[valid.layout]
        ordered_before = clocks.oldest_barrier if valid.space == "shared" else 0
        if history.log and history.log[-1][1] < ordered_before:
            history.log, history.logged_lanes = [], 0
        has_writes = history.has_copies or history.last_write >= max(1, ordered_before)
        if valid.kind == "atomic":
            self._note_peek(valid)
        if valid.kind != "load":
            self._store_log(history)
            visit = _Visit(valid, time, clocks, history)
            if history.last_read >= max(1, ordered_before):
                self._report(visit, visit.columns["read"][visit.cells])
                self._report(visit, visit.columns["other_read"][visit.cells])
            self._write(visit, has_writes)
            return
        if has_writes:
            self._check_read(_Visit(valid, time, clocks, history))
        history.recent_reads.append(valid)
        self._loads_since_branch.add(valid.operation)
        history.log.append((valid, time, clocks))
        history.logged_lanes += valid.threads.size + 256  # an event has a cost of its own
        if history.logged_lanes > _LONGEST_LOG:
            self._store_log(history)

    def on_branch(self, event: Event, taken: Value) -> None:
        self._loads_since_branch.clear()

    def _note_peek(self, atomic: Access) -> None:
        """A load may be stale if it starts a compare-and-swap loop, or a test that can spare the atomic."""
        read = self._own_read(atomic)
        if read is None or read.operation.position > atomic.operation.position:
            return
        if "cas" in atomic.operation.opcode.modifiers or read.operation not in self._loads_since_branch:
            self._peeks.add(frozenset((read.operation, atomic.operation)))

    def _is_conditional_update(self, access: Access) -> bool:
        """Whether each thread has just read what it may now replace, as in `if (x > s[t]) s[t] = x`.

        Unknown data decides which threads do, but the code is there because some may.
        """
        is_data = all(isinstance(value, Tainted) for value in access.values) and access.doubt_taint == Unknown.DATA
        if access.kind != "store" or access.is_async or not is_data or access.region is None:
            return False
        return self._own_read(access) is not None

    def _own_read(self, access: Access) -> Access | None:
        """A recent load in which each of these threads read the address that it now accesses."""
        for read in reversed(self._history(access).recent_reads):
            lanes = np.minimum(np.searchsorted(read.threads, access.threads), read.threads.size - 1)
            if (read.threads[lanes] == access.threads).all() and (read.offsets[lanes] == access.offsets).all():
                return read if read.layout is access.layout else None
        return None

    def on_copy_complete(self, access: Access, wait: Event) -> None:
        """From here on, the copy counts as an ordinary store of its thread."""
        if not access.doubt:
            visit = _Visit(access, self._tick(access), self.clocks[access.layout], self._history(access))
            visit.columns["write"][visit.cells] = visit.stamps & ~_IN_FLIGHT | _VALUE_UNKNOWN
            visit.history.last_write = visit.time

    def on_unknown_access(self, event: Event, kind: AccessKind, space: Space, size: int, taint: int) -> None:
        if kind == "atomic":
            self.note_strong_access(event, kind, "acq_rel")

    def on_unknown_order(self, event: Event) -> None:
        super().on_unknown_order(event)
        self._waits_unknown_before = self.now

    def on_barrier(self, arrivals: Sequence[Event], is_whole_block: bool) -> None:
        super().on_barrier(arrivals, is_whole_block)
        for race in self._since_barrier:
            race.barrier_after = arrivals[0]
        self._last_barrier, self._since_barrier = arrivals[0], []

    def on_batch_end(self, layout: ThreadLayout) -> None:
        super().on_batch_end(layout)
        self._last_barrier, self._since_barrier = None, []
        self._histories = {key: history for key, history in self._histories.items() if key[1] is not layout}

    def _history(self, access: Access) -> _History:
        assert access.region
        key = access.region.alias_of or access.region, access.layout if access.space == "shared" else None
        return self._histories.get(key) or self._histories.setdefault(key, _History())

    def _tick(self, access: Access) -> int:
        self._accesses.append((access.operation, access.callers, access.kind, access.size, access.doubt))
        self.now += 1
        return self.now - 1

    def _store_log(self, history: _History) -> None:
        for access, time, clocks in history.log:
            visit = _Visit(access, time, clocks, history)
            reads, other_reads, cells = visit.columns["read"], visit.columns["other_read"], visit.cells
            before = reads[cells]
            reads[cells] = visit.stamps
            kept = reads[cells]
            # The second read to keep is an earlier one by another thread, or else another thread's of this access.
            for candidates in (before, visit.stamps):
                differs = ((candidates ^ kept) & _THREAD_MASK != 0) & (candidates != 0)
                other_reads[cells[differs][::-1]] = candidates[differs][::-1]
            history.last_read = time
        history.log, history.logged_lanes = [], 0

    def _check_read(self, visit: _Visit) -> None:
        writes, first_writers = visit.columns["write"][visit.cells], visit.columns["first_writer"][visit.cells]
        if first_writers.any():
            # Where several threads stored one value, each of them may read it back.
            own = visit.stamps & _THREAD_MASK
            is_writer = ((first_writers & _THREAD_MASK) <= own) & (own <= (writes & _THREAD_MASK))
            writes = np.where(is_writer & (first_writers != 0) & (writes & _IN_FLIGHT == 0), 0, writes)
        self._report(visit, writes)

    def _write(self, visit: _Visit, has_writes: bool) -> None:
        columns, cells, history = visit.columns, visit.cells, visit.history
        values, is_unknown = visit.written_values()
        stamps = visit.stamps | is_unknown * _VALUE_UNKNOWN
        repeated: Mask = np.zeros(cells.size, bool)
        before = columns["write"][cells]
        if has_writes:
            # Values that are unknown may be equal, unless one of them is an atomic's.
            may_be_equal = is_unknown | (before & _VALUE_UNKNOWN != 0) | (columns["value"][cells] == values)
            may_be_equal &= (before ^ stamps) & _STRONG == 0
            self._report(visit, np.where(may_be_equal, 0, before))
            repeated = may_be_equal & (before != 0) & ((before ^ stamps) & _THREAD_MASK != 0)
            repeated &= (before >> _TIME_SHIFT) >= visit.clocks.oldest_barrier
        columns["write"][cells], columns["value"][cells] = stamps, values
        kept = columns["write"][cells]
        is_shared = kept != stamps
        if is_shared.any():
            differs = (columns["value"][cells] != values) & ~is_unknown & (kept & _VALUE_UNKNOWN == 0)
            self._report(visit, np.where(differs, kept, 0))
        if is_shared.any() or repeated.any() or columns["first_writer"][cells].any():
            first_writers = np.where(repeated, 1, np.where(is_shared, stamps, 0)) * (visit.access.kind == "store")
            columns["first_writer"][cells[::-1]] = first_writers[::-1]
        history.last_write = visit.time
        history.has_copies |= visit.access.is_async

    def _report(self, visit: _Visit, earlier: Indexes) -> None:
        """Records the races between a visit and the earlier accesses of its cells."""
        is_other_thread = (earlier ^ visit.stamps) & _THREAD_MASK != 0
        is_suspect = (earlier != 0) & (is_other_thread | (earlier & _IN_FLIGHT != 0))
        if visit.flags & _STRONG:
            is_other_warp = (earlier ^ visit.stamps) & _THREAD_MASK >= WARP_SIZE
            is_suspect &= (earlier & _STRONG == 0) | (is_other_warp & (earlier & visit.flags & _VOLATILE_SHARED != 0))
        suspects = np.flatnonzero(is_suspect)
        if not suspects.size:
            return
        stamps = earlier[suspects]
        times = stamps >> _TIME_SHIFT
        is_ordered = self.are_ordered(visit.clocks, times, stamps & _THREAD_MASK, visit.threads[suspects])
        is_in_flight = (stamps & _IN_FLIGHT != 0) & (times < visit.time)
        racing = np.flatnonzero(np.where(is_in_flight, times >= self._waits_unknown_before, ~is_ordered))
        stride = visit.access.layout.block_stride
        spans_blocks = (stamps & _THREAD_MASK) // stride != (visit.stamps[suspects] & _THREAD_MASK) // stride
        for index in racing[np.unique((2 * times + spans_blocks)[racing], return_index=True)[1]].tolist():
            self._record(visit, int(suspects[index]), int(stamps[index]), bool(spans_blocks[index]))

    def _record(self, visit: _Visit, cell: int, stamp: int, spans_blocks: bool) -> None:
        access = visit.access
        operation, callers, kind, size, doubt = self._accesses[stamp >> _TIME_SHIFT]
        key, region = (frozenset((operation, access.operation)), spans_blocks), access.region
        if key in self.found or key[0] in self._peeks or not region:
            return
        other, own = stamp & _THREAD_MASK, int(visit.stamps[cell]) & _THREAD_MASK
        (lane, part), size = divmod(cell, visit.cells_each), min(size, access.size)
        offset = int(access.offsets[lane]) + part * visit.history.shadow.cell_size // size * size
        first = AccessWitness(operation, callers, self.identify(other), kind, region, offset, size)
        second = AccessWitness(access.operation, access.callers, self.identify(own), access.kind, region, offset, size)
        is_in_flight, is_conditional = bool(stamp & _IN_FLIGHT), bool(doubt or access.doubt)
        is_volatile, is_within_warp = bool(stamp & visit.flags & _VOLATILE_SHARED), other >> 5 == own >> 5
        race = RacingPair(first, second, is_in_flight, is_conditional, is_volatile, is_within_warp, self._last_barrier)
        self.found[key] = race
        self._since_barrier.append(race)
