"""A decoded instruction: the registers that it reads and writes, and where it may jump."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal as OneOf

from msgspec import Struct

from inspector.model.code import Frame, Instruction, PtxVariable, user_line, user_lines
from inspector.model.record import Record
from inspector.model.source import Location

Role = OneOf[
    "pure",  # its result depends only on its operands, so it may be moved freely
    "load",  # it may be reordered with other loads, but not with an effect or a branch
    "effect",
    "branch",
    "unknown",
]


class UnreadableError(Exception):
    """The function uses something whose dataflow is not modelled."""


class Opcode(Record):
    base: str
    modifiers: tuple[str, ...]  # without PTX's types
    role: Role
    label: str  # equal for every spelling of one operation
    types: tuple[str, ...] = ()
    type: str = "?"  # the last of the types
    bits: int = 0  # the width of that type, if it is a scalar
    lanes: int = 1  # 4 for `.v4`
    space: str | None = None  # the first state space that it names, without its `::` part
    has_result: bool = False  # the first operand is written
    source_types: tuple[str, ...] = ()  # "?" where it is not known


class Register(Struct, eq=False):
    """A register, the carry flag, or a parameter whose address is never taken."""

    name: str
    width: int  # 0 for a parameter
    start: object = "undefined"  # what it holds before any write


class Literal(Struct):
    text: str


class Symbol(Struct):
    """The address of a variable or a function, or the name of a call's prototype."""

    name: str
    declaration: PtxVariable | str | None = None  # if the function itself declares it


class Parameter(Record):
    """The address of one of the function's own parameters."""

    index: int
    is_result: bool = False


class Special(Struct):
    name: str
    is_fixed: bool  # false for a register such as %clock, whose value may change between two reads


class Place(Struct):
    """A branch target, or a table of them."""

    positions: tuple[int, ...]


class Address(Struct):
    base: "Operand"
    offset: int
    in_brackets: bool = True


class Compound(Struct):
    shape: str  # "{", "(", "[", "|", "!", "-", or a selector such as ".b0"
    parts: tuple["Operand", ...]


Operand = Register | Literal | Symbol | Parameter | Special | Place | Address | Compound
SINK = Literal("_")


class Operation(Struct, eq=False):
    position: int  # in the function's body
    instruction: Instruction
    opcode: Opcode
    role: Role
    guard: Operand | None
    sources: tuple[Operand, ...]  # the instruction's last operands, or for a branch its first
    results: tuple[Register | None, ...] = ()  # None for a discarded result
    implicit: tuple[Register, ...] = ()  # the registers that it reads without naming them
    clobbers: tuple[Register, ...] = ()  # the registers that it writes without naming them
    targets: tuple[int, ...] = ()  # a return is a branch to the position after the last
    falls_through: bool = True
    detail: object = None  # anything else that distinguishes it, such as the shape of its results
    pragmas: tuple[str, ...] = ()  # those that directly precede it
    slot: Register | None = None  # the parameter that it loads or stores

    @property
    def uses(self) -> list[Register]:
        """The registers that its guard and its sources name."""
        found = list(iter_registers(self.guard)) if self.guard else []
        for source in self.sources:
            if type(source) is Register:
                found.append(source)
            elif type(source) is not Literal:
                found += iter_registers(source)
        return found

    @property
    def is_jump(self) -> bool:
        """Whether it is an unconditional branch to one target."""
        return self.role == "branch" and not (self.falls_through or self.sources) and len(self.targets) == 1


class Code(Struct):
    """A function's operations, in the order of the text."""

    operations: list[Operation]
    entries: tuple[int, ...] = ()  # the positions of the subroutines that SASS places after a kernel
    returned: tuple[Register, ...] = ()
    unread: str | None = None  # the first construct that could not be decoded. Its operation is `unknown`


def iter_leaves(operand: Operand) -> Iterator[Operand]:
    """The registers, literals and names within an operand."""
    if isinstance(operand, Address):
        yield from iter_leaves(operand.base)
    elif isinstance(operand, Compound):
        for part in operand.parts:
            yield from iter_leaves(part)
    else:
        yield operand


def iter_registers(operand: Operand) -> Iterator[Register]:
    return (leaf for leaf in iter_leaves(operand) if isinstance(leaf, Register))


def source_line(operation: Operation, callers: Sequence[Operation], files: Collection[str]) -> Location | None:
    """The user's line for an operation, looking through inlining and through the calls that lead to it."""
    return user_line(_iter_frames(operation, callers), files)


def source_lines(operation: Operation, callers: Sequence[Operation], files: Collection[str]) -> tuple[Location, ...]:
    """That line, and then the user's lines of the calls that lead to it."""
    return user_lines(_iter_frames(operation, callers), files)


def _iter_frames(operation: Operation, callers: Sequence[Operation]) -> Iterator[Frame]:
    return (frame for each in (operation, *reversed(callers)) for frame in each.instruction.origin)
