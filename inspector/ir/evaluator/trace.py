"""What the followed threads did."""

from enum import IntEnum
from typing import Literal

from msgspec import Struct, field

from inspector.ir.evaluator.values import WARP_SIZE, Lanes, in_lane, lanes_of
from inspector.ir.operations import Operation

AccessKind = Literal["load", "store", "atomic"]


class NotFollowedError(Exception):
    """Ends a run. Its text becomes the trace's `stopped`."""


class Doubt(IntEnum):
    """What is left open by the branches on unknowns that lead to an event."""

    NONE = 0
    WHETHER = 1  # the lanes of its mask do it all together, or none does
    WHICH = 2  # any of the lanes of its mask may


class Event(Struct, gc=False):
    operation: Operation
    warp: int  # within the block
    mask: int  # the lanes that take part
    doubt: Doubt
    callers: tuple[Operation, ...]  # the calls that it is inside, outermost first

    @property
    def threads(self) -> list[int]:
        return [WARP_SIZE * self.warp + lane for lane in lanes_of(self.mask)]


class Access(Event):
    """One request of a warp. A kernel's parameters and those of calls give none."""

    space: str | None  # None for a generic address that is unknown
    kind: AccessKind
    size: int  # bytes for each lane
    base: Lanes
    offset: int
    values: tuple[Lanes, ...] = ()  # a store's elements, which share `size` equally, or an atomic's operands
    cause: int = -1  # of its doubt, as an unknown value

    def address(self, lane: int) -> int:
        base = in_lane(self.base, lane)
        return base if base < 0 else base + self.offset & (0xFFFFFFFF if self.space == "shared" else (1 << 64) - 1)


class Branch(Event):
    """A guarded branch. Lanes of the mask that are in neither `taken` nor `unknown` fall through."""

    taken: int
    unknown: int = 0


class Barrier(Event):
    pass


class Call(Event):
    """Of a function that the module does not define. `printf` gives its format, and the values that this names."""

    name: str
    arguments: tuple[Lanes, ...]
    format: str | None = None


class Effect(Event):
    """Any other instruction that changes more than registers: a fence, a trap, a surface store, an unknown opcode."""

    sources: tuple[Lanes, ...]


class Trace(Struct):
    events: list[Event] = field(default_factory=list)  # warp by warp, from one barrier to the next
    reached: set[Operation] = field(default_factory=set)  # under doubt too, and whatever their own guard said
    steps: int = 0
    stopped: str | None = None  # why the run ended early, to follow "not followed: "
    cut_short: set[Operation] = field(default_factory=set)  # the first of each loop that used up `Budget.turns`

    @property
    def accesses(self) -> list[Access]:
        return [event for event in self.events if isinstance(event, Access)]

    @property
    def branches(self) -> list[Branch]:
        return [event for event in self.events if isinstance(event, Branch)]

    @property
    def unknown_opcodes(self) -> list[str]:
        """After one of these, the registers that it names and all of memory are unknown."""
        return sorted({operation.instruction.opcode for operation in self.reached if operation.role == "unknown"})

    @property
    def is_complete(self) -> bool:
        """Whether the events are exactly what the threads do."""
        is_open = self.stopped or self.cut_short or self.unknown_opcodes
        return not is_open and not any(e.doubt or (isinstance(e, Branch) and e.unknown) for e in self.events)
