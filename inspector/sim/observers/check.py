"""What all checks share. `analysis/checks` turns their observations into findings."""

from collections.abc import Hashable

from msgspec import Struct

from inspector.ir.operations import Operation
from inspector.sim.events import Access, AccessKind, Event, Observer
from inspector.sim.memory import Region
from inspector.sim.threads import ThreadId


class Witness(Struct, frozen=True):
    """One thread at one operation."""

    operation: Operation
    callers: tuple[Operation, ...]
    thread: ThreadId


class AccessWitness(Witness, frozen=True):
    kind: AccessKind
    region: Region
    offset: int
    size: int


def witness(event: Event, lane: int) -> Witness:
    """`lane` is a position in the event's threads."""
    return Witness(event.operation, event.callers, event.layout.identify(event.threads[lane]))


def access_witness(access: Access, lane: int) -> AccessWitness:
    assert access.region
    thread, offset = access.layout.identify(access.threads[lane]), int(access.offsets[lane])
    return AccessWitness(access.operation, access.callers, thread, access.kind, access.region, offset, access.size)


class Observation(Struct):
    @property
    def witnesses(self) -> list[Witness]:
        fields = (getattr(self, name) for name in self.__struct_fields__)
        return [field for field in fields if isinstance(field, Witness)]


class Check(Observer):
    """Keeps one observation for each place in the code. It ignores doubtful events."""

    def __init__(self) -> None:
        self.found: dict[Hashable, Observation] = {}
