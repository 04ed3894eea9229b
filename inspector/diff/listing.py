"""Two PTX functions side by side, with each change marked where it starts.

The verdict is settled before this runs. Here a wrong guess costs only a mark too many or too few.
"""

import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from inspector.diff.align import align
from inspector.diff.congruence import Palette, loose_colours
from inspector.diff.lines import (
    GUARD,
    OPCODE,
    WHOLE,
    count_opcodes,
    differing_text,
    innermost_loops,
    iter_rows,
    plain_line,
)
from inspector.diff.numbering import Numbering, Trace
from inspector.diff.opcodes import Role, parse_opcode
from inspector.diff.operands import iter_registers
from inspector.diff.program import Program
from inspector.diff.registers import Definition
from inspector.model.changes import CodeChange, Row
from inspector.model.code import Instruction, Label, Statement

_NAME = re.compile(r"(?<![\w.])[%$A-Za-z_][$\w]*")
_MOST_DEFINITIONS = 64  # followed from one operand
_REGROUPED = {"add", "sub", "mul", "mad", "shl", "neg", "not", "or", "xor", "cvt", "mov"}


@dataclass(slots=True, eq=False)
class _Item:
    side: int
    statement: Statement
    operation: str  # its opcode, however it is spelled
    trace: Trace | None = None  # None for a label, a plain jump, and code that is never reached
    is_ordered: bool = False  # an effect, a branch or a label: these make the frame of the listing
    is_needed: bool = False  # an effect depends on it, and it is no step of arithmetic that may be regrouped
    colour: Hashable = None
    has_twin: bool = False  # the other side computes this too
    partner: "_Item | None" = None
    marks: set[int] = field(default_factory=set)


_Rows = list[tuple[_Item | None, _Item | None]]


def ptx_listing(old: Program, new: Program, code_differs: bool, user_files: Collection[str] | None) -> CodeChange:
    listing = _Listing(old, new)
    if code_differs:
        listing.mark_changes()
    rows = (*_iter_header_rows(old, new), *iter_rows(listing.rows, user_files))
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


