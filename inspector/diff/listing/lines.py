"""Turns aligned statements into the rows of a listing."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import Protocol

from inspector.diff.sequences import Pair, side_by_side
from inspector.model.changes import Line, OpcodeCount, Row, Span
from inspector.model.code import Instruction, Statement, user_line
from inspector.model.source import Location

GUARD, OPCODE, WHOLE = -1, -2, -3  # parts of an instruction; its operands are 0, 1, 2 and so on
_LONGEST_DECLARATION = 200  # characters


class Marked(Protocol):
    statement: Statement
    marks: set[int]


def iter_rows(pairs: Iterable[Pair[Marked]], user_files: Collection[str] | None) -> Iterator[Row]:
    for is_changed, run in groupby(pairs, key=_is_marked):
        for old, new in side_by_side(run):
            before = _line(old.statement, user_files, old.marks) if old else None
            after = _line(new.statement, user_files, new.marks) if new else None
            yield row_of(before, after, is_changed)


def row_of(old: Line | None, new: Line | None, is_changed: bool) -> Row:
    if is_changed:
        return Row("changed", old, new)
    return Row("equal" if old and new and old.text == new.text else "spelling", old, new)


def _is_marked(pair: Pair[Marked]) -> bool:
    old, new = pair
    return bool((old and old.marks) or (new and new.marks))


def _line(statement: Statement, user_files: Collection[str] | None, marked: Collection[int]) -> Line:
    text = str(statement)
    if not isinstance(statement, Instruction):
        return plain_line(text, bool(marked))
    if WHOLE in marked:
        marks: tuple[Span, ...] = ((0, len(text)),)
    else:
        marks = tuple(span for part, span in _spans(statement).items() if part in marked) if marked else ()
    return Line(text, marks, line_of(statement, user_files), statement, tuple(sorted(marked)))


def line_of(statement: Statement, user_files: Collection[str] | None) -> Location | None:
    return user_line(statement.origin, user_files) if isinstance(statement, Instruction) else None


def _spans(instruction: Instruction) -> dict[int, Span]:
    """The span of the guard, the opcode and each operand in the instruction's text."""
    spans: dict[int, Span] = {}
    start = 0
    if instruction.guard:
        spans[GUARD] = (0, len(f"@{instruction.guard}"))
        start = len(f"@{instruction.guard} ")
    spans[OPCODE] = (start, start + len(instruction.opcode))
    start += len(f"{instruction.opcode} ")
    for index, operand in enumerate(instruction.operands):
        spans[index] = (start, start + len(operand))
        start += len(f"{operand}, ")
    return spans


def parts_of(instruction: Instruction) -> dict[int, str]:
    return {GUARD: instruction.guard or "", OPCODE: instruction.opcode, **dict(enumerate(instruction.operands))}


def differing_text(one: Instruction, other: Instruction) -> set[int]:
    """The parts whose text differs."""
    mine, theirs = parts_of(one), parts_of(other)
    return {part for part in mine.keys() | theirs.keys() if mine.get(part) != theirs.get(part)}


def plain_line(text: str, is_marked: bool) -> Line:
    text = text if len(text) <= _LONGEST_DECLARATION else text[: _LONGEST_DECLARATION - 1] + "…"
    return Line(text, ((0, len(text)),) if is_marked else ())


def count_opcodes(old: Iterable[tuple[str, str]], new: Iterable[tuple[str, str]]) -> tuple[OpcodeCount, ...]:
    """From each instruction's (operation, spelling), the operations whose number differs."""
    spellings: dict[str, str] = {}
    counts: dict[str, list[int]] = {}
    for side, opcodes in enumerate((old, new)):
        for operation, spelling in opcodes:
            spellings.setdefault(operation, spelling)
            counts.setdefault(operation, [0, 0])[side] += 1
    differing = (OpcodeCount(spellings[operation], a, b) for operation, (a, b) in counts.items() if a != b)
    return tuple(sorted(differing, key=lambda count: count.opcode))
