"""What differs between two builds, and the `Comparison` that gathers it."""

from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.capture import Note
from inspector.model.record import Record
from inspector.model.source import Location

Level = Literal["ptx", "sass"]
Verdict = Literal["identical", "same", "changed", "added", "removed"]
RowKind = Literal["equal", "spelling", "changed"]
Span = tuple[int, int]  # a start and an end


class Line(Record):
    text: str
    marks: tuple[Span, ...] = ()  # the characters that really changed
    at: Location | None = None

    @property
    def marked_parts(self) -> tuple[Span, ...]:
        """Empty where the whole line changed, since then nothing stands out."""
        return () if self.marks == ((0, len(self.text)),) else self.marks


class Row(Record):
    """One row of an aligned listing."""

    kind: RowKind
    old: Line | None
    new: Line | None


class OpcodeCount(Record):
    """How often each side has one operation, however it is spelled."""

    opcode: str
    old: int
    new: int


class CodeChange(Record):
    """One function's PTX, or its SASS, on both sides."""

    level: Level
    rows: tuple[Row, ...]
    counts: tuple[OpcodeCount, ...] = ()  # only those that differ
    old_loops: tuple[int, ...] = ()  # the instructions in each innermost loop
    new_loops: tuple[int, ...] = ()

    def count(self, kind: RowKind) -> int:
        return sum(row.kind == kind for row in self.rows)


class Figures(Record):
    """What one side of a function takes. A figure that its input does not hold is None."""

    registers: int | None = None
    shared_bytes: int | None = None
    stack_bytes: int | None = None
    spill_bytes: int | None = None  # stores and loads
    ptx_instructions: int | None = None
    sass_instructions: int | None = None
    code_bytes: int | None = None


class Cause(Record):
    """Why a function is `changed`, where its instructions do not tell."""

    kind: Literal[
        "parameters",
        "directives",
        "callee",
        "left_out",
        "pointers",
        "variable",
        "layout",
        "module",
        "unread",
        "constants",
        "machine_code",
        "no_code",
    ]
    subject: str = ""


class TrialLaunch(Record):
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    arguments: tuple[tuple[str, int], ...]  # the integers, by name
    overlapping: tuple[str, ...] = ()  # the pointers that were given one buffer


class Effect(Record):
    """Something that a thread does and that others can see."""

    action: str  # "stores", "waits at a barrier", and the like
    place: str = ""  # in the user's names: "out[3]"
    value: int | None = None  # where it is a known integer
    at: Location | None = None


class Difference(Record):
    """The first effect of one thread that is not the same on both sides. A side that has none there is None."""

    launch: TrialLaunch
    block: tuple[int, int, int]
    thread: tuple[int, int, int]
    old: Effect | None
    new: Effect | None


class Trial(Record):
    """What came of following threads through both sides of a changed kernel. It proves nothing."""

    outcome: Literal["agrees", "differs"] | None
    coverage: float  # the share of instructions that were reached, on the side where it is lower
    launches: int
    difference: Difference | None = None  # where it differs
    reason: str | None = None  # why there is no outcome

    @property
    def at(self) -> Location | None:
        effects = (self.difference.new, self.difference.old) if self.difference else ()
        return next((effect.at for effect in effects if effect and effect.at), None)


class KernelChange(Record):
    """The verdict on one kernel or device function."""

    name: str  # unqualified
    title: str
    kind: Literal["kernel", "function"]
    verdict: Verdict
    old_symbol: str | None
    new_symbol: str | None
    old: Figures | None = None
    new: Figures | None = None
    code: CodeChange | None = None
    machine: CodeChange | None = None  # the SASS, where the PTX is identical and the SASS is not
    causes: tuple[Cause, ...] = ()
    old_title: str | None = None  # where it was renamed
    trial: Trial | None = None  # only of a kernel that is changed

    @property
    def differs(self) -> bool:
        return self.verdict not in ("identical", "same")

    @property
    def gained(self) -> list[str]:
        return [count.opcode for count in self.code.counts if not count.old] if self.code else []

    @property
    def lost(self) -> list[str]:
        return [count.opcode for count in self.code.counts if not count.new] if self.code else []


class Build(Record):
    """One side of a step."""

    label: str  # what sets it apart from the other side
    name: str
    arch: Arch
    source: dict[Location, str]  # the user's lines that the listings refer to


class Transition(Record):
    """One step: an old build against a new one."""

    old: Build
    new: Build
    level: Level
    kernels: tuple[KernelChange, ...]
    raw: str | None = None  # the plain text diff, where that was asked for

    @property
    def title(self) -> str:
        return f"{self.old.label} → {self.new.label}"

    @property
    def changed(self) -> bool:
        return any(kernel.differs for kernel in self.kernels)


class Comparison(Record):
    """The verdicts on two builds, or on each step through several. Every output is made from this."""

    name: str
    steps: tuple[Transition, ...]
    notes: tuple[Note, ...] = ()

    @property
    def kernels(self) -> list[KernelChange]:
        """Those of every step, in order."""
        return [kernel for step in self.steps for kernel in step.kernels]

    @property
    def changed(self) -> bool:
        return any(step.changed for step in self.steps)

    def __repr__(self) -> str:
        return f"<Comparison of {self.name}>"
