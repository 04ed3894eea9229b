"""Findings that rest on the device code: spills, arrays in local memory, and doubles that a literal brought."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from inspector.cxx.arithmetic import DOUBLE, FLOAT, Number, convert, parse_literal
from inspector.cxx.constants import Constants
from inspector.cxx.scopes import Binding, Scopes, binding_at, outermost_function
from inspector.cxx.syntax import declared_name, text_of
from inspector.cxx.tree import Node
from inspector.formats.names import parse_name
from inspector.model.code import Instruction, PtxFunction
from inspector.model.program import Target
from inspector.model.source import Finding, Location

_LOCAL_ACCESS = re.compile(r"(?:ld|st)\.(?:volatile\.)?local\b")
# These keep data of their own in local memory, under the caller's line number.
_USES_LOCAL_MEMORY = re.compile(r"\b(?:printf|(?:sin|cos|tan|sincos|[jy][01n])f?)\s*\(")
_DOUBLE_ARITHMETIC = re.compile(r"(?:add|sub|mul|fma|div|rcp|sqrt|min|max|neg|abs|setp)\..*f64$")
_STORES_DOUBLE = re.compile(r"st\.(?:global|shared)\..*f64$")
_TO_DOUBLE = re.compile(r"cvt\.(?:rn\.)?f64\.(?!f64|s64)")  # sinf and cosf themselves scale an s64 in double


def _is_debug_build(target: Target) -> bool:
    """-G keeps every variable in memory, and saves registers around calls that would have been inlined."""
    return target.ptx is not None and any("debug" in directive for directive in target.ptx.directives)


def iter_spills(target: Target) -> Iterator[Finding]:
    for kernel in () if _is_debug_build(target) else target.kernels:
        if kernel.spill_stores or kernel.spill_loads:
            names = dict.fromkeys(parse_name(symbol).base for symbol in kernel.spilling_callees)
            callees = ", ".join(f"`{name}`" for name in names)
            yield Finding(
                "register_spill",
                kernel.at,
                f"`{kernel.title}` spills registers to local memory.",
                f"On {target.arch}, ptxas reports {kernel.spill_stores:,} bytes of spill stores and "
                f"{kernel.spill_loads:,} of spill loads, with {kernel.registers} registers a thread."
                + (f" That counts the spills of {callees}, which it calls." if callees else ""),
                "Keep fewer values alive at once, or loosen any `__launch_bounds__` or `-maxrregcount`.",
                (kernel.symbol,),
            )


def iter_local_arrays(target: Target, device: Constants) -> Iterator[Finding]:
    if target.ptx is None or _is_debug_build(target):
        return
    stacks = {kernel.symbol: kernel.stack_bytes for kernel in target.kernels}
    arrays = cache(lambda: _arrays_by_line(device))  # seldom needed
    for function in target.ptx.functions:
        accesses = [i for i in function.instructions if _LOCAL_ACCESS.match(i.opcode)]
        if stacks.get(function.symbol) == 0 or not any(i.opcode.startswith("ld") for i in accesses):
            continue
        for array, (at, access) in _accessed_arrays(accesses, arrays()).items():
            stack = stacks.get(function.symbol)
            yield Finding(
                "local_array",
                device.scopes.syntax.locate(array.name.start_byte),
                f"The array `{text_of(array.name)}` is in local memory, not in registers.",
                f"Line {at.line} becomes `{access.opcode}`"
                + (f", and `{parse_name(function.symbol).base}` has a stack of {stack:,} bytes." if stack else "."),
                "Registers cannot be indexed: unroll so that every index is a constant, or use shared memory.",
                (function.symbol,) if function.kind == "entry" else (),
            )


def _arrays_by_line(device: Constants) -> dict[Location, list[Binding]]:
    """The local arrays that each line names."""
    scopes, syntax = device.scopes, device.scopes.syntax
    busy = {row.at for row in syntax.rows if _USES_LOCAL_MEMORY.search(row.text)}
    busy |= {syntax.locate(s.start_byte) for s in syntax.find("subscript_expression") if _may_hide_an_array(s, scopes)}
    found: defaultdict[Location, list[Binding]] = defaultdict(list)
    for name in dict.fromkeys(filter(None, map(declared_name, syntax.find("array_declarator")))):
        array = binding_at(name)
        if not array or array.owner.type != "declaration" or not array.is_local:
            continue
        is_shared = syntax.qualifiers(syntax.start_with_attributes(array.owner), array.owner.end_byte)
        if is_shared or array.specifiers & {"static", "extern"}:
            continue
        for use in scopes.mentions(text_of(name)):
            at = syntax.locate(use.start_byte)
            if at not in busy and array.name.start_byte <= use.start_byte < array.scope.end_byte:
                found[at].append(array)
    return found


def _may_hide_an_array(subscript: Node, scopes: Scopes) -> bool:
    """As `object.values[i]` may, and `pointer[i]` after `pointer = values`: the line's access could be that one."""
    local = scopes.look_up(re.split(r"\W", text_of(subscript))[0], subscript)
    if local is None or not local.is_local or local.owner.type != "declaration" or "array" in local.shape:
        return False
    sources = (scopes.look_up(name, local.name) for name in re.findall(r"\w+", text_of(local.declarator)))
    return not local.shape or any(source and source.is_local and "array" in source.shape for source in sources)


