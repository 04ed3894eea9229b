"""What each line of the source gained and lost.

"X became Y" needs two instructions that differ in nothing but their opcode. Anything else was gained or lost.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

from inspector.analysis.device.notes.expressions import float_literal
from inspector.diff.listing.lines import OPCODE, parts_of
from inspector.diff.summary.families import Family, family_of
from inspector.diff.summary.places import WHOLE_FUNCTION, Place, Places
from inspector.lift.ptx.literals import is_number, literal_bits
from inspector.model.architecture import Arch
from inspector.model.changes import CodeChange, LineChange, LoopChange, Replacement, Row, Tally
from inspector.model.code import Instruction
from inspector.reference.instructions import explain

_FEW_ROWS = 4

_Swap = tuple[str, str, str | None]  # the old and the new opcode, or number and the opcode that has it


class _Changes:
    """Those of one place."""

    def __init__(self) -> None:
        self.counts: tuple[Counter[Family], Counter[Family]] = Counter(), Counter()
        self.marked: dict[Family, Instruction] = {}  # with an example, from the new side if it has one
        self.replaced: Counter[_Swap] = Counter()
        self.swapped: Counter[Family] = Counter()  # what those add to the counts


def line_changes(
    code: CodeChange, places: Places, loops: Mapping[Place, LoopChange], recounted: set[Place]
) -> tuple[LineChange, ...]:
    """`recounted` are the places within loops that changed shape, which multiplies whatever they hold."""
    found: defaultdict[Place, _Changes] = defaultdict(_Changes, {place: _Changes() for place in loops})
    replacements = _find_replacements(code, places)
    for row in code.rows:
        if told := replacements.get(id(row)):
            found[told[0]].replaced[told[1]] += 1
        for side, line in enumerate((row.old, row.new)):
            if line and line.instruction:
                changes, family = found[places.of(side, line.at)], family_of(line.instruction)
                if told:
                    changes.swapped[family] += 1 if side else -1
                    continue
                changes.counts[side][family] += 1
                if line.marks and (side or family not in changes.marked):
                    changes.marked[family] = line.instruction
    tallies = _count(found, recounted)
    lines = (
        _line_change(place, found[place], tallies[place], loops.get(place))
        for place in list(found | tallies)
        if found[place].replaced or tallies[place] or place in loops or (found[place].marked and place not in recounted)
    )
    return tuple(sorted(lines, key=lambda line: (line.at is None, line.at or ())))


def _count(found: Mapping[Place, _Changes], recounted: set[Place]) -> defaultdict[Place, list[Tally]]:
    """Compilers differ on which line an instruction is from.

    So where one line has more of an operation and another has less, only the function's total is told, unless the
    user edited the line. Of what a loop's new shape multiplies, it is told only that it is new or gone.
    """
    tallies: defaultdict[Place, list[Tally]] = defaultdict(list)
    examples = {family: example for changes in found.values() for family, example in changes.marked.items()}
    for family, example in examples.items():
        counts = {place: (changes.counts[0][family], changes.counts[1][family]) for place, changes in found.items()}
        growth = {place: new - old for place, (old, new) in counts.items() if old != new}
        totals = sum(old for old, _ in counts.values()), sum(new for _, new in counts.values())
        told = {place: change for place, change in growth.items() if family in found[place].marked}
        unedited = [change for place, change in growth.items() if not place.is_edited]
        is_multiplied = all(totals) and not recounted.isdisjoint(growth)
        if WHOLE_FUNCTION in growth or min(unedited, default=0) < 0 < max(unedited, default=0):
            told = {place: change for place, change in told.items() if place.is_edited}
            if not is_multiplied and sum(unedited) != 0:
                swapped = sum(changes.swapped[family] for place, changes in found.items() if place != WHOLE_FUNCTION)
                told[WHOLE_FUNCTION] = totals[1] - totals[0] + swapped
        for place, change in told.items():
            is_news = not all(counts[place] if place.is_edited else totals) and not family.is_plain
            if change and (place not in recounted or is_news):
                since = _since(found[place].marked.get(family, example) if place in found else example)
                tallies[place].append(Tally(family.name, family.size, change, since, family.is_plain))
    return tallies


def _since(instruction: Instruction) -> Arch | None:
    is_ptx = instruction.opcode[0].islower()
    return explain(instruction.opcode, "ptx", len(instruction.operands)).since if is_ptx else None


def _find_replacements(code: CodeChange, places: Places) -> dict[int, tuple[Place, _Swap]]:
    """By the identity of each row that is one.

    SASS that reads like its partner may still read other values. So may a step of integer arithmetic, where the code
    around it was rearranged: a counter that ran down now runs up, and a test is negated along with its branch.
    """
    changed = [row for row in code.rows if row.kind == "changed"] if code.level == "ptx" else []
    found = {id(row): (row, *told) for row in changed if (told := _replacement(row, places))}
    is_rearranged = len(changed) - len(found) > _FEW_ROWS
    return {
        key: (place, swap)
        for key, (row, place, swap) in found.items()
        if place.is_edited or not (is_rearranged and _is_plain(row))
    }


def _replacement(row: Row, places: Places) -> tuple[Place, _Swap] | None:
    """Where the two sides differ in just the opcode, or one number."""
    old, new = row.old, row.new
    if not (old and new and old.instruction and new.instruction and len(new.parts) == 1 and old.parts == new.parts):
        return None
    place, part = places.of(1, new.at), new.parts[0]
    before, after = (parts_of(instruction).get(part, "") for instruction in (old.instruction, new.instruction))
    if place != places.of(0, old.at):
        return None
    if part == OPCODE:
        return place, (before, after, None)
    if is_number(before) and is_number(after):
        return place, (_readable(before), _readable(after), new.instruction.opcode)
    return None


def _is_plain(row: Row) -> bool:
    return all(family_of(line.instruction).is_plain for line in (row.old, row.new) if line and line.instruction)


def _readable(number: str) -> str:
    bits = literal_bits(number, "?") if number[:2].lower() in ("0f", "0d") else None
    return float_literal(bits).text if bits else number


def _line_change(place: Place, changes: _Changes, tallies: list[Tally], loop: LoopChange | None) -> LineChange:
    others = (family for family in changes.marked if changes.counts[0][family] == changes.counts[1][family])
    return LineChange(
        old_at=place.old,
        new_at=place.new,
        is_edited=place.is_edited,
        loop=loop,
        replaced=tuple(Replacement(old, new, count, within) for (old, new, within), count in changes.replaced.items()),
        tallies=tuple(sorted(tallies, key=lambda tally: (tally.is_plain, -abs(tally.change)))),
        reworked=tuple(dict.fromkeys(family.name for family in sorted(others, key=lambda family: family.is_plain))),
    )