class _Listing:
    def __init__(self, old: Program, new: Program) -> None:
        self.numberings = (old.numbering, new.numbering) if old.numbering and new.numbering else ()
        self.items = [dict(self._iter_items(side, program)) for side, program in enumerate((old, new))]
        self.colours: list[list[int]] = []
        self.adopted: dict[int, int] = {}
        self._line_up()

    def _iter_items(self, side: int, program: Program) -> Iterator[tuple[int, _Item]]:
        traces = self.numberings[side].traces if self.numberings else {}
        for position, statement in program.statements:
            if isinstance(statement, Label):
                yield position, _Item(side, statement, "label", is_ordered=True)
            elif isinstance(statement, Instruction):
                opcode, trace = parse_opcode(statement.opcode), traces.get(position)
                role = trace.operation.role if trace else opcode.role
                yield position, _Item(side, statement, opcode.label, trace, role not in (Role.PURE, Role.LOAD))

    def _line_up(self) -> None:
        palette: Palette = {}
        adoptions: tuple[dict[int, int], ...] = ({}, self.adopted)
        self.colours = [
            loose_colours(n.graph, palette, own) for n, own in zip(self.numberings, adoptions, strict=False)
        ]
        old, new = (list(items.values()) for items in self.items)
        for item in (*old, *new):
            item.partner = None
            if item.trace:
                # A test is the same test when it is negated along with its branch.
                value, _ = self.numberings[item.side].graph.positive(item.trace.value)
                item.colour = self.colours[item.side][value]
            else:
                item.colour = item.operation if self.numberings else str(item.statement)
        _find_twins(old, new)
        # Labels are all alike, so they are placed after the effects and branches, which are not.
        frame = align(
            [item for item in old if item.is_ordered],
            [item for item in new if item.is_ordered],
            [lambda i: i.colour if i.trace else None, lambda i: i.operation if i.trace else None, lambda i: i.colour],
        )
        self.rows: _Rows = []
        olds, news = iter(old), iter(new)
        for before, after in [*((a, b) for a, b in frame if a and b), (None, None)]:
            self.rows += _align_stretch(list(iter(olds.__next__, before)), list(iter(news.__next__, after)))
            self.rows += [(before, after)] if before else []
        for before, after in self.rows:
            if before and after:
                before.partner, after.partner = after, before

    def mark_changes(self) -> None:
        if self.numberings:
            self._find_needed()
            # What follows from a changed value should look unchanged, so the new value takes the old one's colour.
            for before, after in self.rows:
                if before and after and after.trace and after.is_needed and before.colour != after.colour:
                    self._adopt(before, after.trace)
            if self.adopted:
                self._line_up()
            self._blame([item for items in self.items for item in items.values() if self._is_suspect(item)])
        if not any(item.marks for items in self.items for item in items.values()):
            self._mark_structure()

    def _adopt(self, before: _Item, trace: Trace) -> None:
        if before.trace and before.is_needed:
            self.adopted[trace.value] = self.colours[0][before.trace.value]

    def _find_needed(self) -> None:
        for side, numbering in enumerate(self.numberings):
            for item in self._used_items(side, numbering):
                if item.trace and (item.is_ordered or not _may_be_regrouped(item.trace)):
                    item.is_needed = True

    def _used_items(self, side: int, numbering: Numbering) -> set[_Item]:
        items = self.items[side]
        used = {item for item in items.values() if item.trace and item.trace.operation.role is not Role.PURE}
        pending = [d for item in used if item.trace for d in item.trace.read.values()] + numbering.returned
        seen: set[Definition] = set()
        while pending:
            definition = pending.pop()
            if definition not in seen:
                seen.add(definition)
                pending += definition.merged or ()
                if definition.position is not None and (item := items[definition.position]) not in used:
                    used.add(item)
                    pending += item.trace.read.values() if item.trace else ()
        # A loop's step may show in nothing but the next round.
        steps = {self.colours[1 - side][node] for _, node in self.numberings[1 - side].registers.carried_definitions}
        for definition, node in numbering.registers.carried_definitions:
            if definition in seen and definition.position is not None and self.colours[side][node] not in steps:
                items[definition.position].is_needed = True
        return used

    def _is_suspect(self, item: _Item) -> bool:
        if not (item.trace and item.is_needed):
            return False
        if item.partner and item.partner.colour == item.colour:
            return (
                item.side == 1 and item.trace.value in self.adopted and self._differing_parts(item.partner, item) != []
            )
        return item.is_ordered or not item.has_twin

    def _blame(self, suspects: list[_Item]) -> None:
        """Follows each difference back through the arithmetic that leads to it."""
        seen: set[_Item] = set()
        while suspects:
            item = suspects.pop()
            if item in seen or not item.trace:
                continue
            other = item.partner
            seen.update((item, other or item))
            if not (other and other.trace):
                item.marks.add(WHOLE)
                suspects += (w for w in self._writers(item, None) if not (w.has_twin or w.is_needed))
                continue
            for part in self._differing_parts(item, other):
                mine, theirs = self._writers(item, part), self._writers(other, part)
                is_inherited = (
                    mine
                    and {w.partner for w in mine} == set(theirs)
                    and _literals(item, part) == _literals(other, part)
                )
                if is_inherited:
                    suspects += mine
                else:
                    item.marks.add(part)
                    other.marks.add(part)
                    suspects += (w for w in (*mine, *theirs) if not (w.has_twin or w.is_needed))

    def _differing_parts(self, one: _Item, other: _Item) -> list[int]:
        mine, theirs = self._part_colours(one), self._part_colours(other)
        return [part for part in {*mine, *theirs} if mine.get(part) != theirs.get(part)]

    def _part_colours(self, item: _Item) -> dict[int, Hashable]:
        parts: dict[int, Hashable] = {OPCODE: item.operation}
        if trace := item.trace:
            colours = self.colours[item.side]
            parts[GUARD] = None if trace.guard is None else colours[trace.guard]
            for index, value in enumerate(trace.sources[: len(trace.operation.sources)], _first_source(item)):
                parts[index] = colours[value]
        return parts

    def _writers(self, item: _Item, part: int | None) -> list[_Item]:
        """The instructions whose results reach one part of `item`, or any part."""
        if not item.trace or part == OPCODE:
            return []
        operation = item.trace.operation
        if part is None:
            pending = list(item.trace.read.values())
        else:
            operand = (
                operation.guard if part == GUARD else dict(enumerate(operation.sources, _first_source(item))).get(part)
            )
            pending = [item.trace.read[r] for r in iter_registers(operand) if r in item.trace.read] if operand else []
        seen = set(pending)
        for definition in pending:  # which grows on the way, up to a point
            if len(pending) < _MOST_DEFINITIONS:
                fresh = [merged for merged in definition.merged or () if merged not in seen]
                seen.update(fresh)
                pending += fresh
        return [self.items[item.side][d.position] for d in pending if d.position is not None]

    def _mark_structure(self) -> None:
        """Both sides hold the same values, so what differs is where they stand, or which register takes which."""
        for before, after in self.rows:
            for item in filter(None, (before, after)):
                if item.partner is None:
                    item.marks.add(WHOLE)
                elif isinstance(item.statement, Instruction) and isinstance(item.partner.statement, Instruction):
                    item.marks.update(self._rewired_parts(item, item.partner))
        if not any(item.marks for items in self.items for item in items.values()):
            for item in (item for items in self.items for item in items.values()):
                if item.partner and str(item.statement) != str(item.partner.statement):
                    item.marks.add(WHOLE)

    def _rewired_parts(self, item: _Item, other: _Item) -> Iterator[int]:
        if not (isinstance(item.statement, Instruction) and isinstance(other.statement, Instruction)):
            return
        if not self.numberings:
            yield from differing_text(item.statement, other.statement)
            return
        for part in self._part_colours(item):
            if {writer.partner for writer in self._writers(item, part)} != set(self._writers(other, part)):
                yield part
        yield from self._differing_parts(item, other) if item.colour != other.colour else ()
        if item.operation.startswith("bra") and other.operation.startswith("bra"):
            target, others_target = self._target(item), self._target(other)
            if target and target.partner is not others_target:
                yield 0

    def _target(self, branch: _Item) -> _Item | None:
        name = str(branch.statement).rstrip(";").rpartition(" ")[2]
        return self._labels[branch.side].get(f"{name}:")

    @cached_property
    def _labels(self) -> list[dict[str, _Item]]:
        return [{str(i.statement): i for i in items.values() if i.operation == "label"} for items in self.items]


