"""Highlights each change at the instruction where it originates, and not in the values that depend on it."""

import re
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from inspector.diff.listing.alignment import Alignment, Item
from inspector.diff.listing.lines import GUARD, OPCODE, WHOLE, differing_text, parts_of
from inspector.diff.prove.numbering import Numbering
from inspector.formats.graph import reachable
from inspector.ir.expr import Op
from inspector.ir.operations import Operand, Operation, iter_registers
from inspector.ir.ssa import Definition, Phi
from inspector.model.code import Instruction

_NAME = re.compile(r"(?<![\w.])[%$A-Za-z_][$\w]*")
_MOST_DEFINITIONS = 64  # followed from one operand
_REGROUPED = {Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.OR, Op.XOR, Op.RESIZE, Op.CONCAT}


class ChangeMarker:
    def __init__(self, alignment: Alignment) -> None:
        self.alignment = alignment
        self.numberings, self.items = alignment.numberings, alignment.items
        self.all_items = [item for items in self.items for item in items.values()]

    def mark_changes(self) -> None:
        if self.numberings:
            self._find_needed()
            self.alignment.adopt()
            self._trace_back([item for item in self.all_items if self._is_suspect(item)])
        if not any(item.marks for item in self.all_items):
            self._mark_structure()

    def _find_needed(self) -> None:
        for side, numbering in enumerate(self.numberings):
            for item in self._used_items(side, numbering):
                if item.numbered and (item.is_ordered or not _may_be_regrouped(numbering, item.numbered.operation)):
                    item.is_needed = True

    def _used_items(self, side: int, numbering: Numbering) -> list[Item]:
        items, ssa = self.items[side], numbering.function.ssa

        def inputs(definition: Definition) -> Iterable[Definition]:
            if isinstance(definition, Phi):
                return definition.incoming
            return ssa.reads[definition].values() if definition else ()

        effects = (n.operation for n in numbering.numbered.values() if n.operation.role != "pure")
        used = set(reachable([*effects, *ssa.returned.values()], inputs))
        # A loop's step may affect nothing but the next iteration.
        colours, other_colours = self.alignment.colours[side], self.alignment.colours[1 - side]
        other_steps = {other_colours[step.node] for step in self.numberings[1 - side].phis.loop_steps}
        for step in numbering.phis.loop_steps:
            writer = step.definition
            if writer in used and isinstance(writer, Operation) and colours[step.node] not in other_steps:
                items[writer.position].is_needed = True
        return [items[definition.position] for definition in used if isinstance(definition, Operation)]

    def _is_suspect(self, item: Item) -> bool:
        if not (item.numbered and item.is_needed):
            return False
        if item.partner and item.partner.colour == item.colour:
            is_adopted = item.side == 1 and item.numbered.value in self.alignment.adopted
            return is_adopted and bool(self._differing_parts(item.partner, item))
        return item.is_ordered or not item.has_twin

    def _trace_back(self, suspects: list[Item]) -> None:
        """Follows each difference back through the arithmetic that leads to it."""
        seen: set[Item] = set()
        while suspects:
            item = suspects.pop()
            if item in seen or not item.numbered:
                continue
            other = item.partner
            seen.update((item, other or item))
            if not (other and other.numbered):
                item.marks.add(WHOLE)
                suspects += _unexplained(self._writers(item, None))
                continue
            for part in self._differing_parts(item, other):
                mine, theirs = self._writers(item, part), self._writers(other, part)
                has_like_writers = mine and {writer.partner for writer in mine} == set(theirs)
                if has_like_writers and _literals(item, part) == _literals(other, part):  # it starts further back
                    suspects += mine
                else:
                    item.marks.add(part)
                    other.marks.add(part)
                    suspects += _unexplained((*mine, *theirs))

    def _differing_parts(self, one: Item, other: Item) -> list[int]:
        mine, theirs = self._part_colours(one), self._part_colours(other)
        return [part for part in {*mine, *theirs} if mine.get(part) != theirs.get(part)]

    def _part_colours(self, item: Item) -> dict[int, Hashable]:
        parts: dict[int, Hashable] = {OPCODE: item.operation}
        if numbered := item.numbered:
            colours = self.alignment.colours[item.side]
            parts[GUARD] = None if numbered.guard is None else colours[numbered.guard]
            for index, value in enumerate(item.sources, _first_source(item)):
                parts[index] = colours[value]
        return parts

    def _writers(self, item: Item, part: int | None) -> list[Item]:
        """The instructions whose results reach one part of `item`, or any part."""
        if not item.numbered or part == OPCODE:
            return []
        ssa = self.numberings[item.side].function.ssa
        reads, operand = ssa.reads[item.numbered.operation], None if part is None else _source(item, part)
        registers = reads if part is None else iter_registers(operand) if operand else ()
        writers = ssa.writers((reads[register] for register in registers), at_most=_MOST_DEFINITIONS)
        return [self.items[item.side][writer.position] for writer in writers]

    def _mark_structure(self) -> None:
        """Marks differences in order or register use, for when both sides compute the same set of values."""
        for before, after in self.alignment.rows:
            for item in filter(None, (before, after)):
                if item.partner is None:
                    item.marks.add(WHOLE)
                elif isinstance(item.statement, Instruction) and isinstance(item.partner.statement, Instruction):
                    item.marks.update(self._rewired_parts(item, item.partner))
        if not any(item.marks for item in self.all_items):
            for item in self.all_items:
                if item.partner and str(item.statement) != str(item.partner.statement):
                    item.marks.add(WHOLE)

    def _rewired_parts(self, item: Item, other: Item) -> Iterator[int]:
        if not (isinstance(item.statement, Instruction) and isinstance(other.statement, Instruction)):
            return
        if not self.numberings:
            yield from differing_text(item.statement, other.statement)
            return
        for part in self._part_colours(item):
            if {writer.partner for writer in self._writers(item, part)} != set(self._writers(other, part)):
                yield part
        if item.colour != other.colour:
            yield from self._differing_parts(item, other)
        if item.operation.startswith("bra") and other.operation.startswith("bra"):
            target, others_target = self._target(item), self._target(other)
            if target and target.partner is not others_target:
                yield 0

    def _target(self, branch: Item) -> Item | None:
        name = str(branch.statement).rstrip(";").rpartition(" ")[2]
        return self._labels[branch.side].get(f"{name}:")

    @cached_property
    def _labels(self) -> list[dict[str, Item]]:
        return [{str(i.statement): i for i in items.values() if i.operation == "label"} for items in self.items]


