"""A local array that the compiler placed in local memory instead of registers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from inspector.cxx.constants import Constants
from inspector.cxx.local_arrays import iter_local_arrays, owns_array
from inspector.cxx.scopes import Binding, Scopes
from inspector.cxx.syntax import text_of
from inspector.formats.names import parse_name
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.model.code import Instruction
from inspector.model.findings import Finding, LocalArray
from inspector.model.program import Target
from inspector.model.source import Location

# These keep data of their own in local memory, under the caller's line number.
_USES_LOCAL_MEMORY = re.compile(r"\b(?:printf|(?:sin|cos|tan|sincos|[jy][01n])f?)\s*\(")


def iter_arrays_in_memory(target: Target, device: Constants) -> Iterator[Finding]:
    if target.ptx is None or target.is_debug_build:
        return
    stacks = {kernel.symbol: kernel.stack_bytes for kernel in target.kernels}
    arrays = cache(lambda: _arrays_by_line(device.scopes))  # seldom needed
    for function in target.ptx.functions:
        stack = stacks.get(function.symbol)
        accesses = [] if stack == 0 else [i for i in function.instructions if _is_local(i, "ld", "st")]
        if not any(_is_local(access, "ld") for access in accesses):
            continue
        for array, (at, access) in _accessed_arrays(accesses, arrays()).items():
            yield LocalArray(
                name=text_of(array.name),
                is_member=not array.shape,
                function=parse_name(function.symbol).base,
                stack_bytes=stack,
                access_at=at,
                opcode=access.opcode,
                at=device.scopes.syntax.locate(array.name.start_byte),
                symbols=(function.symbol,) if function.kind == "entry" else (),
            )


def _is_local(instruction: Instruction, *bases: str) -> bool:
    opcode = parse_opcode(instruction.opcode)
    return opcode.space == "local" and opcode.base in bases


def _arrays_by_line(scopes: Scopes) -> dict[Location, list[Binding]]:
    """The local arrays that each line names."""
    syntax = scopes.syntax
    busy = {row.at for row in syntax.rows if _USES_LOCAL_MEMORY.search(row.text)}
    indexed: set[Binding] = set()
    for subscript in syntax.find("subscript_expression"):
        if base := scopes.look_up(re.split(r"\W", text_of(subscript))[0], subscript):
            indexed.add(base)
            if _may_hide_an_array(base, scopes):
                busy.add(syntax.locate(subscript.start_byte))
    found: defaultdict[Location, list[Binding]] = defaultdict(list)
    for array in filter(lambda array: array.shape or array in indexed, iter_local_arrays(scopes)):
        for use in scopes.mentions_between(text_of(array.name), array.name.start_byte, array.scope.end_byte):
            if (at := syntax.locate(use.start_byte)) not in busy:
                found[at].append(array)
    return found


def _may_hide_an_array(base: Binding, scopes: Scopes) -> bool:
    """Whether `base` may alias a local array, as a view does, or a pointer after `pointer = values`."""
    if not base.is_local or base.owner.type != "declaration" or owns_array(base, scopes):
        return False
    sources = (scopes.look_up(name, base.name) for name in re.findall(r"\w+", text_of(base.declarator)))
    return not base.shape or any(source and source.is_local and owns_array(source, scopes) for source in sources)


def _accessed_arrays(
    accesses: list[Instruction], arrays: dict[Location, list[Binding]]
) -> dict[Binding, tuple[Location, Instruction]]:
    """An access is attributed to an array only if its line mentions no other array."""
    found: dict[Binding, tuple[Location, Instruction]] = {}
    for access in accesses:
        at = next((frame.at for frame in access.origin if frame.at in arrays), None)
        if at and len(set(arrays[at])) == 1:
            found.setdefault(arrays[at][0], (at, access))
    return found
