"""Host code in the shared IR: its expressions, flow graph and loops, with statements of its own.

GIMPLE names a field where PTX has a byte offset, and gcc prints no layouts. So host code accesses a `Place` and not an
address.
"""

from functools import cached_property

from msgspec import Struct

from inspector.formats.gimple import Field, Position
from inspector.formats.graph import reachable
from inspector.ir.dominators import DominatorTree
from inspector.ir.expr import Expr
from inspector.ir.flow import Block, FlowGraph
from inspector.ir.loops import Loop, find_loops
from inspector.ir.operations import Register
from inspector.ir.types import Type

EXACT = "exact"  # the attribute of a division that has no remainder, as in the difference of two pointers


class HostRegister(Register, eq=False, kw_only=True):
    """An SSA value."""

    type: Type
    type_name: str = ""
    is_pointer: bool = False
    is_typed: bool = True  # false for an alias that the dump does not explain, which is held in 64 bits
    variable: str = ""  # the source's variable that it is a version of


class Variable(Struct, eq=False):
    """A variable that lives in memory, or a function."""

    name: str  # the symbol, unless it is local; empty for a temporary
    is_local: bool
    size: int | None = None
    is_pointer: bool = False


class Index(Struct, frozen=True):
    value: Expr
    stride: int | None  # in bytes


class Place(Struct, frozen=True):
    """An lvalue. An `Op.ADDRESS` leaf with a place as its attribute is that place's address."""

    base: Variable | Expr  # an expression is a pointer that is dereferenced
    steps: tuple[Field | Index, ...] = ()
    is_partial: bool = False  # it is a base class, or raw bytes, of an object that may have other members

    @property
    def is_element(self) -> bool:
        """Whether it is one array element or pointee, rather than a whole variable or member."""
        return isinstance(self.steps[-1], Index) if self.steps else isinstance(self.base, Expr)


# A literal has no type in the dump, so an integer is held in 64 bits and a real as a `float` until it is used.
Operand = Expr | float | Place


class Assign(Struct):
    register: HostRegister
    value: Operand | None  # a place is loaded. None is a value that is not modelled
    at: Position | None


class Store(Struct):
    place: Place
    value: Operand | None
    at: Position | None


class Clear(Struct):
    """Sets every member or element to zero."""

    place: Place


class Call(Struct, eq=False):
    result: HostRegister | Place | None
    callee: Expr
    arguments: tuple[Operand | None, ...]
    at: Position | None
    order: int  # sorts the calls of one function as they run


Statement = Assign | Store | Clear | Call


class Phi(Struct):
    register: HostRegister
    sources: dict[Block, Operand | None]


class Body(Struct):
    """What a block does. It leaves by the first exit whose condition holds, and a condition of None is unknown."""

    phis: list[Phi]
    statements: list[Statement]
    exits: list[tuple[Expr | None, Block]]


class HostFunction:
    def __init__(
        self,
        symbol: str,
        flow: FlowGraph,
        bodies: dict[Block, Body],
        parameters: list[HostRegister | Variable],
        result: Variable,
        result_slot: HostRegister | None,
    ) -> None:
        self.symbol = symbol
        self.flow = flow
        self.bodies = bodies
        self.parameters = parameters
        self.result = result
        self.result_slot = result_slot  # the hidden pointer through which a class with a destructor is returned

    @cached_property
    def dominators(self) -> DominatorTree:
        return DominatorTree(self.flow)

    @cached_property
    def loops(self) -> dict[Block, Loop]:
        """By header."""
        if not any(block.back_edges for block in self.flow.blocks):
            return {}
        return {loop.header: loop for loop in find_loops(self.flow, self.dominators)}

    @cached_property
    def is_reducible(self) -> bool:
        """False if a `goto` enters the middle of a loop."""
        return all(self.dominators.is_single_entry(block) for block in self.flow.blocks if block.back_edges)

    @cached_property
    def returning(self) -> set[Block]:
        """The blocks from which a path leads to a return, and not only to `exit` or `throw`."""
        return set(reachable([self.flow.exit], lambda block: block.predecessors))

    @cached_property
    def definitions(self) -> dict[Register, Assign]:
        statements = (statement for body in self.bodies.values() for statement in body.statements)
        return {statement.register: statement for statement in statements if isinstance(statement, Assign)}
