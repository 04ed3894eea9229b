"""Loads and stores: from a group's addresses to the bytes of regions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.effects import Order, Scope, Space
from inspector.ir.operations import Operation
from inspector.sim.events import Access, AccessKind, Doubt
from inspector.sim.groups import Group, Subgroup
from inspector.sim.launch import IllegalAddressError, MisalignedAddressError
from inspector.sim.memory import WINDOW_SIZE, WINDOWS, Region, UninitializedOrigin, window_at
from inspector.sim.state import Batch
from inspector.sim.storage import Elements, Storage
from inspector.sim.values import (
    Indexes,
    Tainted,
    Unknown,
    Value,
    bits_of,
    overlay,
    spread,
    take,
    worst_taint,
)

_PAGE = 2 << 20  # bytes. A GPU does not notice an access that misses its allocation by less
_ACCESS_WORK = 20


class Request(Struct, frozen=True):
    """What is fixed about one operation's accesses."""

    operation: Operation
    kind: AccessKind
    space: Space
    width: int  # bits of an element
    count: int
    order: Order = "weak"
    scope: Scope = "device"
    is_async: bool = False
    alignment: int | None = None  # where it is not the access's size

    @property
    def size(self) -> int:
        return self.width * self.count // 8


class Target(NamedTuple):
    """The lanes of a request that validly address one region."""

    access: Access
    region: Region
    storage: Storage
    lanes: Indexes | None  # of the group; None for all
    elements: Elements  # of each lane's first element in the storage


def load(group: Group, request: Request, address: Value) -> list[Value]:
    """An access that cannot take place gives zero, or with unknown inputs an unknown value."""
    targets, batch = resolve(group, request, address), group.batch
    if len(targets) == 1 and targets[0].lanes is None:
        values = read(batch, request, targets[0])
    else:
        is_concrete, zero = batch.state.is_concrete, np.dtype(DTYPES[request.width]).type(0)
        values = [zero if is_concrete else Tainted(None, Unknown.DATA.value)] * request.count
        for target in targets:
            assert target.lanes is not None
            parts = zip(values, read(batch, request, target), strict=True)
            values = [overlay(old, group.count, target.lanes, new, request.width) for old, new in parts]
    unknown = [value for value in values if isinstance(value, Tainted) and value.bits is None]
    if unknown and request.space in ("global", "shared", "const") and group.is_warp_uniform(address):
        for value in unknown:
            value.is_uniform = True
    return values


def read(batch: Batch, request: Request, target: Target) -> list[Value]:
    values = []
    for index in range(request.count):
        elements = batch.next_element(target.region, target.elements, index, request.width)
        value = target.storage.read(elements, request.width)
        values.append(_with_origin(batch, target, value) if isinstance(value, Tainted) else value)
    return values


def _with_origin(batch: Batch, target: Target, value: Tainted) -> Tainted:
    """Lets the taint of uninitialized bytes say which load first read them."""
    is_fresh = value.taint == Unknown.UNINITIALIZED.value
    if not (is_fresh if isinstance(is_fresh, bool) else is_fresh.any()):
        return value
    access, lane = target.access, np.argmax(is_fresh)
    thread, offset = access.layout.identify(access.threads[lane]), int(access.offsets[lane])
    origin = UninitializedOrigin(access.operation, access.callers, target.region, thread, offset, access.size)
    # Under doubt, the store that initializes them may be one that the simulation has not reached.
    taint = Unknown.DATA.value if access.doubt else batch.state.memory.taint_for(origin)
    return Tainted(value.bits, taint if is_fresh is True else np.where(is_fresh, np.uint8(taint), value.taint))


def store(group: Group, request: Request, address: Value, values: Sequence[Value]) -> None:
    for target in resolve(group, request, address, tuple(values)):
        write(group.batch, request, target)


def write(batch: Batch, request: Request, target: Target) -> None:
    access = target.access
    batch.state.stores += target.region.space != "local"
    for index, value in enumerate(access.values):
        elements = batch.next_element(target.region, target.elements, index, request.width)
        if access.doubt:
            value = Tainted(None, min(access.doubt_taint, Unknown.DATA.value))
        elif isinstance(elements, int):
            elements = np.full(access.threads.size, elements)
        target.storage.write(elements, request.width, value)


def resolve(group: Group, request: Request, address: Value, values: tuple[Value, ...] = ()) -> list[Target]:
    """Tells the observers about an access, and returns the parts of it that can take place."""
    batch = group.batch
    batch.state.outcome.work += _ACCESS_WORK + group.count / 64
    if isinstance(address, Tainted):
        if worst_taint(address) >= Unknown.UNINITIALIZED:
            batch.observer.on_uninitialized_use(group.event(request.operation), "address", address)
        if not batch.state.is_concrete:
            return _resolve_unknown(group, request, address, values)
    addresses = bits_of(address, np.uint64)
    is_uniform = not isinstance(addresses, np.ndarray)
    signed = spread(addresses.astype(np.intp), group.count)
    targets = []
    for space, region, lanes, offsets, extent in _iter_regions(batch, request.space, signed):
        access = Access(
            request.operation,
            group.frame.callers,
            batch.layout,
            group.threads if lanes is None else group.threads[lanes],
            group.doubt,
            group.doubt_taint,
            group.frame.program.function.semantics(request.operation).effect,
            request.kind,
            space,
            region,
            offsets,
            request.size,
            request.order,
            request.scope,
            values if lanes is None else tuple(take(value, lanes) for value in values),
            is_async=request.is_async,
        )
        _find_faults(batch, access, request.alignment or request.size, extent)
        if space != "param":
            batch.observer.on_access(access)
        if target := _target(batch, request, access, lanes, is_uniform):
            targets.append(target)
    return targets


