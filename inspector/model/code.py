"""Device code: PTX and SASS."""

from collections.abc import Collection, Iterable
from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.model.source import Location


class Frame(Record):
    """One link of an inline chain."""

    at: Location
    function: str | None = None  # the symbol of the inlined function that holds `at`


def is_user_line(at: Location, files: Collection[str] | None) -> bool:
    """Whether a line is in the user's `files`. With none, as for a built file, any line outside the toolkit is."""
    return at.line > 0 and (at.file in files if files else not at.file.startswith("$"))


def user_lines(frames: Iterable[Frame], files: Collection[str] | None) -> tuple[Location, ...]:
    """The user's lines in an inline chain, innermost first."""
    return tuple(frame.at for frame in frames if is_user_line(frame.at, files))


def user_line(frames: Iterable[Frame], files: Collection[str] | None) -> Location | None:
    """The source line that an instruction is shown on: the innermost one that the user wrote."""
    return next((frame.at for frame in frames if is_user_line(frame.at, files)), None)


class Instruction(Record):
    opcode: str  # with its modifiers
    operands: tuple[str, ...] = ()
    guard: str | None = None  # "%p1" or "!%p1"
    origin: tuple[Frame, ...] = ()  # innermost first
    position: int = 0  # PTX: the line in its file; SASS: the address

    def __str__(self) -> str:
        guard = f"@{self.guard} " if self.guard else ""
        return f"{guard}{self.opcode} {', '.join(self.operands)}".rstrip() + ";"


class Label(Record):
    name: str

    def __str__(self) -> str:
        return f"{self.name}:"


class Directive(Record):
    """A statement that is no instruction: `.reg`, `.pragma`, a call prototype, or a scope's `{` or `}`."""

    text: str

    def __str__(self) -> str:
        return self.text


class PtxVariable(Record):
    name: str
    space: str  # "global", "const", "shared", "local", "param" or "reg"
    size: int | None  # None for an array with no bound, or an opaque type
    align: int
    declaration: str  # without the initialiser
    initializer: str | None = None
    string: str | None = None  # the initialiser as text, where it is a C string

    def __str__(self) -> str:
        return f"{self.declaration} = {self.initializer};" if self.initializer else f"{self.declaration};"


Statement = Instruction | Label | Directive | PtxVariable


class Routine(Record, dict=True):
    """A named run of statements."""

    symbol: str
    body: tuple[Statement, ...]

    @property
    def instructions(self) -> list[Instruction]:
        return [statement for statement in self.body if isinstance(statement, Instruction)]


class PtxFunction(Routine):
    kind: Literal["entry", "func"]
    linkage: str = ""  # ".visible", ".weak", ".extern" or none
    parameters: tuple[PtxVariable, ...] = ()
    returns: tuple[PtxVariable, ...] = ()
    directives: tuple[str, ...] = ()  # ".maxntid 256, 1, 1" and the like


class PtxModule(Record):
    version: str
    arch: Arch
    directives: tuple[str, ...]
    variables: tuple[PtxVariable, ...]
    functions: tuple[PtxFunction, ...]
    prototypes: tuple[PtxFunction, ...]  # declared here and defined elsewhere

    @property
    def is_debug(self) -> bool:
        """Whether it was compiled with -G."""
        return any(directive.startswith(".target") and "debug" in directive for directive in self.directives)

    @property
    def entries(self) -> list[PtxFunction]:
        return [function for function in self.functions if function.kind == "entry"]


class Control(Record):
    """How ptxas scheduled a SASS instruction. A scoreboard counts unfinished instructions of variable latency."""

    stall: int  # cycles before the warp may issue its next instruction
    waits: tuple[int, ...]  # the scoreboards that must be zero before it issues
    writes: int | None  # the scoreboard that it holds until its results are written
    reads: int | None  # and the one that it holds until its sources have been read


class SassFunction(Routine):
    """One code section: a kernel with the callees placed in it, or a relocatable function."""

    padding: int = 0  # instructions after the last reachable one, left out of `body`
    # A listing lacks these, so they come from its cubin.
    param_base: int | None = None  # where a kernel's parameters start in constant bank 0
    jump_tables: tuple[tuple[int, tuple[int, ...]], ...] = ()  # each indirect branch's address, and its targets
    spill_addresses: frozenset[int] = frozenset()  # of spill loads and stores, if the toolkit marks them
    controls: tuple[Control, ...] = ()  # one for every 16 bytes. Before sm_70 there are none

    def control_of(self, instruction: Instruction) -> Control | None:
        index = instruction.position // 16
        return self.controls[index] if index < len(self.controls) else None
