"""Induction variables: the registers that every turn of a loop moves by one constant."""

from inspector.ir.loops import Loop
from inspector.ir.operations import Compound, Literal, Operand, Operation, Register
from inspector.ir.ssa import Definition, Phi, Ssa
from inspector.lift.ptx.literals import parse_integer
from inspector.lift.ptx.opcodes import is_integer

_SUMS = {"add", "mov", "IADD", "IADD3", "IADD32I", "VIADD", "MOV"}
_WIDENINGS = {"cvt", "cvta"}
_TESTS = {"setp", "ISETP"}


class Induction:
    """`steps` has the size of each variable's step, and `counters` of those that decide when the loop ends."""

    def __init__(self, loop: Loop, ssa: Ssa) -> None:
        self._ssa, self._header = ssa, loop.header
        self.steps: dict[Phi, int] = {}
        for register, phi in ssa.phis.get(loop.header, {}).items():
            ways = zip(loop.header.predecessors, phi.incoming, strict=True)
            ends = {self._trace(register, definition) for source, definition in ways if source in loop.latches}
            if len(ends) == 1 and (end := ends.pop()) and end[0] is phi and end[1]:
                self.steps[phi] = abs(end[1])
        self.counters = {
            self.steps[start[0]]
            for branch in loop.exits
            for test in ssa.reads[branch].values()
            if isinstance(test, Operation) and test.opcode.base in _TESTS
            for register, definition in ssa.reads[test].items()
            if (start := self._trace(register, definition)) and start[0] in self.steps
        }

    def _trace(self, register: Register, definition: Definition) -> tuple[Phi, int] | None:
        """The value as one of the header's phis and a constant."""
        offset = 0
        while isinstance(definition, Operation):
            if not (term := _as_sum(definition)) or definition.results[:1] != (register,):
                return None
            register, offset = term[0], offset + term[1]
            definition = self._ssa.reads[definition][register]
        return (definition, offset) if definition and definition.block is self._header else None


def _as_sum(operation: Operation) -> tuple[Register, int] | None:
    """Its result as one register and a constant. Of a wide SASS value, that is the low half."""
    opcode = operation.opcode
    is_sum = opcode.base in _SUMS or (opcode.base == "IMAD" and "MOV" in opcode.modifiers)
    if operation.guard or "X" in opcode.modifiers or not all(map(is_integer, opcode.types)):
        return None
    if not (is_sum or opcode.base in _WIDENINGS):
        return None
    terms = [_low_half(source) for source in operation.sources]
    registers = [term for term in terms if isinstance(term, Register)]
    numbers = [_number(term.text) for term in terms if isinstance(term, Literal)]
    if len(registers) != 1 or len(numbers) != len(terms) - 1 or None in numbers:
        return None
    return registers[0], sum(filter(None, numbers))


def _low_half(operand: Operand) -> Operand:
    return operand.parts[0] if isinstance(operand, Compound) and operand.shape == "{" else operand


def _number(text: str) -> int | None:
    number = 0 if text in ("RZ", "URZ") else parse_integer(text)
    return number - (1 << 32) if number and 1 << 31 <= number < 1 << 32 else number  # `VIADD` prints no sign
