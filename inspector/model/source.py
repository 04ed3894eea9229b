"""The user's code, and what became of each part of it."""

from math import prod
from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.expression import Expr
from inspector.model.launch_errors import LaunchError
from inspector.model.quantity import Quantity
from inspector.model.record import Record

Space = Literal["host", "device", "host_device", "kernel"]
Side = Literal["host", "device", "both", "neither"]
Role = Literal["code", "declaration", "blank", "skipped", "unread"]  # the last is unused code of a large library
Memory = Literal["device", "constant", "shared", "managed"]
# A kernel can use all but "pageable" and "shadow", which is the host's stand-in for a `__device__` variable.
MemoryKind = Literal["pageable", "pinned", "mapped", "managed", "device", "shadow"]
Verdict = Literal["ok", "fails", "unknown"]
Severity = Literal["error", "warning", "remark"]


class Location(Record, order=True):
    file: str  # relative to the main source's folder; a toolkit header starts with $CUDA
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class LineRange(Record):
    """What `--lines` names."""

    lines: range
    file: str | None = None  # as the user wrote it; None for the main source


class SourceLine(Record):
    text: str
    side: Side = "neither"
    role: Role = "blank"
    host_text: str = ""  # what the host compiler was given for this line
    device_text: tuple[tuple[Arch, str], ...] = ()  # and each device pass that kept it


class SourceFile(Record):
    name: str
    lines: tuple[SourceLine, ...]

    @property
    def is_read(self) -> bool:
        return not self.lines or any(line.role != "unread" for line in self.lines)


class Parameter(Record):
    name: str | None
    type: str
    is_pack: bool = False


class Inlining(Record):
    into: str
    at: Location | None  # None where the call stands in a library's header


class DeviceFate(Record):
    """What one architecture's code holds of a function."""

    arch: Arch
    kind: Literal[
        "entry",
        "function",
        "inlined",
        "folded",
        "uncalled",
        "called_by_dead_code",
        "not_kept",
        "uninstantiated",
        "not_in_pass",
    ]
    symbols: tuple[str, ...] = ()
    inlined: tuple[Inlining, ...] = ()


class HostFate(Record):
    """What the host object holds of a function."""

    kind: Literal["compiled", "stub", "placeholder", "uncalled", "uninstantiated", "no_symbol", "not_in_pass"]
    symbols: tuple[str, ...] = ()


class FixedLocal(Record):
    """An integer of a kernel's that never changes."""

    name: str
    value: Expr  # in 64 bits. Each symbol's key is a name, or `<0>` for the first template parameter
    is_signed: bool | None  # None for `auto`
    bits: int  # at least


class SourceLoop(Record):
    """A `for`, `while` or `do`."""

    at: Location
    last_line: int
    test_lines: tuple[int, int]  # the first and the last of its parentheses
    step: int | None  # how far a `for` moves its counter, where that is a constant
    header: str = ""  # what the parentheses of a `for` hold, with the file's constants written out

    def holds(self, at: Location) -> bool:
        return at.file == self.at.file and self.at.line <= at.line <= self.last_line

    def tests_on(self, at: Location) -> bool:
        return at.file == self.at.file and self.test_lines[0] <= at.line <= self.test_lines[1]


class Function(Record):
    name: str | None  # unqualified; None for a lambda
    scope: tuple[str, ...]
    at: Location  # where the name stands
    first_line: int
    last_line: int
    space: Space
    parameters: tuple[Parameter, ...]
    is_template: bool = False
    host: HostFate | None = None  # None where the compile stopped before that was decided
    device: tuple[DeviceFate, ...] = ()
    fixed_locals: tuple[FixedLocal, ...] = ()

    def holds(self, at: Location) -> bool:
        return at.file == self.at.file and self.first_line <= at.line <= self.last_line

    @property
    def title(self) -> str:
        return "::".join((*self.scope, self.name)) if self.name else f"lambda on line {self.at.line}"


class Variable(Record):
    name: str
    at: Location
    memory: Memory
    is_extern: bool = False
    symbols: tuple[str, ...] | None = None  # one for each instantiation; None where there is no PTX
    sizes: tuple[int, ...] = ()
    is_registered: bool = False
    is_made_static: bool = False  # nvcc treats its `extern` declaration as a definition, private to this file


class Geometry(Record):
    """A launch's configuration. A size that is not a constant is None."""

    grid: tuple[int | None, ...]
    block: tuple[int | None, ...]
    shared_bytes: int | None

    @property
    def blocks(self) -> int | None:
        return _product(self.grid)

    @property
    def threads(self) -> int | None:
        """In one block."""
        return _product(self.block)


def _product(sizes: tuple[int | None, ...]) -> int | None:
    return None if None in sizes else prod(size or 0 for size in sizes)


class Allocation(Record):
    """The memory that a pointer points into. Equal records are the same memory."""

    at: Location | None
    bytes: int | None
    size_text: str  # as written
    number: int = 0  # tells apart the allocations that one line makes
    memory: MemoryKind = "device"
    maker: str = "cudaMalloc"  # the allocating function, or "variable"
    name: str = ""  # of the variable, or of the pointer that first held it


