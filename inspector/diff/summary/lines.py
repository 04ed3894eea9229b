"""Counts the instructions that each source line gained and lost.

"X became Y" needs two instructions that differ in nothing but their opcode. Anything else was gained or lost.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

from inspector.diff.listing.lines import OPCODE, parts_of
from inspector.diff.summary.families import Family, family_of
from inspector.diff.summary.line_map import WHOLE_FUNCTION, LineMap, LinePair
from inspector.ir.expr import constant
from inspector.ir.printer import format_float
from inspector.lift.ptx.literals import is_number, literal_bits
from inspector.model.architecture import Arch
from inspector.model.changes import CodeChange, CountChange, LineChange, LoopChange, Replacement, Row
from inspector.model.code import Instruction
from inspector.reference.instructions import explain

_FEW_ROWS = 4

_Swap = tuple[str, str, str | None]  # the old and the new opcode, or number and the opcode that has it


class _Changes:
    """The changes collected for one pair of source lines."""

    def __init__(self) -> None:
        self.counts: tuple[Counter[Family], Counter[Family]] = Counter(), Counter()
        self.marked: dict[Family, Instruction] = {}  # with an example, from the new side if it has one
        self.replaced: Counter[_Swap] = Counter()
        self.swapped: Counter[Family] = Counter()  # what those add to the counts


def line_changes(
    code: CodeChange, line_map: LineMap, loops: Mapping[LinePair, LoopChange], unrolled: set[LinePair]
) -> tuple[LineChange, ...]:
    """`unrolled` has the lines inside loops whose unrolling changed, which multiplies their instruction counts."""
    found: defaultdict[LinePair, _Changes] = defaultdict(_Changes, {pair: _Changes() for pair in loops})
    replacements = _find_replacements(code, line_map)
    for row in code.rows:
        if replacement := replacements.get(id(row)):
            found[replacement[0]].replaced[replacement[1]] += 1
        for side, line in enumerate((row.old, row.new)):
            if line and line.instruction:
                changes, family = found[line_map.of(side, line.at)], family_of(line.instruction)
                if replacement:
                    changes.swapped[family] += 1 if side else -1
                    continue
                changes.counts[side][family] += 1
                if line.marks and (side or family not in changes.marked):
                    changes.marked[family] = line.instruction
    count_changes = _count(found, unrolled)
    lines = (
        _line_change(pair, found[pair], count_changes[pair], loops.get(pair))
        for pair in list(found | count_changes)
        if found[pair].replaced or count_changes[pair] or pair in loops or (found[pair].marked and pair not in unrolled)
    )
    return tuple(sorted(lines, key=lambda line: (line.at is None, line.at or ())))


def _count(found: Mapping[LinePair, _Changes], unrolled: set[LinePair]) -> defaultdict[LinePair, list[CountChange]]:
    """Decides which changes in instruction counts to report, and on which line.

    Compilers attribute the same instruction to different lines. So if one unedited line gained an operation and another
    lost it, only the function's total is reported. In a loop whose unrolling changed, an operation is reported only if
    it is new or gone.
    """
    count_changes: defaultdict[LinePair, list[CountChange]] = defaultdict(list)
    examples = {family: example for changes in found.values() for family, example in changes.marked.items()}
    for family, example in examples.items():
        counts = {pair: (changes.counts[0][family], changes.counts[1][family]) for pair, changes in found.items()}
        growth = {pair: new - old for pair, (old, new) in counts.items() if old != new}
        totals = sum(old for old, _ in counts.values()), sum(new for _, new in counts.values())
        # The listing may align a deleted line's instruction with an equal one nearby, and mark that one instead.
        reported = {
            pair: change
            for pair, change in growth.items()
            if family in found[pair].marked or (pair.old is None) != (pair.new is None)
        }
        unedited = [change for pair, change in growth.items() if not pair.is_edited]
        is_multiplied = all(totals) and not unrolled.isdisjoint(growth)
        if WHOLE_FUNCTION in growth or min(unedited, default=0) < 0 < max(unedited, default=0):
            reported = {pair: change for pair, change in reported.items() if pair.is_edited}
            if not is_multiplied and sum(unedited) != 0:
                swapped = sum(changes.swapped[family] for pair, changes in found.items() if pair != WHOLE_FUNCTION)
                reported[WHOLE_FUNCTION] = totals[1] - totals[0] + swapped
        for pair, change in reported.items():
            is_new_or_gone = not all(counts[pair] if pair.is_edited else totals) and not family.is_bookkeeping
            if change and (pair not in unrolled or is_new_or_gone):
                since = _since(found[pair].marked.get(family, example) if pair in found else example)
                count_changes[pair].append(CountChange(family.name, family.size, change, since, family.is_bookkeeping))
    return count_changes


def _since(instruction: Instruction) -> Arch | None:
    is_ptx = instruction.opcode[0].islower()
    return explain(instruction.opcode, "ptx", len(instruction.operands)).since if is_ptx else None


def _find_replacements(code: CodeChange, line_map: LineMap) -> dict[int, tuple[LinePair, _Swap]]:
    """Finds the rows that are one-for-one replacements, keyed by `id(row)`.

    SASS is excluded, because instructions that look alike may read different values. So is integer arithmetic in code
    that was rearranged, where a loop counter may have been reversed or a test negated along with its branch.
    """
    changed = [row for row in code.rows if row.kind == "changed"] if code.level == "ptx" else []
    found = {id(row): (row, *swap) for row in changed if (swap := _replacement(row, line_map))}
    is_rearranged = len(changed) - len(found) > _FEW_ROWS
    return {
        key: (pair, swap)
        for key, (row, pair, swap) in found.items()
        if pair.is_edited or not (is_rearranged and _is_bookkeeping(row))
    }


def _replacement(row: Row, line_map: LineMap) -> tuple[LinePair, _Swap] | None:
    """The replacement, if the two sides of the row differ only in the opcode or in one number."""
    old, new = row.old, row.new
    if not (old and new and old.instruction and new.instruction and len(new.parts) == 1 and old.parts == new.parts):
        return None
    pair, part = line_map.of(1, new.at), new.parts[0]
    before, after = (parts_of(instruction).get(part, "") for instruction in (old.instruction, new.instruction))
    if pair != line_map.of(0, old.at):
        return None
    if part == OPCODE:
        return pair, (before, after, None)
    if is_number(before) and is_number(after):
        return pair, (_readable(before), _readable(after), new.instruction.opcode)
    return None


def _is_bookkeeping(row: Row) -> bool:
    return all(family_of(line.instruction).is_bookkeeping for line in (row.old, row.new) if line and line.instruction)


def _readable(number: str) -> str:
    bits = literal_bits(number, "?") if number[:2].lower() in ("0f", "0d") else None
    return format_float(constant(bits.value, bits.width)) if bits else number


def _line_change(
    pair: LinePair, changes: _Changes, count_changes: list[CountChange], loop: LoopChange | None
) -> LineChange:
    others = (family for family in changes.marked if changes.counts[0][family] == changes.counts[1][family])
    return LineChange(
        old_at=pair.old,
        new_at=pair.new,
        is_edited=pair.is_edited,
        loop=loop,
        replaced=tuple(Replacement(old, new, count, within) for (old, new, within), count in changes.replaced.items()),
        count_changes=tuple(sorted(count_changes, key=lambda each: (each.is_bookkeeping, -abs(each.change)))),
        rearranged=tuple(
            dict.fromkeys(family.name for family in sorted(others, key=lambda family: family.is_bookkeeping))
        ),
    )
