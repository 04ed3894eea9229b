"""Two PTX functions side by side, under their parameters, bounds and variables."""

from collections.abc import Collection, Iterator

from inspector.diff.align import align
from inspector.diff.blame import Marker
from inspector.diff.lines import (
    count_opcodes,
    innermost_loops,
    iter_rows,
    plain_line,
)
from inspector.diff.lineup import Lineup
from inspector.diff.opcodes import parse_opcode
from inspector.diff.program import Program
from inspector.model.changes import CodeChange, Row


def ptx_listing(old: Program, new: Program, code_differs: bool, user_files: Collection[str] | None) -> CodeChange:
    lineup = Lineup(old, new)
    if code_differs:
        Marker(lineup).mark_changes()
    rows = (*_iter_header_rows(old, new), *iter_rows(lineup.rows, user_files))
    if not code_differs:
        return CodeChange("ptx", rows)
    counts = count_opcodes(*(_iter_opcodes(program) for program in (old, new)))
    return CodeChange("ptx", rows, counts, innermost_loops(old.function.body), innermost_loops(new.function.body))


def _iter_opcodes(program: Program) -> Iterator[tuple[str, str]]:
    return ((parse_opcode(i.opcode).label, i.opcode) for i in program.function.instructions)


def _iter_header_rows(old: Program, new: Program) -> Iterator[Row]:
    for before, after in align(list(old.iter_header()), list(new.iter_header()), [lambda entry: entry[0]]):
        is_changed = not (before and after and before[1] == after[1])
        is_equal = before and after and before[2] == after[2]
        lines = (plain_line(entry[2], is_changed) if entry else None for entry in (before, after))
        yield Row("changed" if is_changed else "equal" if is_equal else "spelling", *lines)