class PassedValue(Record):
    """What the host passes for a kernel's parameter, or for one member of it. A field is None if it is not known."""

    number: Quantity | None = None  # for a pointer that may be null, whether it is not
    allocation: Allocation | None = None
    allocation_size: Quantity | None = None
    offset: Quantity | None = None
    members: tuple["PassedValue", ...] = ()  # one for each of the parameter's members
    is_unwritten: bool = False  # nothing can have written to its allocation before the launch

    @property
    def is_null(self) -> bool:
        return self.number is not None and self.number.value == 0


class Invocation(Record):
    """One way in which a launch runs: from one chain of calls, in one iteration or in all the remaining ones."""

    symbols: tuple[str, ...]
    grid: tuple[Quantity, ...]
    block: tuple[Quantity, ...]
    shared: Quantity
    arguments: tuple[PassedValue, ...] = ()
    guard: tuple[Quantity, ...] = ()  # the conditions under which it is reached
    calls: tuple[Location, ...] = ()  # that lead to it, the outermost first
    is_refused: bool = False

    @property
    def geometry(self) -> Geometry:
        grid, block = (tuple(size.value for size in sizes) for sizes in (self.grid, self.block))
        return Geometry(grid, block, self.shared.value)

    @property
    def is_reached(self) -> bool:
        """False if the values that were substituted into it rule it out."""
        return all(condition.value != 0 for condition in self.guard)


class KernelVerdict(Record):
    """A launch's verdict for one kernel on one architecture, or for all of them where both are None."""

    verdict: Verdict
    reason: str = ""  # why the verdict is unknown
    error: LaunchError | None = None  # why it fails. With an unknown verdict, why it would if it were reached
    arch: Arch | None = None
    symbol: str | None = None
    blocks_per_sm: int | None = None
    geometry: Geometry | None = None
    called_from: Location | None = None  # the call whose arguments make it fail


class QualifierMismatch(Record):
    """A parameter whose own qualifiers differ between a template's declaration and its definition."""

    declared: str
    declared_at: Location
    defined: str
    defined_at: Location


class NullLaunch(LaunchError):
    """An instantiation of a kernel template whose host function reaches no stub, and launches a null function."""

    function: str  # the host's symbol that does so
    kernel: str  # unqualified
    title: str  # with its scope and template arguments
    is_built: bool  # the device has code for it all the same
    entries: tuple[str, ...]  # that code, or else the template's other instantiations
    code: str  # of the wrapper, as the host compiler got it
    mismatch: QualifierMismatch | None = None
    is_through_api: bool = False  # `cudaLaunchKernel` bypasses the wrapper


class Launch(Record):
    at: Location
    kind: Literal["host", "device", "indirect", "api"]
    kernel: str | None  # unqualified; None where the code does not name one
    callee: str  # the kernel's expression after preprocessing, or for "api" the runtime function
    configuration: tuple[str, ...]
    arguments: tuple[str, ...]
    typed: str  # the source lines that hold it
    rewritten: str | None = None  # the statement that the host compiler got
    symbols: tuple[str, ...] = ()  # the entries that it can mean: overloads and instantiations
    null_launches: tuple[NullLaunch, ...] = ()  # the instantiations that it can mean, but that reach no entry
    is_resolved: bool = False  # it launches each of both, and not just one of them
    has_code: bool = True  # False in a template that is never instantiated, or a branch that the compiler discards
    verdict: Verdict = "unknown"  # what all of `rulings` agree on
    reason: str = ""
    geometry: Geometry | None = None
    rulings: tuple[KernelVerdict, ...] = ()
    condition: str | None = None  # what must hold for an `unknown` verdict to be `ok`
    invocations: tuple[Invocation, ...] = ()
    compiled_at: tuple[tuple[Location, int], ...] = ()  # the line and column of its call in the host compiler's input

    @property
    def blocks_per_sm(self) -> int | None:
        """At its own block size and dynamic shared memory, where all of `rulings` agree."""
        figures = {ruling.blocks_per_sm for ruling in self.rulings}
        return figures.pop() if len(figures) == 1 else None

    @property
    def assumed(self) -> tuple[str, ...]:
        """The sentences that its sizes rest on."""
        sizes = (size for each in self.invocations for size in (*each.block, *each.grid, each.shared))
        return tuple(dict.fromkeys(premise.sentence for size in sizes for premise in size.premises))

    @property
    def related_symbols(self) -> tuple[str, ...]:
        """The kernels that it is shown with: those that it reaches, and those that it misses."""
        return tuple(dict.fromkeys([*self.symbols, *(entry for null in self.null_launches for entry in null.entries)]))


class Diagnostic(Record):
    severity: Severity
    tool: str
    message: str
    at: Location | None = None
    detail: str = ""  # as printed, with the excerpt and the notes that follow
    hint: str | None = None

    @property
    def is_performance_warning(self) -> bool:
        return "Potential Performance Loss" in self.message