def _accessed_arrays(
    accesses: list[Instruction], arrays: dict[Location, list[Binding]]
) -> dict[Binding, tuple[Location, Instruction]]:
    """An access counts for an array only where its line names no other."""
    found: dict[Binding, tuple[Location, Instruction]] = {}
    for access in accesses:
        at = next((frame.at for frame in access.origin if frame.at in arrays), None)
        if at and len(set(arrays[at])) == 1:
            found.setdefault(arrays[at][0], (at, access))
    return found


def iter_double_literals(target: Target, device: Constants) -> Iterator[Finding]:
    literals = cache(lambda: _double_literals(device))  # seldom needed
    for function in target.ptx.functions if target.ptx else ():
        if "double" in str(parse_name(function.symbol)):
            continue
        for at, opcodes in _promoted_arithmetic(function).items():
            if node := literals().get(at):
                literal = text_of(node).lstrip("+-")
                examples = ", ".join(f"`{opcode}`" for opcode in list(dict.fromkeys(opcodes))[:3])
                yield Finding(
                    "double_literal",
                    at,
                    f"The literal `{literal}` brings double-precision arithmetic into float code.",
                    f"Its operands become doubles for {examples}.",
                    f"Write `{literal}f`, or cast to `double` if the precision is meant.",
                    (function.symbol,) if function.kind == "entry" else (),
                )


def _promoted_arithmetic(function: PtxFunction) -> dict[Location, list[str]]:
    """By line, the double arithmetic on values that all were narrower before."""
    found: defaultdict[Location, list[str]] = defaultdict(list)
    instructions = function.instructions
    if not any(i.opcode.startswith("cvt") and "f32" in i.opcode and "f64" in i.opcode for i in instructions):
        return found
    promoted: set[str] = set()
    constant: set[str] = set()
    for instruction in filter(lambda i: i.operands, instructions):
        result, *inputs = instruction.operands
        variable = [operand for operand in inputs if operand.startswith("%") and operand not in constant]
        if _TO_DOUBLE.match(instruction.opcode):
            promoted.add(result)
        elif instruction.opcode.startswith("mov") and inputs and inputs[0].startswith("0d"):
            constant.add(result)
        elif _DOUBLE_ARITHMETIC.match(instruction.opcode) and variable and promoted.issuperset(variable):
            promoted.add(result)
            if instruction.origin:
                found[instruction.origin[0].at].append(instruction.opcode)
        elif _STORES_DOUBLE.match(instruction.opcode) and instruction.origin:
            found.pop(instruction.origin[0].at, None)  # the double is wanted
    return found


def _double_literals(device: Constants) -> dict[Location, Node]:
    """One on each line that is an operand, in functions that do not ask for doubles themselves."""
    syntax = device.scopes.syntax
    exact: dict[Location, Node] = {}  # such as 0.5, which the compiler may have narrowed itself
    inexact: dict[Location, Node] = {}
    for literal in syntax.find("number_literal"):
        number = parse_literal(text_of(literal).lstrip("+-"))
        if number and number.type == DOUBLE and _is_operand(literal, device):
            function = outermost_function(literal)
            if function and not re.search(rb"\bdouble\b", function.text or b""):
                found = exact if convert(number, FLOAT).value == number.value else inexact
                found.setdefault(syntax.locate(literal.start_byte), literal)
    return exact | inexact


def _is_operand(node: Node, device: Constants) -> bool:
    """Of arithmetic that is left for run time, which that in `(float)(1.0 / 3.0)` is not."""
    while node.parent and _is_folded(node.parent, device):
        node = node.parent
    outer = node.parent
    if outer and outer.type == "assignment_expression":
        return text_of(outer.child_by_field_name("operator")) != "="
    return outer is not None and outer.type == "binary_expression"


def _is_folded(expression: Node, device: Constants) -> bool:
    if expression.type != "binary_expression":
        return expression.type in ("parenthesized_expression", "unary_expression")
    value = device.evaluate(text_of(expression), expression)
    return isinstance(value, Number) and value.value is not None
