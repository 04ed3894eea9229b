"""Writes a note for each instruction of a PTX or SASS function, from the instruction's semantics."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inspector.analysis.device.notes.names import Pointee
from inspector.analysis.device.notes.values import MAX_LENGTH, Element, Place, SourceValues, place_of
from inspector.ir.effects import Atomic, Exit, Jump, Load, Return, Semantics, Store
from inspector.ir.expr import Expr, Op, concat, extract, symbol
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Parameter, Register, iter_leaves
from inspector.ir.printer import format_float
from inspector.lift.literals import float_result_type, iter_float_literals
from inspector.lift.mix import work_of
from inspector.lift.sass.constants import bank_bytes, disguised_constant
from inspector.model.program import Kernel
from inspector.model.source import FixedLocal
from inspector.reference.glossary import bank_names


class Annotation(NamedTuple):
    note: str = ""
    params: tuple[int, ...] = ()  # the kernel's parameters that the instruction reads


def annotate(function: Function, kernel: Kernel | None, fixed_locals: Sequence[FixedLocal]) -> dict[int, Annotation]:
    """By position, for each instruction that can be reached."""
    return _Annotator(function, kernel, fixed_locals).annotate()


class _Annotator:
    def __init__(self, function: Function, kernel: Kernel | None, fixed_locals: Sequence[FixedLocal]) -> None:
        self._function = function
        self._params = kernel.params if kernel else ()
        self._param_base = kernel.param_base if kernel else None
        self._bank_names = bank_names(self._param_base)
        self._values = SourceValues(function, kernel, fixed_locals)

    def annotate(self) -> dict[int, Annotation]:
        annotations = {}
        for block in self._function.flow.blocks:
            self._values.epoch += 1
            for operation in block.operations:
                annotations[operation.position] = self._annotation(operation)
                self._values.epoch += operation.role not in ("pure", "load")
        return annotations

    def _annotation(self, operation: Operation) -> Annotation:
        bank = bank_bytes(operation)
        params = self._params_read(operation, bank)
        note = self._describe(operation) if self._may_be_described(operation) else None
        note = note or ", ".join(map(format_float, iter_float_literals(operation)))
        if not note and (params or bank):
            names = [self._params[index].name for index in params] or map(self._bank_names.get, bank)
            note = self._mention(operation, names)
        return Annotation(note, params)

    def _params_read(self, operation: Operation, bank: range) -> tuple[int, ...]:
        """PTX names a parameter, and SASS reads its bytes from constant bank 0."""
        if bank and self._param_base is not None:
            start, end = bank.start - self._param_base, bank.stop - self._param_base
            return tuple(i for i, p in enumerate(self._params) if p.offset < end and start < p.offset + p.size)
        leaves = iter_leaves(operation.sources[0]) if operation.sources else ()
        return tuple(leaf.index for leaf in leaves if isinstance(leaf, Parameter) and leaf.index < len(self._params))

    def _may_be_described(self, operation: Operation) -> bool:
        """Most arithmetic in a large kernel has only unknown inputs, and is not worth lifting."""
        if operation.role == "pure" and operation.uses and work_of(operation) != "integer":
            return self._values.knows_an_input(operation)
        return operation.role != "unknown" and work_of(operation) != "tensor"

    def _describe(self, operation: Operation) -> str | None:
        semantics = self._function.semantics(operation)
        effect = semantics.effect
        if effect is None:
            return self._computation(operation, semantics)
        if isinstance(effect, Jump | Exit | Return):
            condition = semantics.guard and self._values.at(operation, semantics.guard)
            text = self._values.text(condition) if condition and condition.op is not Op.CONST else None
            return text and f"if {text}"
        if not isinstance(effect, Load | Store | Atomic) or operation.slot:
            return None
        place = place_of(self._values.at(operation, effect.address))
        if place is None:
            return None
        if isinstance(effect, Load):
            return self._load(operation, semantics, effect, place)
        if isinstance(effect, Store):
            return self._store(operation, effect, place)
        return f"on {self._element(place, sum(effect.result_bits)) or _whole(place.pointee)}"

    def _computation(self, operation: Operation, semantics: Semantics) -> str | None:
        values = self._values
        results = {register: values.at(operation, value) for register, value in semantics.assignments}
        if not results:
            return None
        # SASS keeps 64 bits in two registers, and writes a carry beside its sum.
        words = [register for register in results if register.width > 1] or list(results)[:1]
        is_pair = [register.width for register in words] == [32, 32]
        whole = values.simplifier.simplify(concat(*map(results.__getitem__, words[: 1 + is_pair])))
        place = place_of(whole)
        text = values.address_text(place) if place else values.text(whole, float_result_type(operation))
        if local := values.names.local_for(whole):
            text = f"{local.attribute} = {text}" if text else str(local.attribute)
            results |= self._split(local, words[: 1 + is_pair])
        if not semantics.guard and (text or place or self._is_copy(operation) or whole.op is Op.CONST):
            for register, value in results.items():
                values.record(operation, register, value)
        if whole.value is not None and not float_result_type(operation):
            return _constant_note(operation)
        return text if len(words) <= 1 + is_pair else None

    def _split(self, value: Expr, registers: list[Register]) -> dict[Register, Expr]:
        simplify, bits = self._values.simplifier.simplify, registers[0].width
        return {register: simplify(extract(value, index * bits, bits)) for index, register in enumerate(registers)}

    def _load(self, operation: Operation, semantics: Semantics, load: Load, place: Place) -> str:
        values, element_type = self._values, place.pointee.element
        element = self._element(place, load.bits * load.count)
        if not element:
            return f"from {_whole(place.pointee)}"
        # Two volatile reads of one element are two values.
        if element_type and operation.role == "load" and load.order == "weak" and not semantics.guard:
            loaded = symbol(Element(element, values.epoch), element_type)
            results = [extract(loaded, index * load.bits, load.bits) for index in range(load.count)]
            for register, value in semantics.assignments:
                values.record(operation, register, values.at(operation, value, results))
        return element

    def _store(self, operation: Operation, store: Store, place: Place) -> str:
        values, element_type = self._values, place.pointee.element
        element = self._element(place, sum(value.bits for value in store.values))
        if not element:
            return f"to {_whole(place.pointee)}"
        text = values.text(values.at(operation, concat(*store.values)), element_type) if element_type else None
        return f"{element} = {text if text and len(element + text) < MAX_LENGTH else '…'}"

    def _element(self, place: Place, bits: int) -> str | None:
        """`a[i]`, if an access of this width covers exactly that element."""
        return self._values.element_text(place) if place.pointee.size == bits // 8 else None

    def _is_copy(self, operation: Operation) -> bool:
        if work_of(operation) not in ("move", "constant_load"):
            return False
        nodes = (node for _, value in self._function.semantics(operation).assignments for node in value.walk())
        return all(node.op not in (Op.CONVERT, Op.OPAQUE) and not (node.type and node.type.is_float) for node in nodes)

    def _mention(self, operation: Operation, names: Iterable[str | None]) -> str:
        """A bare name says that the result is that value, which is true only of a copy."""
        listed = ", ".join(filter(None, names))
        return f"uses {listed}" if listed and not self._is_copy(operation) else listed


def _constant_note(operation: Operation) -> str | None:
    """A constant needs a note only if the instruction does not show it."""
    bits = disguised_constant(operation.instruction)
    return None if bits is None else f"the constant {bits if bits < 1 << 16 else hex(bits)}"


def _whole(pointee: Pointee) -> str:
    return f"{pointee.name}[…]" if pointee.is_pointer else pointee.name
