"""What symbolic execution records: the calls of CUDA, in the order in which they were reached."""

from msgspec import field

from inspector.analysis.host.execution.calls import CallSite
from inspector.analysis.host.execution.values import Pointer, Value
from inspector.formats.gimple import Position
from inspector.formats.scalars import Scalar
from inspector.ir.expr import Expr
from inspector.model.quantity import Quantity
from inspector.model.record import Record
from inspector.model.source import Invocation, Location
from inspector.reference.runtime import RuntimeFunction


class Event(Record, kw_only=True):
    stack: tuple[CallSite, ...]  # from the root's call inwards, ending with the event's own
    guard: tuple[Expr, ...]  # the conditions under which it is reached

    @property
    def user_calls(self) -> list[CallSite]:
        return [site for site in self.stack if site.call.at]

    def always_precedes(self, later: "Event") -> bool:
        """Whether this event has happened on every path that reaches a later one of the same trace."""
        return set(self.guard) <= set(later.guard)

    @property
    def position(self) -> Position | None:
        """Of the innermost call in the user's code."""
        return next((site.call.at for site in reversed(self.stack) if site.call.at), None)


class RuntimeCall(Event):
    """A call of the runtime, of the driver or of one of NVIDIA's libraries, other than a kernel launch."""

    name: str
    function: RuntimeFunction
    arguments: dict[str, Value]  # by role. The `pointer` of an allocation is its result

    def pointer(self, *roles: str) -> Pointer | None:
        """The first of these arguments that the call has, if it is one known pointer."""
        value = next((self.arguments[role] for role in roles if role in self.arguments), None)
        return value if isinstance(value, Pointer) else None

    def number(self, role: str) -> Expr | None:
        value = self.arguments.get(role)
        return value if isinstance(value, Expr) else None


class KernelAttributes(Record):
    """What `cudaFuncSetAttribute` has set by the time of a launch."""

    shared_limit: Expr  # -1 if it was not set
    allows_large_clusters: Expr
    shared_mode: Expr
    has_cluster_size: Expr


class Narrowing(Record):
    """An argument that is converted to a smaller type just before the launch."""

    value: Expr  # before the conversion
    source: Scalar


class KernelCall(Event):
    invocation: Invocation  # without its symbols, its guard and the user's assumptions
    stream: Value
    function: str | None = None  # the kernel's host function, or None if the pointer is not known
    api: str | None = None  # the runtime's function, unless it is written with `<<<>>>`
    attributes: KernelAttributes | None = None  # None until the kernel is named
    cluster: tuple[Quantity, ...] = ()
    is_cooperative: bool = False
    has_other_attributes: bool = False  # that may change the limits, or could not be read
    narrowings: dict[int, Narrowing] = field(default_factory=dict)  # by the argument's index


class UnknownCall(Event):
    """A call whose body was not executed, and that may use the GPU."""

    name: str  # empty for a call through an unknown pointer
    is_defined: bool  # in this file: it is recursive, or was called too often


class MemoryAccess(Event):
    """The host reads or writes memory that CUDA allocated."""

    pointer: Pointer
    at: Location
    is_write: bool
    function: str | None = None  # such as `memcpy`; None for a plain load or store


class Trace(Record):
    """One execution of a function, with unknown arguments."""

    root: str
    events: list[Event]
    entered: set[str]
    skipped: set[str]  # the functions that may run in ways that the events do not cover
