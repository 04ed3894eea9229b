"""Two SASS functions side by side, ignoring addresses and label numbers."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from inspector.diff.listing.lines import (
    GUARD,
    WHOLE,
    count_opcodes,
    differing_text,
    iter_rows,
    parts_of,
)
from inspector.diff.machine_text import NUMBERED_NAME
from inspector.diff.sequences import align
from inspector.ir.function import Function
from inspector.ir.operations import Operation, iter_registers
from inspector.model.changes import CodeChange
from inspector.model.code import Instruction, Statement

_REGISTER = re.compile(r"\b(U?[RP]|B)(\d+)\b")
_SCHEDULING = re.compile(r"\.reuse\b")


@dataclass(slots=True, eq=False)
class _Item:
    statement: Statement
    shape: str  # its text with no register or label numbers
    writers: dict[int, list["_Item | None"]] = field(default_factory=dict)  # of each part's registers
    partner: "_Item | None" = None
    marks: set[int] = field(default_factory=set)


def sass_listing(old: Function, new: Function, user_files: Collection[str] | None) -> CodeChange:
    before, after = _items(old), _items(new)
    rows = align(before, after, [lambda item: item.shape, _opcode, lambda item: _opcode(item).partition(".")[0]])
    for one, other in rows:
        if one and other:
            one.partner, other.partner = other, one
    _mark([*before, *after])
    counts = count_opcodes(_iter_opcodes(old), _iter_opcodes(new))
    return CodeChange("sass", tuple(iter_rows(rows, user_files)), counts)


def _mark(items: list[_Item]) -> None:
    for item in items:
        item.marks = _changed_parts(item, item.partner) if item.partner else {WHOLE}
    if any(item.marks for item in items):
        return
    for item in items:  # only register numbers differ
        other = item.partner and item.partner.statement
        if isinstance(item.statement, Instruction) and isinstance(other, Instruction):
            item.marks = differing_text(item.statement, other)


def _iter_opcodes(function: Function) -> Iterator[tuple[str, str]]:
    return ((instruction.opcode, instruction.opcode) for instruction in function.routine.instructions)


def _opcode(item: _Item) -> str:
    return item.statement.opcode if isinstance(item.statement, Instruction) else "label"


@lru_cache(maxsize=4096)  # operands repeat themselves
def _shape(text: str) -> str:
    return _REGISTER.sub(r"\1", NUMBERED_NAME.sub(".L", _SCHEDULING.sub("", text)))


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
