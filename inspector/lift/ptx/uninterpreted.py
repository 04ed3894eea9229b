"""An instruction as an uninterpreted function of its operands.

`Semantics` leaves out what the simulator cannot observe, such as cache policies and proxies. This form loses nothing,
so two instructions with equal labels and equal operands are interchangeable.
"""

from collections.abc import Hashable

from inspector.ir.expr import Expr, Op, binary, constant, read, resize
from inspector.ir.operations import (
    Address,
    Compound,
    Literal,
    Opcode,
    Operand,
    Operation,
    Parameter,
    Register,
    Special,
    Symbol,
    UnreadableError,
)
from inspector.ir.types import Type
from inspector.lift.ptx.literals import literal_bits
from inspector.lift.ptx.operands import Operands
from inspector.lift.ptx.type_names import is_signed, width_of
from inspector.model.code import PtxFunction

_SMALL_SPACES = {"shared", "shared::cluster", "local", "const", "param", "param::entry", "param::func"}  # 32 bits do
_SPACES = {"global", *_SMALL_SPACES}

# Their semantics treat a cluster's shared memory as the block's.
_INEXACT = {"cvta", "isspacep"}
# Multiplied out, a dot product makes a long sum, and the carry out of `a + b` looks unlike that of `b + a`.
_UNWIELDY = {"dp2a", "dp4a", "addc", "subc", "madc"}

_COMMUTATIVE = {"add", "mul", "mad", "fma", "min", "max", "and", "or", "xor", "mul24", "mad24", "addc", "madc", "sad"}
_SYMMETRIC_COMPARISONS = {"eq", "ne", "equ", "neu", "num", "nan"}


def label_of(operation: Operation) -> Hashable:
    opcode = operation.opcode
    is_extended = is_access(opcode) and any(register and register.width > opcode.bits for register in operation.results)
    return opcode.label, is_extended and is_signed(opcode.type), operation.detail, operation.pragmas


def is_access(opcode: Opcode) -> bool:
    """Whether it is a load or a store. Its label then has no signedness."""
    return opcode.base in ("ld", "ldu", "st")


def access_label(opcode: Opcode) -> Hashable:
    """Of a load or a store. It is equal for all the vector types that move the same bytes."""
    bits = (width_of(opcode.type) or 0) * opcode.lanes
    return opcode.base, bits, *sorted(set(opcode.modifiers) - {f"v{opcode.lanes}"})


def is_best_uninterpreted(operation: Operation) -> bool:
    """Whether a proof should ignore the semantics of this pure operation."""
    base = operation.opcode.base
    return bool(operation.pragmas or operation.clobbers) or base in _INEXACT or base in _UNWIELDY


def is_commutative(opcode: Opcode) -> bool:
    """Whether its first two sources may change places."""
    if opcode.base in ("setp", "set"):
        return not _SYMMETRIC_COMPARISONS.isdisjoint(opcode.modifiers)
    if opcode.base == "dp4a":
        return len(set(opcode.types)) == 1
    return opcode.base in _COMMUTATIVE and len(opcode.types) == 1


class ExactOperands(Operands):
    """Reads every form of operand. One that is no single number becomes an `OPAQUE` node of width 0."""

    def __init__(self, function: PtxFunction, operation: Operation, address_bits: int) -> None:
        super().__init__(function, operation)
        self._address_bits = address_bits

    def guard(self) -> Expr | None:
        return self._exact(self.operation.guard, "pred") if self.operation.guard else None

    def exact_source(self, index: int) -> Expr:
        source, types = self.operand(index), self.opcode.source_types
        if isinstance(source, Address) and source.in_brackets:
            return self._exact_address(source)
        return self._exact(source, types[index] if index < len(types) else "?")

    def _exact_address(self, address: Address) -> Expr:
        spaces = _SPACES.intersection(self.opcode.modifiers)
        is_small = not _SMALL_SPACES.isdisjoint(spaces)
        type_name = f"b{32 if is_small else self._address_bits}"
        base = self._exact(address.base, type_name) if spaces else self._generic(address.base, type_name)
        if spaces == {"shared"} and base.bits == 64:  # ptxas drops the high half
            base = resize(base, 32)
        if base.bits == self._address_bits or (base.bits == 32 and is_small):
            return binary(Op.ADD, base, address.offset) if address.offset else base
        if not base.bits and not self.operation.slot:
            raise UnreadableError(f"a parameter's address in {self.opcode.label}")
        return _opaque(("offset", address.offset), 0, base)

    def _generic(self, operand: Operand, type_name: str) -> Expr:
        """In a generic access, a variable's name is its generic address, while `mov` gives that within its space."""
        value = self._exact(operand, type_name)
        return _opaque("generic", value.bits, value) if isinstance(operand, Symbol | Parameter) else value

    def _exact(self, operand: Operand, type_name: str) -> Expr:
        bits = width_of(type_name) or 0
        match operand:
            case Register():
                is_truncated = self.opcode.base == "st" and type_name == self.opcode.type and 0 < bits < operand.width
                return resize(read(operand), bits) if is_truncated else read(operand)
            case Literal(text):
                literal = literal_bits(text, type_name)
                return constant(literal.value, literal.width) if literal else _opaque((text, type_name), bits)
            case Symbol() | Parameter():
                return Expr(Op.ADDRESS, bits, attribute=self.variable(operand))
            case Special(name):
                return Expr(Op.SPECIAL, bits, attribute=name[1:])
            case Address(base, offset, in_brackets=False) if bits:
                value = self._exact(base, type_name)
                return binary(Op.ADD, value, offset) if value.bits == bits else _opaque(("offset", offset), bits, value)
            case Compound("!", (predicate,)) if (value := self._exact(predicate, "pred")).bits == 1:
                return binary(Op.XOR, value, 1)
            case Compound("&", parts):
                return Expr(Op.AND, 1, tuple(self._exact(part, "pred") for part in parts), Type.U1)
            case Compound("{", (only,)):
                return self._exact(only, type_name)
            case Compound("[", parts):
                return _opaque("[", 0, *(self._generic(part, type_name) for part in parts))
            case Compound(shape, parts):
                return _opaque(shape, 0, *(self._exact(part, type_name) for part in parts))
        raise UnreadableError("a label or an address used as a value")


def _opaque(label: Hashable, bits: int, *operands: Expr) -> Expr:
    return Expr(Op.OPAQUE, bits, operands, attribute=label)
