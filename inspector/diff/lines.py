"""Statements as the lines of a listing."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import Protocol

from inspector.diff.align import side_by_side
from inspector.model.changes import Line, OpcodeCount, Row, Span
from inspector.model.code import Instruction, Label, Statement

GUARD, OPCODE, WHOLE = -1, -2, -3  # parts of an instruction; its operands are 0, 1, 2 and so on
_LONGEST_DECLARATION = 200  # characters


class Marked(Protocol):
    statement: Statement
    marks: set[int]


def iter_rows(
    pairs: Iterable[tuple[Marked | None, Marked | None]], user_files: Collection[str] | None
) -> Iterator[Row]:
    for is_changed, run in groupby(pairs, key=_is_marked):
        for old, new in side_by_side(list(run)):
            before = _line(old.statement, user_files, old.marks) if old else None
            after = _line(new.statement, user_files, new.marks) if new else None
            is_equal = before and after and before.text == after.text
            yield Row("changed" if is_changed else "equal" if is_equal else "spelling", before, after)


def _is_marked(pair: tuple[Marked | None, Marked | None]) -> bool:
    old, new = pair
    return bool((old and old.marks) or (new and new.marks))


def _line(statement: Statement, user_files: Collection[str] | None, parts: Collection[int] = ()) -> Line:
    """`parts` are marked. With no `user_files`, any file will do for the source line."""
    text = str(statement)
    if not isinstance(statement, Instruction):
        return plain_line(text, bool(parts))
    at = None
    if statement.origin:
        at = next((f.at for f in statement.origin if user_files is None or f.at.file in user_files), None)
    if not parts or WHOLE in parts:
        return Line(text, ((0, len(text)),) if parts else (), at)
    start = len(statement.guard) + 2 if statement.guard else 0
    spans: dict[int, Span] = {GUARD: (0, start - 1)} if statement.guard else {}
    spans[OPCODE] = (start, start + len(statement.opcode))
    start += len(statement.opcode) + 1
    for index, operand in enumerate(statement.operands):
        spans[index] = (start, start + len(operand))
        start += len(operand) + 2
    return Line(text, tuple(span for part, span in spans.items() if part in parts), at)


def differing_text(one: Instruction, other: Instruction) -> set[int]:
    """The parts that are not spelled alike."""
    parts = {GUARD: (one.guard, other.guard), OPCODE: (one.opcode, other.opcode)}
    parts |= dict(enumerate(zip_longest(one.operands, other.operands)))
    return {part for part, (mine, theirs) in parts.items() if mine != theirs}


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


def innermost_loops(body: Sequence[Statement]) -> tuple[int, ...]:
    """The instructions in each stretch from a label to a branch back to it that holds no other."""
    labels: dict[str, int] = {}
    lengths: list[int] = []
    seen = last_end = 0
    for statement in body:
        if isinstance(statement, Label):
            labels[statement.name] = seen
        elif isinstance(statement, Instruction):
            seen += 1
            if statement.opcode.lower().startswith("bra") and statement.operands:
                start = labels.get(statement.operands[-1].strip("`()"), -1)
                if start >= last_end:
                    lengths.append(seen - start)
                    last_end = seen
    return tuple(lengths)