def _may_be_regrouped(trace: Trace) -> bool:
    opcode = trace.operation.opcode
    is_exact = opcode.base == "mov" or all(name[0] in "bsup" and name != "bf16" for name in opcode.types)
    return trace.operation.role is Role.PURE and opcode.base in _REGROUPED and is_exact


def _first_source(item: _Item) -> int:
    if not (item.trace and isinstance(item.statement, Instruction)) or item.trace.operation.role is Role.BRANCH:
        return 0
    return len(item.statement.operands) - len(item.trace.operation.sources)


def _literals(item: _Item, part: int) -> str:
    """What an operand says besides its registers: an offset, or a `!`."""
    if not isinstance(item.statement, Instruction):
        return ""
    text = item.statement.guard if part == GUARD else dict(enumerate(item.statement.operands)).get(part)
    return _NAME.sub("", text or "").replace("+0]", "]")


def _find_twins(old: list[_Item], new: list[_Item]) -> None:
    for own, others in ((old, new), (new, old)):
        colours = {other.colour for other in others}
        for item in own:
            item.has_twin = item.colour in colours


def _align_stretch(old: list[_Item], new: list[_Item]) -> _Rows:
    """What stands between two matched effects. A load has a twin only here: elsewhere it reads other memory."""
    _find_twins(*([i for i in side if i.trace and i.trace.operation.role is Role.LOAD] for side in (old, new)))
    return align(
        old,
        new,
        [
            lambda i: (i.colour, i.operation),
            lambda i: None if i.has_twin and not i.is_ordered else i.operation,
            lambda i: None if i.has_twin and not i.is_ordered else i.operation.partition(".")[0],
            lambda i: i.colour,
        ],
    )
