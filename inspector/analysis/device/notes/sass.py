"""Margin notes for SASS, from the few forms that have an exact counterpart in PTX."""

import re
from functools import cached_property, lru_cache

from inspector.analysis.device.notes.annotator import NOTHING, Annotator, Reading, displaced
from inspector.analysis.device.notes.expressions import Expression, builtin, float_literal, number
from inspector.analysis.device.notes.operators import compute
from inspector.ir.operations import Address, Compound, Literal, Operand, Operation, Register
from inspector.lift.ptx.literals import literal_bits
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.lift.sass.constants import bank_bytes, bank_offset, disguised_constant
from inspector.reference.glossary import bank_names, builtin_name

_HEX = re.compile(r"-?0x[0-9a-f]+")
_GLOBAL_ACCESS = re.compile(r"(?:LDG|STG)\.E(?:\.(64|128))?(?:\.CONSTANT)?(?:\.SYS)?")
_COMPARISON = re.compile(r"ISETP\.(EQ|NE|LT|LE|GT|GE)(\.U32)?\.(AND|OR)")
_AS_PTX = {
    **dict.fromkeys(("MOV", "UMOV", "S2R", "S2UR"), "mov.b32"),
    **dict.fromkeys(
        ("IMAD", "UIMAD", "IMAD.U32", "IMAD.MOV", "IMAD.MOV.U32", "IMAD.IADD", "IMAD.SHL.U32"), "mad.lo.s32"
    ),
    "IMAD.WIDE": "mad.wide.s32",
    "IMAD.WIDE.U32": "mad.wide.u32",
    **dict.fromkeys(("IADD", "IADD3", "VIADD"), "add.s32"),
    "FADD": "add.f32",
    "FMUL": "mul.f32",
    "FFMA": "fma.f32",
}
_LONG_LITERAL = 12  # characters: nvdisasm prints 0.1f with 20 digits
_TRUE, _ZERO = Literal("PT"), Literal("RZ")


