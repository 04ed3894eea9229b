"""The one expression type. It describes both what an instruction computes and a symbolic value.

A value is a string of 1, 8, 16, 32 or 64 bits. Every operator is total and has no side effect; `ir.arithmetic` defines
what each one computes. `ir.expr` has the builders.
"""

from collections.abc import Hashable, Iterator
from enum import Enum, StrEnum, auto

from msgspec import Struct

Range = tuple[int, int]  # the least and the greatest value


class Type(Enum):
    """A number format. Values themselves are untyped bits, as in PTX."""

    U1 = "u", 1
    U8 = "u", 8
    U16 = "u", 16
    U32 = "u", 32
    U64 = "u", 64
    S8 = "s", 8
    S16 = "s", 16
    S32 = "s", 32
    S64 = "s", 64
    F16 = "f", 16
    F32 = "f", 32
    F64 = "f", 64
    BF16 = "bf", 16
    TF32 = "tf", 32
    E4M3 = "e4m3", 8
    E5M2 = "e5m2", 8

    def __init__(self, kind: str, bits: int) -> None:
        self.bits = bits
        self.is_signed = kind == "s"
        self.is_float = kind not in ("u", "s")

    __hash__ = object.__hash__  # Enum's own is written in Python, and expressions are hashed often


class Op(StrEnum):
    # Leaves. The comment describes `Expr.attribute`.
    CONST = auto()  # the bits, as a non-negative int
    REGISTER = auto()  # a `Register`
    SPECIAL = auto()  # the name of a special register, as PTX spells it but without the %: "tid.x"
    ADDRESS = auto()  # a `Variable`; the value is its address within its own state space
    RESULT = auto()  # an index into the results of the operation's effect
    SYMBOL = auto()  # a free variable. Any key that tells it from the others; its `str` is the variable's name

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
    SUM = auto()  # only in simplified expressions: the attribute holds a coefficient for each operand

    # Comparisons of integers or floats, by the type. With a NaN, only NE is true.
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()

    SELECT = auto()  # (condition, if true, if false)
    RESIZE = auto()  # truncates, or extends by the signedness of the type
    UPPER = auto()  # only in the prover, where values have any width: the operand's most significant bits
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
    FROUND = auto()  # to an integral value of the same type
    FLUSH = auto()  # a subnormal becomes a zero of its sign
    APPROXIMATE = auto()  # the attribute names the function. The GPU's bits are not known, so never fold it in a proof
    CONVERT = auto()  # to or from floating point. The attribute is a `Conversion`


class Expr(Struct, frozen=True, cache_hash=True):
    op: Op
    bits: int  # the width of the result
    operands: tuple["Expr", ...] = ()
    type: Type | None = None  # of the operands, for an operator that depends on it
    attribute: Hashable = None
    bounds: Range | None = None  # declared for a symbol, and inferred by the simplifier. Read it with `range_of`

    @property
    def value(self) -> int | None:
        """The bits of a constant."""
        return self.attribute if self.op is Op.CONST and isinstance(self.attribute, int) else None

    @property
    def is_signed(self) -> bool:
        return self.type is not None and self.type.is_signed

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
