"""The numbers that host code computes, in terms of the inputs that are known only at run time."""

from typing import Literal

from msgspec import Struct

from inspector.model.assumptions import Premise
from inspector.model.expression import Expr
from inspector.model.record import Record

# "device" is a property of the GPU, and "loop" a value that changes from one iteration to the next.
InputKind = Literal["input", "device", "loop"]


class Input(Struct, eq=False):
    """The key of a free variable in a host expression."""

    serial: int
    names: list[str]  # of the variables that held it, with the outermost function's first
    kind: InputKind = "input"
    default: Expr | None = None  # its value unless the program is told otherwise
    depth: int = 0  # of the outermost call in which a variable held it

    def add_name(self, name: str, depth: int) -> None:
        if name not in self.names:
            self.depth = self.depth if self.names else depth
            self.names.insert(0 if depth < self.depth else len(self.names), name)
        self.depth = min(depth, self.depth)

    def __str__(self) -> str:
        return self.names[0] if self.names else ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Input) and other.serial == self.serial

    def __hash__(self) -> int:
        return self.serial


class Quantity(Record):
    """A number, and the assumed values that were substituted into it."""

    expression: Expr
    premises: tuple[Premise, ...] = ()

    @property
    def value(self) -> int | None:
        """Read as unsigned. None unless it is constant."""
        return self.expression.value