def _resolve_unknown(group: Group, request: Request, address: Tainted, values: tuple[Value, ...]) -> list[Target]:
    batch, taint = group.batch, worst_taint(address)
    is_known = spread(address.taint, group.count) == 0
    unknown = Subgroup(group, np.flatnonzero(~is_known))
    batch.observer.on_unknown_access(unknown.event(request.operation), request.kind, request.space, request.size, taint)
    batch.state.outcome.unknown_addresses[request.operation] = None
    if request.kind != "load":
        for space in ("shared", "local") if request.space == "generic" else (request.space,):
            batch.forget(space, taint, initializes=request.kind == "store")
    if address.bits is None or not is_known.any():
        return []
    known = Subgroup(group, np.flatnonzero(is_known))
    known.doubt, known.doubt_taint = Doubt.WHICH, taint  # they are only a part of their warps' requests
    targets = resolve(known, request, take(address, known.lanes), tuple(take(value, known.lanes) for value in values))
    return [t._replace(lanes=known.lanes if t.lanes is None else known.lanes[t.lanes]) for t in targets]


_Part = tuple[Space, Region | None, Indexes | None, Indexes, tuple[int, int]]


def _iter_regions(batch: Batch, space: Space, addresses: Indexes) -> Iterator[_Part]:
    """Yields each region with its lanes, their offsets, and the least and greatest offset."""
    low, high = int(addresses.min()), int(addresses.max())
    own_space, window = window_at(low) if space == "generic" else (space, 0)
    region, _, last = batch.state.spaces[own_space].territory(low - window)
    if region and (high - window <= last or batch.state.spaces[own_space].find(high - window) is region):
        start = window + region.start
        yield own_space, region, None, addresses - start, (low - start, high - start)
        return
    for own_space, window, lanes in _iter_windows(space, addresses):
        for region, within in batch.state.spaces[own_space].split(addresses[lanes] - window):
            offsets = addresses[lanes[within]] - window - (region.start if region else 0)
            yield own_space, region, lanes[within], offsets, (int(offsets.min()), int(offsets.max()))


def _iter_windows(space: Space, addresses: Indexes) -> Iterator[tuple[Space, int, Indexes]]:
    is_left = np.ones(addresses.size, bool)
    if space == "generic":
        for own_space, start in WINDOWS.items():
            is_inside = (addresses >= start) & (addresses < start + WINDOW_SIZE)
            is_left &= ~is_inside
            yield own_space, start, np.flatnonzero(is_inside)
    yield "global" if space == "generic" else space, 0, np.flatnonzero(is_left)


def _find_faults(batch: Batch, access: Access, alignment: int, extent: tuple[int, int]) -> None:
    region, offsets = access.region, access.offsets
    start = region.start if region else 0
    if start % alignment or np.bitwise_or.reduce(offsets) % alignment:
        is_misaligned = (offsets + start) % alignment != 0
        access.misaligned = is_misaligned if is_misaligned.any() else None
    if region is None:
        access.out_of_bounds = np.ones(offsets.size, bool)
    elif region.size is not None or region.storage is None:
        last = (batch.capacity(region) if region.size is None else region.size) - access.size
        if extent[0] < 0 or extent[1] > last:
            access.out_of_bounds = (offsets < 0) | (offsets > last)


def _target(batch: Batch, request: Request, access: Access, lanes: Indexes | None, is_uniform: bool) -> Target | None:
    valid = access.valid()
    if valid is not access:
        if batch.state.is_concrete:
            _raise_fault(access)
        kept = np.flatnonzero(np.isin(access.threads, valid.threads)) if valid else None
        lanes = kept if lanes is None else lanes[kept]
    if valid is None or valid.region is None:
        return None
    region, shift = valid.region, (request.width // 8).bit_length() - 1
    positions = batch.byte_positions(region, valid.threads, valid.offsets)
    elements: Any = int(positions[0]) >> shift if is_uniform and positions is valid.offsets else positions >> shift
    return Target(valid, region, batch.storage(region), lanes, elements)


def _raise_fault(access: Access) -> None:
    if access.misaligned is not None:
        raise MisalignedAddressError(access.operation, access.callers)
    region, offsets = access.region, access.offsets
    if region is None or offsets.min() < -_PAGE or offsets.max() > (region.size or 0) + _PAGE:
        raise IllegalAddressError(access.operation, access.callers)
