"""What observers are told. The simulator's core knows nothing about findings or costs."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from inspector.ir.effects import Effect, Order, Scope, Space
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.sim.memory import Region
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes, Mask, Value, take

AccessKind = Literal["load", "store", "atomic"]


class Doubt(IntEnum):
    """What the branches on unknown values that lead to an event leave open. No finding may rest on a doubtful event."""

    NONE = 0
    WHETHER = 1  # in each warp, all of the event's threads take part or none does
    WHICH = 2  # any of them may


class Event(Struct, eq=False, gc=False):
    """One operation, executed by some threads of a batch. An observer may keep it; its arrays never change."""

    operation: Operation
    callers: tuple[Operation, ...]  # the calls that it is inside, outermost first
    layout: ThreadLayout
    threads: Indexes  # sorted; the scalar path repeats one. `threads >> 5` is the warp, and `threads & 31` the lane
    doubt: Doubt
    doubt_taint: int  # the taint of the condition that caused the doubt


class Access(Event, eq=False, gc=False):
    """The threads of one access that address one region. Kernel parameters give none."""

    effect: Effect | None
    kind: AccessKind
    space: Space  # never "generic"
    region: Region | None  # None for addresses that are near no region; `offsets` are then the addresses
    offsets: Indexes  # in bytes from the region's start
    size: int  # bytes for each thread
    order: Order = "weak"
    scope: Scope = "device"
    values: tuple[Value, ...] = ()  # the elements that a store writes
    out_of_bounds: Mask | None = None
    misaligned: Mask | None = None
    is_async: bool = False  # a copy's store, which is in flight until `on_copy_complete`

    def valid(self) -> "Access | None":
        """Only the threads whose access takes place."""
        faults = [mask for mask in (self.out_of_bounds, self.misaligned) if mask is not None]
        if not faults:
            return self
        lanes = np.flatnonzero(~np.logical_or.reduce(faults))
        return replace(self.subset(lanes), out_of_bounds=None, misaligned=None) if lanes.size else None

    def subset(self, lanes: Indexes) -> "Access":
        values = tuple(take(value, lanes) for value in self.values)
        return replace(self, threads=self.threads[lanes], offsets=self.offsets[lanes], values=values)


class WarpArrival(Struct, eq=False):
    """Threads that execute a warp-level operation."""

    event: Event
    masks: NDArray[np.uint32] | None  # the lanes that each thread names; None if unknown or implicit
    absent: NDArray[np.uint32] | None = None  # the lanes that it names and that are alive but never came


class Observer:
    """Override what you need. An observer may raise a `StopError`."""

    def on_batch_start(self, layout: ThreadLayout) -> None:
        """A batch of blocks starts. Batches overlap only when one has to wait for another."""

    def on_batch_end(self, layout: ThreadLayout) -> None:
        """Also called when the simulation stops early."""

    def on_execute(self, event: Event, operations: Sequence[Operation], times: int) -> None:
        """The threads issue each of these operations `times` times, whatever their guards say."""

    def on_branch(self, event: Event, taken: Value) -> None:
        """The guard of a branch or of a predicated operation, for each thread that reaches it."""

    def on_iteration(self, event: Event, loop: Loop) -> None:
        """The threads go round a loop again."""

    def on_skip(self, event: Event, loop: Loop, iterations: Indexes | None) -> None:
        """Each thread skips so many iterations of a long loop, or an unknown number up to its end."""

    def on_access(self, access: Access) -> None:
        """Called before the access takes effect."""

    def on_unknown_access(self, event: Event, kind: AccessKind, space: Space, size: int, taint: int) -> None:
        """An access whose addresses are unknown."""

    def on_copy_complete(self, access: Access, wait: Event) -> None:
        """The threads of an asynchronous store have waited for it."""

    def on_barrier_arrive(self, event: Event) -> None:
        pass

    def on_barrier(self, arrivals: Sequence[Event], is_whole_block: bool) -> None:
        """A barrier opens. In each block, the threads that arrived are now ordered with each other."""

    def on_warp_sync(self, arrivals: Sequence[WarpArrival]) -> None:
        """`__syncwarp`, or any other warp-level operation, completes."""

    def on_fence(self, event: Event, scope: Scope) -> None:
        pass

    def on_unknown_order(self, event: Event) -> None:
        """These threads passed code that was not simulated exactly and that may synchronize their blocks."""

    def on_unknown_wait(self, event: Event) -> None:
        """These threads wait for a lock or a flag whose value is unknown, so they go on sooner than real ones may."""

    def on_uninitialized_use(self, event: Event, use: Literal["branch", "address", "value"], value: Value) -> None:
        """A branch, an address, an atomic or a `printf` depends on a value that nothing wrote."""

    def on_exit(self, layout: ThreadLayout, threads: Indexes) -> None:
        pass

    def on_print(self, event: Event, texts: Sequence[str | None], format_text: str | None) -> None:
        """Each thread's output of one `printf`. A text is None if it depends on an unknown value."""


class Broadcast(Observer):
    """Passes each event to the observers that override its method."""

    def __init__(self, observers: Sequence[Observer]) -> None:
        self.wanted: set[str] = set()
        for name in (name for name in vars(Observer) if name.startswith("on_")):
            default = getattr(Observer, name)
            methods = [getattr(each, name) for each in observers if getattr(type(each), name) is not default]
            if methods:
                self.wanted.add(name)
                setattr(self, name, methods[0] if len(methods) == 1 else _Multicast(methods))


class _Multicast(list[object]):
    def __call__(self, *arguments: object) -> None:
        for method in self:
            method(*arguments)  # type: ignore[operator]