class SassAnnotator(Annotator):
    """A 64-bit value is known by its first register."""

    @cached_property
    def _bank_names(self) -> dict[int, str]:
        return bank_names(self.kernel.param_base if self.kernel else None)

    @cached_property
    def _bank(self) -> dict[int, Expression]:
        bank = {at: builtin(name) for at, name in self._bank_names.items() if "." in name}
        if self.kernel and self.kernel.param_base is not None:
            offsets = (self.kernel.param_base + param.offset for param in self.kernel.params)
            bank |= {at: value for at, value in zip(offsets, self.names.parameters, strict=True) if value}
        return bank

    def interpret(self, operation: Operation) -> Reading:
        note, values = self._interpret(operation)
        if not note and operation.opcode.base in ("FADD", "FMUL", "FFMA", "FSETP"):
            texts = (text for text in operation.instruction.operands if len(text) > _LONG_LITERAL)
            note = ", ".join(literal.text for text in texts if (literal := _literal(text, True)))
        if not note and (read := bank_bytes(operation)):
            note = self.uses(operation, map(self._bank_names.get, read))
        return note, values

    def params_of(self, operation: Operation) -> tuple[int, ...]:
        read, kernel = bank_bytes(operation), self.kernel
        if not read or not kernel or kernel.param_base is None:
            return ()
        start, end = read.start - kernel.param_base, read.stop - kernel.param_base
        return tuple(i for i, p in enumerate(kernel.params) if p.offset < end and start < p.offset + p.size)

    def _interpret(self, operation: Operation) -> Reading:
        base, label = operation.opcode.base, operation.opcode.label
        if base in ("BRA", "EXIT"):
            return NOTHING if operation.opcode.modifiers else self.condition(operation)
        if not operation.sources:
            return NOTHING
        if label in _AS_PTX:
            return self._arithmetic(_AS_PTX[label], operation.sources)
        if base in ("LDC", "LDCU") and {"64", "128"}.issuperset(operation.opcode.modifiers):
            return self._bank_load(bank_bytes(operation))
        if access := _GLOBAL_ACCESS.fullmatch(label):
            return self._access(base, int(access[1] or 32), operation.sources)
        if comparison := _COMPARISON.fullmatch(label):
            return self._compare(comparison, operation)
        if (bits := disguised_constant(operation.instruction)) is not None:
            return f"the constant {bits if bits < 1 << 16 else hex(bits)}", [_literal(hex(bits), False)]
        return NOTHING

    def _bank_load(self, read: range) -> Reading:
        values = [(self._bank.get(at), max(4, read.stop - at)) for at in read[::4]]
        readings = [self.result(value) if value and value.bits // 8 <= left else NOTHING for value, left in values]
        return readings[0][0] if len(read) == 1 else "", [next(iter(held), None) for _, held in readings]

    def _arithmetic(self, ptx: str, sources: tuple[Operand, ...]) -> Reading:
        opcode = parse_opcode(ptx)
        inputs = [self._read(s, is_float=opcode.type == "f32") for s in sources if ptx != "add.s32" or s != _ZERO]
        if "wide" in ptx:
            inputs[-1] = self._pointer(sources[-1])
        if ptx != "add.s32":
            return self.result(compute(opcode, inputs), inputs)
        value = inputs[0] if inputs and inputs[0] and inputs[0].kind == "integer" else None
        for addend in inputs[1:]:
            value = compute(opcode, [value, addend])
        return self.result(value, inputs)

    def _compare(self, form: re.Match[str], operation: Operation) -> Reading:
        if len(operation.sources) != 3 or operation.instruction.operands[1] != "PT":
            return NOTHING
        left, right, other = operation.sources
        inputs = [self._read(left), self._read(right), self.read(other) if isinstance(other, Register) else None]
        value = compute(parse_opcode(f"setp.{form[1].lower()}.{'u' if form[2] else 's'}32"), inputs[:2])
        if (form[3], other) != ("AND", _TRUE):
            value = compute(parse_opcode(f"{form[3].lower()}.pred"), [value, inputs[2]])
        return self.result(value, inputs)

    def _access(self, base: str, bits: int, sources: tuple[Operand, ...]) -> Reading:
        place = sources[0].parts[-1] if isinstance(sources[0], Compound) else sources[0]  # past its descriptor
        pointer = displaced(self._pointer(place.base), place.offset) if isinstance(place, Address) else None
        opcode = parse_opcode("ld.global.v4.b32" if bits == 128 else f"ld.global.b{bits}")
        return self.store(pointer, opcode, self._read(sources[-1])) if base == "STG" else self.load(pointer, opcode)

    def _pointer(self, operand: Operand) -> Expression | None:
        match operand:
            case Literal(text):
                value = self._bank.get(bank_offset(text))
            case Compound("{", (Register() as low, Register() as high)) if self.reads[low] is self.reads[high]:
                value = self.read(low)
            case _:
                return None
        return value if value and value.kind == "address" else None

    def _read(self, operand: Operand, *, is_float: bool = False) -> Expression | None:
        """A 32-bit operand. One half of a longer value means nothing by itself."""
        match operand:
            case Register():
                value = self.read(operand)
            case Literal(text):
                value = _literal(text, is_float) or self._bank.get(bank_offset(text))
            case Compound("-", (inner,)) if positive := self._read(inner, is_float=is_float):
                value = compute(parse_opcode("neg.f32" if is_float else "neg.s32"), [positive])
                value = value and value._replace(epoch=positive.epoch)
            case _:
                return None
        return value if value and value.bits == 32 else None


@lru_cache(maxsize=4096)
def _literal(text: str, is_float: bool) -> Expression | None:
    text = "0" if text in ("RZ", "URZ") else text
    if is_float:
        bits = literal_bits(f"{text}.0" if text.lstrip("-").isdigit() else text, "f32")
        return bits and float_literal(bits)
    if text == "0" or _HEX.fullmatch(text):
        return number((int(text, 16) + (1 << 31)) % (1 << 32) - (1 << 31), 32)
    return builtin(name) if (name := builtin_name(text)) else None
