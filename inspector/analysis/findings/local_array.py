"""A local array that the compiler placed in local memory instead of registers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from inspector.analysis.device.loops.finder import loops_in
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.ir.function import Function
from inspector.ir.operations import Address, Operation, Special, iter_registers
from inspector.lift.functions import function_of
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.model.code import Instruction, Routine, user_line
from inspector.model.findings import Finding, LocalArray
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.source.local_arrays import iter_local_arrays, owns_array
from inspector.source.scopes import Binding, Scopes
from inspector.source.syntax import text_of

# These keep data of their own in local memory, under the caller's line number.
_USES_LOCAL_MEMORY = re.compile(r"\b(?:printf|(?:sin|cos|tan|sincos|[jy][01n])f?)\s*\(")
_FRAME_POINTERS = {"%SP", "%SPL"}


class _Access(NamedTuple):
    at: Location
    operation: Operation
    depends_on: Literal["data", "loop", "constant"]  # what decides its index
    loop: Location | None  # the loop that its index depends on
    objects: set[Operation]  # the operations that take the address of an object in the stack frame


def iter_arrays_in_memory(inspection: Inspection, target: Target, scopes: Scopes) -> Iterator[Finding]:
    if target.ptx is None or target.is_debug_build:
        return
    stacks = {kernel.symbol: kernel.stack_bytes for kernel in target.kernels}
    arrays = cache(lambda: _arrays_by_line(scopes))  # seldom needed
    for function in target.ptx.functions:
        stack = stacks.get(function.symbol)
        if stack == 0 or not any(_is_local(instruction, "ld") for instruction in function.instructions):
            continue
        for array, accesses in _accesses_by_array(function_of(function), arrays(), inspection).items():
            # Unrolling cannot help an index that depends on data, so that one is blamed first.
            access = min(accesses, key=lambda each: ("data", "loop", "constant").index(each.depends_on))
            # An inlined helper knows the array by another name.
            at = user_line(access.operation.instruction.origin, inspection.user_files) or access.at
            name = text_of(array.name) if at == access.at else None
            yield LocalArray(
                name=text_of(array.name),
                is_member=not array.shape,
                function=parse_name(function.symbol).base,
                stack_bytes=stack,
                access_at=at,
                opcode=access.operation.instruction.opcode,
                subscript=None if access.depends_on == "constant" else _subscript(name, at, scopes),
                loop=access.loop,
                at=scopes.syntax.locate(array.name.start_byte),
                symbols=(function.symbol,) if function.kind == "entry" else (),
            )


def _is_local(instruction: Instruction, *bases: str) -> bool:
    opcode = parse_opcode(instruction.opcode)
    return opcode.space == "local" and opcode.base in bases


def _classify(at: Location, access: Operation, function: Function, inspection: Inspection) -> _Access:
    """Follows the address back through arithmetic, to loads, special registers and loop counters."""
    ssa = function.ssa

    def inputs(operation: Operation) -> list[Operation]:
        return ssa.writers(ssa.reads[operation].values()) if operation.role == "pure" else []

    address = (source for source in access.sources if isinstance(source, Address))
    steps = reachable(ssa.writers(ssa.reads[access][each] for a in address for each in iter_registers(a)), inputs)
    counters = [step for step in steps if step in reachable(inputs(step), inputs)]
    arguments = [step for step in steps if step.opcode.base == "ld" and step.opcode.space == "param"]
    objects = {step for step in steps if not _FRAME_POINTERS.isdisjoint(step.instruction.operands[1:])}
    is_varying = (step.role != "pure" or any(isinstance(each, Special) for each in step.sources) for step in steps)
    if any(varies and step not in arguments for step, varies in zip(steps, is_varying, strict=True)):
        return _Access(at, access, "data", None, objects)
    if counters:
        return _Access(at, access, "loop", _loop_of(counters, function.routine, inspection), objects)
    return _Access(at, access, "data" if arguments else "constant", None, objects)


def _loop_of(counters: list[Operation], function: Routine, inspection: Inspection) -> Location | None:
    """The innermost loop that advances one of the counters."""
    positions = {counter.position for counter in counters}
    loops = [loop for loop in loops_in(inspection, (function,))[0].loops if not positions.isdisjoint(loop.positions)]
    return max(loops, key=lambda loop: loop.depth).origin.at if loops else None


def _subscript(name: str | None, at: Location, scopes: Scopes) -> str | None:
    """A subscript of `name` on that line with an index that is not a literal, if all such have the same variables."""
    syntax, found = scopes.syntax, []
    for subscript in syntax.find("subscript_expression"):
        text = text_of(subscript)
        is_outermost = not (subscript.parent and subscript.parent.type == "subscript_expression")
        is_variable = re.search(r"\[[^\]]*(?<!\w)[A-Za-z_]", text)
        is_own = name in (None, re.split(r"\W", text)[0])
        if is_own and is_outermost and is_variable and syntax.locate(subscript.start_byte) == at:
            found.append(text)
    variables = {frozenset(re.findall(r"\b[A-Za-z_]\w*", text)) for text in found}
    return found[0] if len(variables) == 1 else None


def _arrays_by_line(scopes: Scopes) -> dict[Location, list[Binding]]:
    """The local arrays that each line names."""
    syntax = scopes.syntax
    busy = {row.at for row in syntax.rows if _USES_LOCAL_MEMORY.search(row.text)}
    indexed: set[Binding] = set()
    for subscript in syntax.find("subscript_expression"):
        if base := scopes.nearest(re.split(r"\W", text_of(subscript))[0], subscript):
            indexed.add(base)
            if _may_hide_an_array(base, scopes):
                busy.add(syntax.locate(subscript.start_byte))
    found: defaultdict[Location, list[Binding]] = defaultdict(list)
    for array in filter(lambda array: array.shape or array in indexed, iter_local_arrays(scopes)):
        for use in scopes.mentions_between(text_of(array.name), array.name.start_byte, array.scope.end_byte):
            if use.type != "field_identifier" and (at := syntax.locate(use.start_byte)) not in busy:
                found[at].append(array)
    return found


def _may_hide_an_array(base: Binding, scopes: Scopes) -> bool:
    """Whether `base` may alias a local array, as a view does, or a pointer after `pointer = values`."""
    if not base.is_local or base.owner.type != "declaration" or owns_array(base, scopes):
        return False
    sources = (scopes.nearest(name, base.name) for name in re.findall(r"\w+", text_of(base.declarator)))
    return not base.shape or any(source and source.is_local and owns_array(source, scopes) for source in sources)


def _accesses_by_array(
    function: Function, arrays: dict[Location, list[Binding]], inspection: Inspection
) -> dict[Binding, list[_Access]]:
    """A line that names several arrays counts only if it accesses as many objects, all with one kind of index."""
    by_line: dict[Location, list[_Access]] = {}
    for operation in function.ssa.reads:
        if _is_local(operation.instruction, "ld", "st"):
            at = next((frame.at for frame in operation.instruction.origin if frame.at in arrays), None)
            if at:
                by_line.setdefault(at, []).append(_classify(at, operation, function, inspection))
    found: dict[Binding, list[_Access]] = {}
    for at, accesses in by_line.items():
        named = list(dict.fromkeys(arrays[at]))
        objects = {each for access in accesses for each in access.objects}
        causes = {(access.depends_on, access.loop) for access in accesses}
        if len(named) == 1 or (len(objects) == len(named) and len(causes) == 1):
            for array in named:
                found.setdefault(array, []).extend(accesses)
    return found
