"""Reads a PTX instruction's operands as expressions."""

from collections.abc import Callable, Sequence

from inspector.ir.effects import Effect, Semantics, Space
from inspector.ir.expr import Expr, Op, Variable, binary, concat, constant, invert, read, resize, special
from inspector.ir.operations import (
    Address,
    Compound,
    Literal,
    Operand,
    Operation,
    Parameter,
    Register,
    Special,
    Symbol,
    UnreadableError,
)
from inspector.ir.types import Type
from inspector.ir.verify import WIDTHS
from inspector.lift.floats import floating
from inspector.lift.integers import split
from inspector.lift.ptx.literals import literal_bits
from inspector.lift.ptx.type_names import element_of, width_of
from inspector.model.code import PtxFunction, PtxVariable

_SPACES: dict[str | None, Space] = {
    "global": "global",
    "shared": "shared",
    "local": "local",
    "const": "const",
    "param": "param",
    None: "generic",
}
_WIDE_SPECIALS = ("%clock64", "%globaltimer", "%gridid")


class Operands:
    """No assembler has checked a `.ptx` file, so operands that do not fit raise `UnreadableError`."""

    def __init__(self, function: PtxFunction, operation: Operation) -> None:
        self.function = function
        self.operation = operation
        self.opcode = operation.opcode

    def __len__(self) -> int:
        return len(self.operation.sources)

    def has(self, modifier: str) -> bool:
        return modifier in self.opcode.modifiers

    def choice(self, *modifiers: str) -> str | None:
        """The one of these modifiers that the opcode has."""
        return next((modifier for modifier in self.opcode.modifiers if modifier in modifiers), None)

    @property
    def element(self) -> Type:
        """The format of the opcode's last type."""
        return element_of(self.opcode.type)

    def types(self, count: int) -> list[Type]:
        if len(self.opcode.types) != count:
            raise UnreadableError(f"an opcode without its {count} types")
        return [element_of(name) for name in self.opcode.types]

    def operand(self, index: int) -> Operand:
        if index >= len(self):
            raise UnreadableError("a missing operand")
        return self.operation.sources[index]

    def source(self, index: int, type_name: str | None = None) -> Expr:
        """The type defaults to the opcode's last one. A wider register is truncated, as PTX allows."""
        return self.value(self.operand(index), type_name or self.opcode.type)

    def sources(self, count: int) -> list[Expr]:
        return [self.source(index) for index in range(count)]

    def vector(self, index: int, type_name: str | None = None) -> list[Expr]:
        """The elements of `{a, b}`, or a single operand as one element."""
        operand = self.operand(index)
        parts = operand.parts if isinstance(operand, Compound) and operand.shape == "{" else (operand,)
        return [self.value(part, type_name or self.opcode.type) for part in parts]

    def integer(self, index: int) -> int:
        if (value := self.source(index, "b32").value) is None:
            raise UnreadableError("an operand that must be a constant")
        return value

    def value(self, operand: Operand, type_name: str) -> Expr:
        bits = width_of(type_name)
        if bits is None or bits not in WIDTHS:
            raise UnreadableError(f"the type .{type_name}")
        match operand:
            case Register() if operand.width in WIDTHS and operand.width >= bits:
                return resize(read(operand), bits)
            case Literal(text) if literal := literal_bits(text, type_name):
                return constant(literal.value, bits)
            case Special(name):
                return resize(special(name[1:], 64 if name in _WIDE_SPECIALS else 32), bits)
            case Symbol() | Parameter() | Register(width=0):
                return Expr(Op.ADDRESS, bits, attribute=self.variable(operand))
            case Address(base, offset, in_brackets=False):
                return binary(Op.ADD, self.value(base, type_name), offset)
            case Compound("!", (predicate,)) if bits == 1:
                return invert(self.value(predicate, "pred"))
            case Compound("&", (first, second)) if bits == 1:
                return binary(Op.AND, self.value(first, "pred"), self.value(second, "pred"))
            case Compound("-", (number,)) if (element := element_of(type_name)).is_float:
                return concat(
                    *(floating(Op.FNEG, element, x) for x in split(self.value(number, type_name), element.bits))
                )
            case Compound("{", parts) if len(parts) in (1, 2, 4, 8):
                return concat(*(self.value(part, f"b{bits // len(parts)}") for part in parts))
        raise UnreadableError(f"an operand that is not .{type_name}")

    def variable(self, operand: Operand) -> Variable:
        match operand:
            case Symbol(name, PtxVariable() as declared):
                return Variable(name, declared.space, declared.size)
            case Symbol(name):
                return Variable(name)
            case Parameter(index, is_result) | Register(width=0, start=Parameter(index, is_result)):
                own = (self.function.returns if is_result else self.function.parameters)[index]
                return Variable(
                    own.name, "param" if self.function.kind == "entry" else "local", own.size, index, is_result
                )
            case Register(name, 0, ("parameter", int() as size, _)):
                return Variable(name, "local", size)
        raise UnreadableError("an operand that must be a variable")

    @property
    def space(self) -> Space:
        """The state space that the opcode names."""
        if self.opcode.space == "param" and (self.operation.slot or self.function.kind == "func"):
            return "param" if self.has("param::entry") else "local"
        return _SPACES[self.opcode.space]

    def address(self, index: int, space: Space) -> Expr:
        """Addresses have 32 bits in shared memory, and 64 in global memory. Elsewhere PTX allows both."""
        operand = self.operand(index)
        if not isinstance(operand, Address):
            raise UnreadableError("an operand that must be an address")
        base = operand.base
        bits = base.width if isinstance(base, Register) and base.width in (32, 64) else 64
        address = self.value(base, "b32" if space == "shared" else f"b{bits}")
        if space == "generic" and address.op is Op.ADDRESS:
            address = Expr(Op.TO_GENERIC, 64, (address,))
        address = binary(Op.ADD, address, operand.offset) if operand.offset else address
        return resize(address, 64) if space in ("global", "generic") else address

    def assign(self, values: Sequence[Expr], effect: Effect | None = None, is_signed: bool = False) -> Semantics:
        """Gives the instruction's results these values in order, extending each to its register."""
        results = self.operation.results
        if len(values) < len(results):
            raise UnreadableError("too many results")
        assignments = []
        for register, value in zip(results, values, strict=False):
            if register and (register.width not in WIDTHS or register.width < value.bits):
                raise UnreadableError(f"a result that does not fit {register.name}")
            if register:
                assignments.append((register, resize(value, register.width, is_signed)))
        return Semantics(tuple(assignments), effect)

    def assign_elementwise(self, count: int, compute: Callable[..., Expr]) -> Semantics:
        """Applies `compute` to the first `count` sources, or to each half of them if the type is packed."""
        columns = [split(source, self.element.bits) for source in self.sources(count)]
        return self.assign([concat(*map(compute, *columns))])
