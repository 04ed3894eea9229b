"""The one expression type. It describes both what an instruction computes and a symbolic value.

A value is a string of 1, 8, 16, 32 or 64 bits. Every operator is total and has no side effect; `arithmetic` defines
what each one computes.
"""

from collections.abc import Hashable, Iterator
from enum import StrEnum, auto

from msgspec import Struct

from inspector.ir.operations import Register
from inspector.ir.types import Type, integer_type


class Op(StrEnum):
    # Leaves. The comment describes `Expr.attribute`.
    CONST = auto()  # the bits, as a non-negative int
    REGISTER = auto()  # a `Register`
    SPECIAL = auto()  # the name of a special register, as PTX spells it but without the %: "tid.x"
    ADDRESS = auto()  # a `Variable`; the value is its address within its own state space
    RESULT = auto()  # an index into the results of the operation's effect

    READ = auto()  # (address): a load from memory that no thread writes. The attribute is "param" or a constant bank
    TO_GENERIC = auto()  # (address): the attribute is its state space, or None for a variable's own
    FROM_GENERIC = auto()  # (address): the attribute is the state space that it goes to
    IS_IN_SPACE = auto()  # (generic address): the attribute is a state space
    OPAQUE = auto()  # a pure function that is not modelled. Equal attributes and operands give equal values

    # Integers. Arithmetic wraps, and the result is as wide as the first operand.
    ADD = auto()
    SUB = auto()
    MUL = auto()
    MULHI = auto()  # the upper half of the full product
    DIV = auto()
    REM = auto()
    MIN = auto()
    MAX = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()  # the distance is unsigned and may have any width; too large a distance shifts everything out
    SHR = auto()  # arithmetic if the type is signed
    POPC = auto()
    CLZ = auto()
    BREV = auto()

    # Comparisons of integers or floats, by the type. With a NaN, only NE is true.
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()

    SELECT = auto()  # (condition, if true, if false)
    RESIZE = auto()  # truncates, or extends by the signedness of the type
    CONCAT = auto()  # (low half, high half)

    # Floating point. The attribute is a `Rounding`, where the operator rounds.
    FADD = auto()
    FSUB = auto()
    FMUL = auto()
    FMA = auto()
    FDIV = auto()
    FSQRT = auto()
    FMIN = auto()
    FMAX = auto()
    FNEG = auto()
    FABS = auto()
    CONVERT = auto()  # to or from floating point. The attribute is a `Conversion`


class Rounding(StrEnum):
    NEAREST = "rn"
    ZERO = "rz"
    DOWN = "rm"
    UP = "rp"
    AWAY = "rna"  # to nearest, with ties away from zero
    FUSABLE = "fusable"  # to nearest, but ptxas may fuse this multiply or add into an FMA


class Conversion(Struct, frozen=True):
    target: Type
    rounding: Rounding = Rounding.NEAREST


class Variable(Struct, frozen=True):
    """Anything that has an address: a variable, a parameter or a function."""

    name: str
    space: str | None = None  # None for a name of the module, which only the module can resolve
    size: int | None = None
    index: int | None = None  # the position of one of the function's own parameters or results
    is_result: bool = False


class Expr(Struct, frozen=True, cache_hash=True):
    op: Op
    bits: int  # the width of the result
    operands: tuple["Expr", ...] = ()
    type: Type | None = None  # of the operands, for an operator that depends on it
    attribute: Hashable = None

    @property
    def value(self) -> int | None:
        """The bits of a constant."""
        return self.attribute if self.op is Op.CONST and isinstance(self.attribute, int) else None

    @property
    def index(self) -> int:
        """Which of the effect's results an `Op.RESULT` is."""
        assert isinstance(self.attribute, int)
        return self.attribute

    def walk(self) -> Iterator["Expr"]:
        """This expression and all its subexpressions, each once."""
        seen, pending = {id(self)}, [self]
        while pending:
            yield (node := pending.pop())
            for operand in node.operands:
                if id(operand) not in seen:
                    seen.add(id(operand))
                    pending.append(operand)


def constant(value: int, bits: int) -> Expr:
    return Expr(Op.CONST, bits, attribute=value % (1 << bits))


TRUE, FALSE = constant(1, 1), constant(0, 1)


def read(register: Register) -> Expr:
    return Expr(Op.REGISTER, register.width, attribute=register)


def special(name: str, bits: int = 32) -> Expr:
    return Expr(Op.SPECIAL, bits, attribute=name)


def result(index: int, bits: int) -> Expr:
    return Expr(Op.RESULT, bits, attribute=index)


def binary(op: Op, left: Expr, right: Expr | int, is_signed: bool = False) -> Expr:
    """An integer operator. A plain `int` becomes a constant as wide as `left`."""
    right = constant(right, left.bits) if isinstance(right, int) else right
    return Expr(op, left.bits, (left, right), integer_type(left.bits, is_signed))


def compare(op: Op, left: Expr, right: Expr | int, operand_type: Type | None = None) -> Expr:
    """Without a type, the operands are unsigned."""
    right = constant(right, left.bits) if isinstance(right, int) else right
    return Expr(op, 1, (left, right), operand_type or integer_type(left.bits))


def invert(value: Expr) -> Expr:
    return binary(Op.XOR, value, -1)


def select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return Expr(Op.SELECT, if_true.bits, (condition, if_true, if_false))


def resize(value: Expr, bits: int, is_signed: bool = False) -> Expr:
    if value.bits == bits:
        return value
    return Expr(Op.RESIZE, bits, (value,), integer_type(value.bits, is_signed and bits > value.bits))


def extract(value: Expr, start: int, bits: int) -> Expr:
    """The field of `bits` bits that begins at bit `start`."""
    return resize(binary(Op.SHR, value, start) if start else value, bits)


def concat(*parts: Expr) -> Expr:
    """Joins 1, 2, 4 or 8 values of one width. The first is the least significant."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    low, high = concat(*parts[:half]), concat(*parts[half:])
    return Expr(Op.CONCAT, 2 * low.bits, (low, high))
