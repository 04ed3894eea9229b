"""Aligns the instructions of two PTX functions for a side-by-side listing.

The verdict is decided before this runs, so a poor alignment affects only which lines are highlighted.
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import takewhile

from msgspec import Struct, field

from inspector.diff.prove.congruence import Colours, Palette, loose_colours
from inspector.diff.prove.graph import without_negation
from inspector.diff.prove.numbering import Numbered
from inspector.diff.prove.program import Program
from inspector.diff.sequences import Key, Pair, align
from inspector.ir.expr import Expr
from inspector.ir.operations import UnreadableError
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.model.code import Directive, Instruction, Label, Statement


class Item(Struct, eq=False):
    side: int  # 0 for the old function and 1 for the new, in every list that has one thing for each
    statement: Statement
    operation: str  # its opcode, however it is spelled
    numbered: Numbered | None = None  # None for a label, a plain jump, and code that is never reached
    is_ordered: bool = False  # an effect, a branch or a label: these are aligned first
    is_needed: bool = False  # an effect depends on it, and it is no step of arithmetic that may be regrouped
    sources: list[Expr] = field(default_factory=list)  # the values of its source operands
    colour: Hashable = None
    inputs: tuple[int, ...] = ()  # the colours of its operands
    has_twin: bool = False  # the other side computes this too
    partner: "Item | None" = None
    marks: set[int] = field(default_factory=set)


_FLOATING = ("pure", "load")


class Alignment:
    def __init__(self, old: Program, new: Program) -> None:
        self.numberings = (old.numbering, new.numbering) if old.numbering and new.numbering else ()
        self.items = [dict(self._iter_items(side, program)) for side, program in enumerate((old, new))]
        self.colours: list[Colours] = [{}, {}]
        self.adopted: Colours = {}  # the new side's nodes that were given an old colour
        self._old_palette: Palette = {}
        self._colour(0, self._old_palette)
        self._line_up()

    def _iter_items(self, side: int, program: Program) -> Iterator[tuple[int, Item]]:
        by_position = self.numberings[side].numbered if self.numberings else {}
        for position, statement in program.statements:
            if numbered := by_position.get(position):
                opcode, role = numbered.operation.opcode, numbered.operation.role
                item = Item(side, statement, opcode.label, numbered, role not in _FLOATING)
                with suppress(UnreadableError):
                    item.sources = self.numberings[side].sources_of(numbered.operation)
                yield position, item
            elif isinstance(statement, Label):
                yield position, Item(side, statement, "label", is_ordered=True)
            elif isinstance(statement, Directive) and statement.text.endswith(";") and statement.text[0] != ".":
                yield position, Item(side, statement, "targets")  # of a jump table or a call through a pointer
            elif isinstance(statement, Instruction):
                opcode = parse_opcode(statement.opcode)
                yield position, Item(side, statement, opcode.label, None, opcode.role not in _FLOATING)

    def _colour(self, side: int, palette: Palette) -> None:
        if not self.numberings:
            for item in self.items[side].values():
                item.colour = str(item.statement)
            return
        graph = self.numberings[side].graph
        colours = self.colours[side] = loose_colours(graph, palette, self.adopted)
        for item in self.items[side].values():
            # A test is the same test when it is negated along with its branch.
            item.colour = colours[without_negation(item.numbered.value)] if item.numbered else item.operation
            item.inputs = tuple(colours[value] for value in item.sources)

    def _line_up(self) -> None:
        self._colour(1, dict(self._old_palette))
        old, new = (list(items.values()) for items in self.items)
        _find_twins(old, new)
        # Labels are all alike, so they are placed after the effects and branches, which are not.
        frame = align(
            [item for item in old if item.is_ordered],
            [item for item in new if item.is_ordered],
            [
                lambda item: item.colour if item.numbered else None,
                lambda item: item.operation if item.numbered else None,
                lambda item: item.colour,
            ],
        )
        self.rows: list[Pair[Item]] = []
        olds, news = iter(old), iter(new)
        for before, after in frame:
            if before and after:
                self.rows += _align_stretch(_take_until(before, olds), _take_until(after, news))
                self.rows.append((before, after))
        self.rows += _align_stretch(list(olds), list(news))
        for before, after in self.rows:
            if before:
                before.partner = after
            if after:
                after.partner = before

    def adopt(self) -> None:
        """Gives each changed value its old partner's colour, so that what follows from it looks unchanged."""
        for before, after in self.rows:
            if not (before and after and before.numbered and after.numbered):
                continue
            if before.is_needed and after.is_needed and before.colour != after.colour:
                self.adopted[after.numbered.value] = self.colours[0][before.numbered.value]
        if self.adopted:
            self._line_up()


def _take_until(end: Item, items: Iterator[Item]) -> list[Item]:
    """Consumes `end` too."""
    return list(takewhile(lambda item: item is not end, items))


def _find_twins(old: list[Item], new: list[Item]) -> None:
    for own, others in ((old, new), (new, old)):
        colours = {other.colour for other in others}
        for item in own:
            item.has_twin = item.colour in colours


def _align_stretch(old: list[Item], new: list[Item]) -> list[Pair[Item]]:
    """Aligns the code between two matched side effects. Loads match only here, since a store may change memory."""
    if list(map(_exactly, old)) == list(map(_exactly, new)):
        return list(zip(old, new, strict=True))
    _find_twins(_loads(old), _loads(new))
    keys: list[Key[Item]] = [
        _exactly,
        _operation_if_unmatched,
        _base_if_unmatched,
        lambda item: item.colour,
        _inputs_if_unmatched,
    ]
    return align(old, new, keys)


def _loads(items: list[Item]) -> list[Item]:
    return [item for item in items if item.numbered and item.numbered.operation.role == "load"]


def _exactly(item: Item) -> Hashable:
    return item.colour, item.operation


def _operation_if_unmatched(item: Item) -> str | None:
    """An instruction that only moved must not be paired with a different one."""
    return None if item.has_twin and not item.is_ordered else item.operation


def _base_if_unmatched(item: Item) -> str | None:
    operation = _operation_if_unmatched(item)
    return operation and operation.partition(".")[0]


def _inputs_if_unmatched(item: Item) -> tuple[int, ...] | None:
    """Another operation on the same two values, as `sub` for `add`."""
    return item.inputs if len(item.inputs) > 1 and not item.has_twin else None
