"""Asynchronous copies. A copy reads its source when it starts, and its destination changes only at the wait."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from inspector.ir.effects import AsyncCopy, AsyncWait
from inspector.ir.operations import Operation
from inspector.sim.accesses import Request, Target, load, resolve, write
from inspector.sim.expressions import compile_expression
from inspector.sim.groups import Group, Subgroup
from inspector.sim.state import Batch
from inspector.sim.values import Indexes, Tainted, Unknown, Value, bits_of, overlay, spread, take

_WORD = 4  # bytes


class _Copy(Struct):
    request: Request
    target: Target
    groups: Indexes  # the number of each thread's group that the copy belongs to


class _InFlight:
    def __init__(self, batch: Batch) -> None:
        self.committed = np.zeros(batch.layout.size, np.intp)  # groups, by thread
        self.copies: list[_Copy] = []


def _in_flight(batch: Batch) -> _InFlight:
    batch.copies = batch.copies or _InFlight(batch)
    in_flight: _InFlight = batch.copies
    return in_flight


class StartCopy:
    def __init__(self, operation: Operation, copy: AsyncCopy) -> None:
        self._size = copy.size
        self._load = Request(operation, "load", "global", 8 * _WORD, copy.size // _WORD)
        self._store = Request(operation, "store", "shared", 8 * _WORD, copy.size // _WORD, is_async=True)
        self._source, self._destination = compile_expression(copy.source), compile_expression(copy.destination)
        self._source_size = compile_expression(copy.source_size)

    def __call__(self, group: Group) -> None:
        in_flight = _in_flight(group.batch)
        for target in resolve(group, self._store, self._destination(group), tuple(self._read_source(group))):
            in_flight.copies.append(_Copy(self._store, target, in_flight.committed[target.access.threads]))

    def _read_source(self, group: Group) -> list[Value]:
        source, given = self._source(group), self._source_size(group)
        if isinstance(given, Tainted) and not group.batch.state.is_concrete:
            return [Tainted(None, Unknown.DATA.value)] * self._load.count
        sizes = spread(bits_of(given, np.uint32), group.count)
        if (sizes >= self._size).all():
            return load(group, self._load, source)
        words: list[Value] = [np.uint32(0)] * self._load.count
        for size in np.unique(sizes[sizes > 0]).tolist():
            part = Subgroup(group, np.flatnonzero(sizes == size))
            for index, word in enumerate(self._read_prefix(part, take(source, part.lanes), min(size, self._size))):
                words[index] = overlay(words[index], group.count, part.lanes, word, 8 * _WORD)
        return words

    def _read_prefix(self, group: Group, source: Value, size: int) -> list[Value]:
        if size % _WORD == 0:
            return load(group, replace(self._load, count=size // _WORD, alignment=self._size), source)
        pieces = load(group, replace(self._load, width=8, count=size, alignment=self._size), source)
        if unknown := [piece for piece in pieces if isinstance(piece, Tainted) and piece.bits is None]:
            return [unknown[0]] * -(-size // _WORD)
        data = np.zeros((group.count, self._size), np.uint8)
        for index, piece in enumerate(pieces):
            data[:, index] = bits_of(piece, np.uint8)
        return list(np.ascontiguousarray(data.view(np.uint32).T))


def wait_for_copies(operation: Operation, wait: AsyncWait, group: Group) -> None:
    batch, in_flight = group.batch, _in_flight(group.batch)
    in_flight.committed[group.threads] += wait.commits
    if wait.pending is None:
        return
    # Each thread's groups below this number are complete. Under doubt, commits may have been missed.
    complete = np.zeros(batch.layout.size, np.intp)
    complete[group.threads] = in_flight.committed[group.threads] + (1 if group.doubt else -wait.pending)
    remaining = []
    for copy in in_flight.copies:
        is_complete = copy.groups < complete[copy.target.access.threads]
        if is_complete.any():
            done = copy if is_complete.all() else _part(copy, np.flatnonzero(is_complete))
            write(batch, done.request, done.target)
            batch.observer.on_copy_complete(done.target.access, group.event(operation))
        if not is_complete.all():
            remaining.append(_part(copy, np.flatnonzero(~is_complete)) if is_complete.any() else copy)
    in_flight.copies = remaining


def _part(copy: _Copy, lanes: Indexes) -> _Copy:
    target = copy.target
    elements = target.elements if isinstance(target.elements, int) else target.elements[lanes]
    part = target._replace(access=target.access.subset(lanes), elements=elements)
    return _Copy(copy.request, part, copy.groups[lanes])
