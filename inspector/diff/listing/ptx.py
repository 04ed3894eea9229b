"""Two PTX functions side by side, under their parameters, bounds and variables."""

from collections.abc import Collection, Iterator

from inspector.diff.listing.alignment import Alignment
from inspector.diff.listing.lines import count_opcodes, iter_rows, plain_line, row_of
from inspector.diff.listing.marking import ChangeMarker
from inspector.diff.prove.program import Program
from inspector.diff.sequences import align
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.model.changes import CodeChange, Row


def ptx_listing(old: Program, new: Program, code_differs: bool, user_files: Collection[str] | None) -> CodeChange:
    alignment = Alignment(old, new)
    if code_differs:
        ChangeMarker(alignment).mark_changes()
    rows = (*_iter_header_rows(old, new), *iter_rows(alignment.rows, user_files))
    if not code_differs:
        return CodeChange("ptx", rows)
    counts = count_opcodes(_iter_opcodes(old), _iter_opcodes(new))
    return CodeChange("ptx", rows, counts)


def _iter_opcodes(program: Program) -> Iterator[tuple[str, str]]:
    return ((parse_opcode(i.opcode).label, i.opcode) for i in program.function.instructions)


def _iter_header_rows(old: Program, new: Program) -> Iterator[Row]:
    for before, after in align(list(old.iter_header()), list(new.iter_header()), [lambda part: part.identity]):
        is_changed = not (before and after and before.shape == after.shape)
        old_line = plain_line(before.text, is_changed) if before else None
        new_line = plain_line(after.text, is_changed) if after else None
        yield row_of(old_line, new_line, is_changed)
