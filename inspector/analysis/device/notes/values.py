"""What each register holds, in terms of the source's names."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.analysis.device.notes.names import Pointee, SourceNames
from inspector.formats.names import parse_name
from inspector.ir.definitions import DefinitionValues, parameter_read_by
from inspector.ir.expr import Expr, Op, Variable, extract, symbol
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Register
from inspector.ir.printer import default_name, format_expression
from inspector.ir.ssa import Definition
from inspector.ir.sums import Terms, terms_of
from inspector.ir.types import Type, integer_type
from inspector.model.program import Kernel
from inspector.model.source import FixedLocal

MAX_LENGTH = 60  # characters


class Element(NamedTuple):
    """The key of the symbol for a loaded value. It can be named only until memory may have changed."""

    text: str  # such as `a[i]`
    epoch: int


class Place(NamedTuple):
    """An address within a parameter's array or within a variable."""

    pointee: Pointee
    base: Expr
    offset: Terms  # in bytes


class SourceValues(DefinitionValues):
    """Knows only the values that were recorded. A phi is never recorded, so a loop's variable has no name."""

    def __init__(self, function: Function, kernel: Kernel | None, fixed_locals: Sequence[FixedLocal]) -> None:
        super().__init__(function)
        self.names = SourceNames(self.simplifier, kernel, fixed_locals)
        self.epoch = 0  # it ends wherever memory may change
        self._params = kernel.params if kernel else ()
        self._recorded: dict[tuple[Definition, Register], Expr] = {}

    def record(self, operation: Operation, register: Register, value: Expr) -> None:
        self._recorded[operation, register] = value

    def knows_an_input(self, operation: Operation) -> bool:
        reads = self.function.ssa.reads[operation]
        return any((definition, register) in self._recorded for register, definition in reads.items())

    def of(self, definition: Definition, register: Register) -> Expr:
        return self._recorded.get((definition, register)) or self.unknown(definition, register, register.width)

    def bind(self, node: Expr) -> Expr | None:
        if node.op in (Op.TO_GENERIC, Op.FROM_GENERIC):  # C++ has one kind of pointer
            return node.operands[0] if place_of(node.operands[0]) else None
        if isinstance(node.attribute, Variable):
            return _variable(node.attribute, node.bits)
        return self._parameter(node) if node.op is Op.READ and node.attribute == "param" else None

    def _parameter(self, read: Expr) -> Expr | None:
        index, offset = parameter_read_by(read) or (None, 0)
        if index is None and (absolute := read.operands[0].value) is not None:
            index = next((i for i, p in enumerate(self._params) if 0 <= absolute - p.offset < p.size), None)
            offset = absolute - self._params[index].offset if index is not None else 0
        value = self.names.parameters[index] if index is not None and index < len(self._params) else None
        return extract(value, 8 * offset, read.bits) if value and 0 <= 8 * offset <= value.bits - read.bits else None

    def text(self, value: Expr, result_type: Type | None = None) -> str | None:
        return format_expression(value, result_type, self._name_of, MAX_LENGTH)

    def _name_of(self, leaf: Expr) -> str | None:
        key = leaf.attribute
        if isinstance(key, Element):
            return key.text if key.epoch == self.epoch else None
        return default_name(leaf) if isinstance(key, str) else None

    def element_text(self, place: Place) -> str | None:
        """`a[i]`, if the address is that of an element."""
        size = place.pointee.size
        if size is None or any(coefficient % size for coefficient in place.offset.values()):
            return None
        terms = {product: coefficient // size for product, coefficient in place.offset.items()}
        index = self.text(self.simplifier.polynomial(terms, place.base.bits))
        text = f"{place.pointee.name}[{index}]"
        return text if index and len(text) <= MAX_LENGTH else None

    def address_text(self, place: Place) -> str | None:
        if not place.offset:
            return place.pointee.name if place.pointee.is_pointer else f"&{place.pointee.name}"
        element = self.element_text(place)
        return element and f"&{element}"


def place_of(address: Expr) -> Place | None:
    """None unless the address is exactly one known base and an offset."""
    terms = terms_of(address)
    bases = [factor for product in terms for factor in product if isinstance(factor.attribute, Pointee)]
    if len(bases) != 1 or terms.pop((bases[0],), None) != 1:
        return None
    assert isinstance(bases[0].attribute, Pointee)
    return Place(bases[0].attribute, bases[0], terms)


def _variable(variable: Variable, bits: int) -> Expr | None:
    if variable.index is not None or variable.name == "stack":
        return None
    name = parse_name(variable.name)
    is_the_users = name.base.isidentifier() and not name.base.startswith("_") and name.parameters is None
    return symbol(Pointee(name.base, is_pointer=False), integer_type(bits)) if is_the_users else None
