"""How many general registers are live at each SASS instruction, counted as `nvdisasm -plr` counts them.

nvdisasm prints either these or source lines, and to run it twice would add a third to a small file's time. So its
rules are followed here, and the tests hold them against it. A set of registers is the bits of an integer.
"""

from collections.abc import Iterable
from functools import cache, reduce
from operator import or_

from inspector.ir.function import Function
from inspector.ir.operations import Operation, Register
from inspector.lift.sass.decode import CALLEE_SAVED
from inspector.lift.sass.opcodes import whole_form

_STACK_POINTER = 1 << 1
_READ_BY_CALL = 1 << 0 | _STACK_POINTER
_PRESERVED = sum(1 << number for number in CALLEE_SAVED)
_INDIRECT_JUMPS = ("BRX", "BRXU", "JMX", "JMXU")
_UNNAMED = 2  # a kernel is given this many registers more than it names

_Effect = tuple[Operation, int, int]  # with what it reads, and what it writes


def unknown_opcodes(function: Function) -> list[str]:
    """Those whose registers are not all known, or that jump by a table. With any, there is no count."""
    return sorted({o.opcode.base for o in function.operations if o.opcode.base in _INDIRECT_JUMPS or _is_vague(o)})


def _is_vague(operation: Operation) -> bool:
    """A load of 256 bits has a mask that may leave out some."""
    return whole_form(operation.instruction).widths is None or "256" in operation.opcode.modifiers


def live_registers(function: Function, registers: int, most_registers: int) -> dict[int, int]:
    """By position: those that an instruction reads or writes, and those that are read later.

    The kernel has `registers`, and the largest in its cubin `most_registers`.
    """
    effects = _effects(function.operations, registers, most_registers)
    counts: dict[int, int] = {}
    live_in: dict[int, int] = {}  # at each label
    is_settled = False
    while not is_settled:
        is_settled = True
        live, passed, exposed = _STACK_POINTER, _STACK_POINTER, 0
        for position in reversed(range(len(function.routine.body))):
            if position not in effects:
                # A guarded write ends a life too, but only at the label above it, and if no read lies between labels.
                live = passed = exposed | passed
                is_settled &= live == live_in.get(position)
                live_in[position], exposed = live, 0
                continue
            operation, read, written = effects[position]
            if not operation.falls_through:
                live, passed, exposed = _STACK_POINTER, _STACK_POINTER, 0
            elsewhere = reduce(or_, (live_in.get(target, 0) for target in operation.targets), 0)
            counts[position] = (live | elsewhere | read | written).bit_count()
            replaced = 0 if operation.guard else written
            live = (live | elsewhere) & ~replaced | read
            passed = (passed | elsewhere) & ~written
            exposed = exposed & ~replaced | read
    return counts


def _effects(operations: list[Operation], registers: int, most_registers: int) -> dict[int, _Effect]:
    """A call writes every register that the calling convention allows, and a return reads the rest."""
    preserved = _first(registers) & _PRESERVED
    has_return = any(operation.opcode.base == "RET" for operation in operations)
    columns = max(most_registers - _UNNAMED, preserved.bit_length() if has_return else 0)  # of nvdisasm's table
    scratch = _first(min(registers, columns)) & ~_PRESERVED

    def effect(operation: Operation) -> _Effect:
        read, written = _bits(operation.uses), _bits(operation.results)
        if operation.opcode.base == "CALL" and not operation.targets:
            return operation, read | _READ_BY_CALL, scratch
        return operation, read | preserved if operation.opcode.base == "RET" else read, written

    return {operation.position: effect(operation) for operation in operations}


def _first(count: int) -> int:
    return (1 << count) - 1


def _bits(registers: Iterable[Register | None]) -> int:
    return reduce(or_, (_bit(register.name) for register in registers if register), 0)


@cache
def _bit(name: str) -> int:
    return 1 << int(name[1:]) if name[0] == "R" else 0