def _may_be_regrouped(numbering: Numbering, operation: Operation) -> bool:
    """Whether it is a move or a step of integer arithmetic, which the other side may compute in other steps."""
    if operation.role != "pure":
        return False
    semantics = numbering.function.semantics(operation)
    operators = {node.op for _, value in semantics.assignments for node in value.walk() if node.operands}
    unpacks = len(operation.results) > 1 and operators <= {Op.RESIZE, Op.SHR}
    return not semantics.effect and (unpacks or operators <= _REGROUPED)


def _unexplained(writers: Iterable[Item]) -> list[Item]:
    """The intermediate arithmetic that only this side has. Needed instructions are examined separately."""
    return [writer for writer in writers if not (writer.has_twin or writer.is_needed)]


def _source(item: Item, part: int) -> Operand | None:
    if not item.numbered:
        return None
    operation = item.numbered.operation
    return operation.guard if part == GUARD else dict(enumerate(operation.sources, _first_source(item))).get(part)


def _first_source(item: Item) -> int:
    """The index of the first source operand."""
    if not (item.numbered and isinstance(item.statement, Instruction)) or item.numbered.operation.role == "branch":
        return 0
    return len(item.statement.operands) - len(item.numbered.operation.sources)


def _literals(item: Item, part: int) -> str:
    """An operand without its register names, which leaves an offset or a `!`."""
    text = parts_of(item.statement).get(part, "") if isinstance(item.statement, Instruction) else ""
    return _NAME.sub("", text).replace("+0]", "]")
