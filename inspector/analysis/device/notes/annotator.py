"""What PTX and SASS notes share: an expression for each definition, and accesses to the kernel's arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from inspector.analysis.device.notes.expressions import (
    ATOM,
    Expression,
    Pointee,
    address,
    element_index,
    opaque_integer,
)
from inspector.analysis.device.notes.names import SourceNames
from inspector.ir import polynomials
from inspector.ir.function import Function
from inspector.ir.operations import Compound, Opcode, Operation, Register
from inspector.ir.ssa import Definition
from inspector.model.program import Kernel
from inspector.model.source import FixedLocal

_LONGEST = 60  # characters

Reading = tuple[str, list[Expression | None]]  # an instruction's note, and what its first results hold
NOTHING: Reading = ("", [])


class Annotation(NamedTuple):
    note: str = ""
    params: tuple[int, ...] = ()  # the kernel's parameters that it reads


class Annotator(ABC):
    """A phi has no expression, so neither has a loop's variable."""

    def __init__(self, function: Function, kernel: Kernel | None, fixed_locals: Iterable[FixedLocal]) -> None:
        self.function = function
        self.kernel = kernel
        self.names = SourceNames(kernel, fixed_locals)
        self._known: dict[tuple[Definition, Register | None], Expression] = {}
        self._epoch = 0  # it ends wherever memory may change: what was read before can no longer be named

    @abstractmethod
    def interpret(self, operation: Operation) -> Reading: ...

    @abstractmethod
    def params_of(self, operation: Operation) -> tuple[int, ...]: ...

    def annotate(self) -> dict[int, Annotation]:
        annotations, reads = {}, self.function.ssa.reads
        for block in self.function.flow.blocks:
            self._epoch += 1
            for operation in block.operations:
                self.reads = reads[operation]
                note, values = self.interpret(operation)
                for register, value in zip(() if operation.guard else operation.results, values, strict=False):
                    if value:
                        self._known[operation, register] = value
                self._epoch += operation.role not in ("pure", "load")
                params = self.params_of(operation)
                if params and self.kernel and not note:
                    note = self.uses(operation, [self.kernel.params[index].name for index in params])
                annotations[operation.position] = Annotation(note, params)
        return annotations

    def uses(self, operation: Operation, names: Iterable[str | None]) -> str:
        """A bare name says that the result is that value, which only a copy's is."""
        opcode, listed = operation.opcode, ", ".join(filter(None, names))
        is_copy = opcode.base in ("ld", "mov", "MOV", "LDC", "LDCU") or "MOV" in opcode.modifiers
        return listed if is_copy or not listed else f"uses {listed}"

    def read(self, register: Register) -> Expression | None:
        value = self._known.get((self.reads[register], register))
        if value is None or value.epoch in (None, self._epoch):
            return value
        return address(value.pointee, None) if value.pointee else None

    def result(self, value: Expression | None, inputs: Iterable[Expression | None] = ()) -> Reading:
        """The note for a computed value, and the value as later notes should speak of it."""
        if value is None or len(value.text) > _LONGEST:
            return NOTHING
        note = "" if value.text.lstrip("-").isdigit() else value.text
        if any(known and known.epoch is not None for known in inputs):
            value = value._replace(epoch=self._epoch)
        if local := self.names.local_for(value):
            return f"{local.text} = {note}", [local]
        return note, [value]

    def condition(self, branch: Operation) -> Reading:
        guard = branch.guard.parts[0] if isinstance(branch.guard, Compound) else branch.guard
        value = self.read(guard) if isinstance(guard, Register) and not branch.sources else None
        if not value or value.kind != "predicate":
            return NOTHING
        return f"{'if' if guard is branch.guard else 'unless'} {value.text}", []

    def load(self, place: Expression | None, opcode: Opcode) -> Reading:
        if not place or not place.pointee:
            return NOTHING
        element, kind, is_unsigned = _element(place, opcode), place.pointee.kind, place.pointee.is_unsigned
        if not element:
            return f"from {_whole(place.pointee)}", []
        if not kind or opcode.bits < 32 or opcode.role != "load":
            return element, []
        if kind == "float":
            return element, [Expression(kind, opcode.bits, element, epoch=self._epoch)]
        value = opaque_integer(element, ATOM, opcode.bits, is_natural=is_unsigned)
        return element, [value._replace(epoch=self._epoch, is_unsigned=is_unsigned)]

    def store(self, place: Expression | None, opcode: Opcode, value: Expression | None) -> Reading:
        if not place or not place.pointee:
            return NOTHING
        element = _element(place, opcode)
        if not element:
            return f"to {_whole(place.pointee)}", []
        fits = value and value.kind == place.pointee.kind and value.bits == opcode.bits
        return f"{element} = {value.text if value and fits and len(element + value.text) < _LONGEST else '…'}", []

    def atomic(self, place: Expression | None, opcode: Opcode) -> Reading:
        return (f"on {_element(place, opcode) or _whole(place.pointee)}", []) if place and place.pointee else NOTHING


def displaced(base: Expression | None, offset: int) -> Expression | None:
    if base is None or base.terms is None:
        return base
    return base._replace(terms=polynomials.add(base.terms, polynomials.constant(offset)))


def _element(place: Expression, opcode: Opcode) -> str | None:
    """`a[i]`, where the access covers exactly that element."""
    pointee = place.pointee
    index = element_index(pointee, place.terms) if pointee else None
    if pointee is None or index is None or pointee.size != opcode.lanes * opcode.bits // 8:
        return None
    is_punned = pointee.kind == "integer" and opcode.type[0] == "f"
    text = f"{pointee.name}[{index}]"
    return None if is_punned or len(text) > _LONGEST or (pointee.kind and opcode.lanes > 1) else text


def _whole(pointee: Pointee) -> str:
    return f"{pointee.name}[…]" if pointee.is_pointer else pointee.name
