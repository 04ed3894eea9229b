"""Two SASS functions side by side, with addresses and the numbers of labels set aside."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from inspector.diff.listing.align import align
from inspector.diff.listing.lines import (
    GUARD,
    WHOLE,
    count_opcodes,
    differing_text,
    innermost_loops,
    iter_rows,
    parts_of,
)
from inspector.diff.prove.symbols import without_hashes
from inspector.ir.function import Function
from inspector.ir.operations import Operation, iter_registers
from inspector.model.changes import CodeChange
from inspector.model.code import Instruction, Label, SassFunction, Statement

_NAME = re.compile(r"\.L_\w+|[$\w]*(?:_INTERNAL_|_GLOBAL__N_|__nv_static_)[$\w]*")
_RELOCATED = re.compile(r"\(([$\w]+)")
_REGISTER = re.compile(r"\b(U?[RP]|B)(\d+)\b")
_SCHEDULING = re.compile(r"\.reuse\b")


@dataclass(slots=True, eq=False)
class _Item:
    statement: Statement
    shape: str  # its text with no register or label numbers
    writers: dict[int, list["_Item | None"]] = field(default_factory=dict)  # of each part's registers
    partner: "_Item | None" = None
    marks: set[int] = field(default_factory=set)


def machine_text(function: SassFunction) -> str:
    """Equal for equal instructions, wherever the function stands in its cubin."""
    labels = (statement.name for statement in function.body if isinstance(statement, Label))
    numbers = {name: f".L{index}" for index, name in enumerate(labels) if name.startswith(".L_")}
    text = "\n".join(map(str, function.body)).replace(function.symbol, "")
    return _NAME.sub(lambda name: numbers.get(name[0]) or without_hashes(name[0]), text)


def outside_names(function: SassFunction) -> list[str]:
    """The functions and variables that it leaves to the linker, as in "CALL.ABS `(f)" and "MOV R2, 32@lo(x)"."""
    own = {function.symbol, *(statement.name for statement in function.body if isinstance(statement, Label))}
    operands = (operand for instruction in function.instructions for operand in instruction.operands)
    names = _RELOCATED.findall(" ".join(operands))
    return [name for name in dict.fromkeys(names) if name not in own]


def sass_listing(old: SassFunction, new: SassFunction, user_files: Collection[str] | None) -> CodeChange:
    functions = Function(old), Function(new)
    before, after = map(_items, functions)
    rows = align(before, after, [lambda item: item.shape, _opcode, lambda item: _opcode(item).partition(".")[0]])
    for one, other in rows:
        if one and other:
            one.partner, other.partner = other, one
    _mark([*before, *after])
    counts = count_opcodes(_iter_opcodes(old), _iter_opcodes(new))
    return CodeChange("sass", tuple(iter_rows(rows, user_files)), counts, *map(innermost_loops, functions))


def _mark(items: list[_Item]) -> None:
    for item in items:
        item.marks = _changed_parts(item, item.partner) if item.partner else {WHOLE}
    if any(item.marks for item in items):
        return
    for item in items:  # so the registers are all that differs
        other = item.partner and item.partner.statement
        if isinstance(item.statement, Instruction) and isinstance(other, Instruction):
            item.marks = differing_text(item.statement, other)


def _iter_opcodes(function: SassFunction) -> Iterator[tuple[str, str]]:
    return ((instruction.opcode, instruction.opcode) for instruction in function.instructions)


def _opcode(item: _Item) -> str:
    return item.statement.opcode if isinstance(item.statement, Instruction) else "label"


@lru_cache(maxsize=4096)  # operands repeat themselves
def _shape(text: str) -> str:
    return _REGISTER.sub(r"\1", _NAME.sub(".L", _SCHEDULING.sub("", text)))


def _items(function: Function) -> list[_Item]:
    items = [_Item(statement, _shape(str(statement))) for statement in function.routine.body]
    for operation, reads in function.ssa.reads.items():
        first = len(operation.instruction.operands) - len(operation.sources)
        for part, operand in ((GUARD, operation.guard), *enumerate(operation.sources, first)):
            definitions = (reads[register] for register in iter_registers(operand)) if operand else ()
            writers = [items[writer.position] if isinstance(writer, Operation) else None for writer in definitions]
            items[operation.position].writers[part] = writers
    return items


def _changed_parts(item: _Item, other: _Item) -> set[int]:
    if not (isinstance(item.statement, Instruction) and isinstance(other.statement, Instruction)):
        return set()
    mine, theirs = parts_of(item.statement), parts_of(other.statement)
    changed = {part for part in {*mine, *theirs} if _shape(mine.get(part, "")) != _shape(theirs.get(part, ""))}
    for part in item.writers.keys() & other.writers.keys():
        # A writer with no partner is marked itself.
        pairs = zip(item.writers[part], other.writers[part], strict=False)
        if any(a and b and a.partner and b.partner and a.partner is not b for a, b in pairs):
            changed.add(part)
    return changed
