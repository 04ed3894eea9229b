"""Margin notes for PTX."""

from functools import lru_cache

from inspector.analysis.device.notes.annotator import NOTHING, Annotator, Reading, displaced
from inspector.analysis.device.notes.expressions import Expression, Pointee, address, builtin, float_literal, number
from inspector.analysis.device.notes.operators import compute
from inspector.formats.names import parse_name
from inspector.ir.operations import Address, Literal, Operand, Operation, Parameter, Register, Special, Symbol
from inspector.lift.ptx.literals import literal_bits, parse_integer
from inspector.reference.glossary import builtin_name


class PtxAnnotator(Annotator):
    def interpret(self, operation: Operation) -> Reading:
        note, values = self._interpret(operation)
        literals = (_literal(source.text, 1) for source in operation.sources if isinstance(source, Literal))
        return note or ", ".join(literal.text for literal in literals if literal), values

    def params_of(self, operation: Operation) -> tuple[int, ...]:
        source = operation.sources[0] if operation.sources else None
        base = source.base if isinstance(source, Address) else source
        return (base.index,) if isinstance(base, Parameter) and base.index < len(self.names.parameters) else ()

    def _interpret(self, operation: Operation) -> Reading:
        opcode, sources = operation.opcode, operation.sources
        if operation.role == "branch":
            return self.condition(operation)
        if not sources or operation.role == "unknown":
            return NOTHING
        if opcode.base == "st" and len(sources) > 1:
            return self.store(self._read(sources[0], 64), opcode, self._read(sources[1], opcode.bits))
        if opcode.base in ("atom", "red"):
            return self.atomic(self._read(sources[0], 64), opcode)
        if opcode.base == "ld" and (params := self.params_of(operation)):
            value = self.names.parameters[params[0]]
            return self.result(value) if value and value.bits == opcode.bits and opcode.lanes == 1 else NOTHING
        if opcode.base == "ld":
            return self.load(self._read(sources[0], 64), opcode)
        if len(operation.results) != 1:
            return NOTHING
        inputs = [self._read(source, opcode.bits) for source in sources]
        return self.result(compute(opcode, inputs), inputs)

    def _read(self, operand: Operand, bits: int) -> Expression | None:
        match operand:
            case Register():
                return self.read(operand)
            case Literal(text):
                return _literal(text, bits)
            case Address(base, offset):
                return displaced(self._read(base, 64), offset) if operand.in_brackets else None
            case Special(name):
                return builtin(known) if (known := builtin_name(name)) else None
            case Symbol(name):
                return _variable(name)
        return None


@lru_cache(maxsize=4096)
def _literal(text: str, bits: int) -> Expression | None:
    if (value := parse_integer(text)) is not None:
        return number(value, bits) if bits > 1 else None
    exact = literal_bits(text, "?")
    return exact and float_literal(exact)


def _variable(symbol: str) -> Expression | None:
    name = parse_name(symbol)
    is_the_users = name.base.isidentifier() and not name.base.startswith("_") and name.parameters is None
    return address(Pointee(name.base, is_pointer=False), {}) if is_the_users else None
