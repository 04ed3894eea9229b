"""What a host function asks of the GPU, in order."""

from typing import Literal

from inspector.model.record import Record
from inspector.model.source import Location

EventKind = Literal["allocate", "free", "copy", "set", "launch", "sync", "other"]
Direction = Literal["host_to_device", "device_to_host", "device_to_device", "host_to_host"]

DEFAULT_STREAM = "default stream"
LEGACY_STREAM = "legacy stream"  # if it is not the default
PER_THREAD_STREAM = "per-thread stream"


class Enclosure(Record):
    """A loop or a branch around an event, or the call of the helper that makes it."""

    kind: Literal["loop", "branch", "call"]
    at: Location
    heading: str  # as in `for (int i = 0; i < n; i++)`
    position: int  # tells apart those of one line


class Event(Record):
    at: Location
    kind: EventKind
    call: str  # the function, or the kernel with its chevrons
    waits: bool | None  # whether the host waits for the GPU in it
    reason: str
    within: tuple[Enclosure, ...]  # the outermost first
    subject: str = ""  # what it allocates, frees, sets, launches or copies to
    source: str = ""  # what it copies from
    stream: str | None = None  # None where it gives no stream any work
    bytes: int | None = None
    size_text: str = ""
    direction: Direction | None = None
    memory: str | None = None  # what it allocates
    fails: bool = False  # a launch that the runtime rejects


class Timeline(Record):
    function: str
    at: Location
    events: tuple[Event, ...]
    is_cut: bool = False  # there are more events than are kept
    unwaited: tuple[Event, ...] = ()  # the last launch that nothing is sure to wait for, then the calls that may
