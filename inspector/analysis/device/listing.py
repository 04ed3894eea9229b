"""What a listing shows beside each instruction of a PTX or SASS function."""

from collections import Counter
from collections.abc import Iterable, Sequence

from inspector.analysis.device.loops.finder import loops_of
from inspector.analysis.device.notes.annotator import Annotation, annotate
from inspector.analysis.session import Call, Session, derived
from inspector.ir.function import Function
from inspector.lift.functions import function_of
from inspector.lift.mix import work_of
from inspector.lift.ptx.references import References
from inspector.lift.sass.constants import disguised_constant
from inspector.lift.sass.liveness import live_registers, unknown_opcodes
from inspector.lift.scoreboards import awaited_operations
from inspector.model.code import Control, PtxFunction, Routine, SassFunction
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.model.source import FixedLocal
from inspector.reference.instructions import explain

_FEW_INSTRUCTIONS = 1000  # with fewer, forking costs more than it saves


class ListedInstruction(Record):
    note: str  # what it computes, as C++ in the source's names
    params: tuple[int, ...]  # the kernel's parameters that it reads
    sets: tuple[str, ...]  # registers
    uses: tuple[str, ...]
    target: int | None  # the position of the label that a direct branch goes to
    live: int | None  # the number of live registers, in a kernel's SASS
    is_call: bool
    control: Control | None
    awaits: tuple[int, ...]  # the addresses of the SASS instructions that it may wait for


class ListedFunction(Record):
    instructions: dict[int, ListedInstruction]  # by position in the function's body
    kinds: tuple[tuple[str, int], ...]  # how many instructions there are of each kind, most first
    unknown_opcodes: tuple[str, ...]  # those that keep live registers from being counted


@derived
def list_routine(session: Session, target: Target, routine: Routine) -> ListedFunction:
    definitions = (f for f in session.inspection.functions for fate in f.device if routine.symbol in fate.symbols)
    return list_function(function_of(routine), target, next((f.fixed_locals for f in definitions), ()))


def listing_job(target: Target, routine: Routine) -> list[Call]:
    """All that a listing needs of a routine."""
    return [Call(list_routine, (target, routine)), Call(loops_of, (routine,))]


def are_worth_forking_for(routines: Iterable[Routine]) -> bool:
    return sum(len(routine.body) for routine in routines) >= _FEW_INSTRUCTIONS


def list_function(function: Function, target: Target, fixed_locals: Sequence[FixedLocal]) -> ListedFunction:
    routine = function.routine
    kernel = next((kernel for kernel in target.kernels if kernel.symbol == routine.symbol), None)
    annotations = annotate(function, kernel, fixed_locals)
    is_ptx = isinstance(routine, PtxFunction)
    unknown = () if is_ptx else tuple(unknown_opcodes(function))
    live: dict[int, int] = {}
    if kernel and kernel.registers and not (is_ptx or unknown):  # the cubin has no register count for a device function
        live = live_registers(function, kernel.registers, max(each.registers or 0 for each in target.kernels))
    targets = branch_targets(function)
    awaited = {} if is_ptx else awaited_operations(function)
    instructions = {}
    for operation in function.operations:
        position = operation.position
        instructions[position] = ListedInstruction(
            *annotations.get(position, Annotation()),
            sets=tuple(register.name for register in operation.results if register),
            uses=tuple(register.name for register in operation.uses),
            target=targets.get(position),
            live=live.get(position),
            is_call=work_of(operation) == "call",
            control=routine.control_of(operation.instruction) if isinstance(routine, SassFunction) else None,
            awaits=tuple(each.instruction.position for each in awaited.get(operation, ())),
        )
    kinds = Counter(
        explain(each.opcode, "ptx" if is_ptx else "sass").kind if disguised_constant(each) is None else "move"
        for each in routine.instructions
    )
    return ListedFunction(instructions, tuple(kinds.most_common()), unknown)


def branch_targets(function: Function) -> dict[int, int]:
    """Maps the position of each direct branch to the position of its label."""
    end = len(function.routine.body)
    branches = (operation for operation in function.operations if len(operation.targets) == 1)
    return {branch.position: branch.targets[0] for branch in branches if branch.targets[0] < end}


def reached_symbols(inspection: Inspection) -> dict[str, set[str]]:
    """For each PTX function, the functions and variables that it may use on any architecture, and itself."""
    reached: dict[str, set[str]] = {}
    for module in (References(target.ptx) for target in inspection.targets if target.ptx):
        for symbol in module.functions:
            reached.setdefault(symbol, set()).update(module.reached_from([symbol]))
    return reached
