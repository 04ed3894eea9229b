"""What each line of the source gained and lost.

"X became Y" needs two instructions that differ in nothing but their opcode. Anything else was gained or lost.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from inspector.analysis.device.notes.expressions import float_literal
from inspector.diff.listing.lines import GUARD, OPCODE, WHOLE, parts_of
from inspector.diff.summary.families import Family, family_of
from inspector.diff.summary.places import Place, Places
from inspector.ir.ptx.literals import is_number, literal_bits
from inspector.model.changes import CodeChange, Line, LineChange, LoopChange, Replacement, Row, Tally
from inspector.model.code import Instruction
from inspector.reference.instructions import explain


class _Changes:
    """Those of one place."""

    def __init__(self) -> None:
        self.counts: tuple[Counter[Family], Counter[Family]] = Counter(), Counter()
        self.marked: dict[Family, Instruction] = {}  # with an example, from the new side if it has one
        self.replaced: Counter[tuple[str, str]] = Counter()
        self.constants: Counter[tuple[str, str, str]] = Counter()


def line_changes(
    code: CodeChange, places: Places, loops: Mapping[Place, LoopChange], recounted: set[Place]
) -> tuple[LineChange, ...]:
    """`recounted` are the places within loops that changed shape, which multiplies whatever they hold."""
    found: defaultdict[Place, _Changes] = defaultdict(_Changes, {place: _Changes() for place in loops})
    for row in code.rows:
        # SASS that reads like its partner may still read other values.
        if not (row.kind == "changed" and code.level == "ptx" and _is_replacement(row, places, found)):
            for side, line in enumerate((row.old, row.new)):
                if line and line.instruction:
                    changes, family = found[places.of(side, line.at)], family_of(line.instruction)
                    changes.counts[side][family] += 1
                    if line.marks and (side or family not in changes.marked):
                        changes.marked[family] = line.instruction
    growth: Counter[Family] = Counter()
    for changes in found.values():
        growth.update(changes.counts[1])
        growth.subtract(changes.counts[0])
    lines = []
    for place, changes in found.items():
        tallies = _iter_tallies(changes, None if place.is_edited else growth, place in recounted)
        if changes.marked or changes.replaced or changes.constants or place in loops:
            lines.append(_line_change(place, changes, dict(tallies), loops.get(place), place in recounted))
    return tuple(sorted(lines, key=lambda line: (line.at is None, line.at or ())))


def _is_replacement(row: Row, places: Places, found: Mapping[Place, _Changes]) -> bool:
    """Also notes it, where the two sides differ in just the opcode or one number."""
    old, new = row.old, row.new
    if not (old and new and old.instruction and new.instruction and len(new.parts) == 1 and old.parts == new.parts):
        return False
    place, part = places.of(1, new.at), new.parts[0]
    if place != places.of(0, old.at) or part in (WHOLE, GUARD):
        return False
    before, after = (_part(line, part) for line in (old, new))
    if part == OPCODE:
        found[place].replaced[before, after] += 1
    elif is_number(before) and is_number(after):
        found[place].constants[new.instruction.opcode, _readable(before), _readable(after)] += 1
    return part == OPCODE or (is_number(before) and is_number(after))


def _readable(number: str) -> str:
    bits = literal_bits(number, "?") if number[:2].lower() in ("0f", "0d") else None
    return float_literal(bits).text if bits else number


def _part(line: Line, part: int) -> str:
    return parts_of(line.instruction).get(part, "") if line.instruction else ""


def _iter_tallies(
    changes: _Changes, growth: Counter[Family] | None, is_recounted: bool
) -> Iterator[tuple[Family, Tally]]:
    """Compilers differ on which line an instruction is from, so the function's `growth` must bear a count out."""
    old, new = changes.counts
    for family, example in changes.marked.items():
        change = new[family] - old[family]
        is_borne_out = growth is None or growth[family] * change > 0
        if change and is_borne_out and not (is_recounted and old[family] and new[family]):
            is_ptx = example.opcode[0].islower()
            since = explain(example.opcode, "ptx", len(example.operands)).since if is_ptx else None
            yield family, Tally(family.name, family.size, change, since, family.is_plain)


def _line_change(
    place: Place, changes: _Changes, tallies: dict[Family, Tally], loop: LoopChange | None, is_recounted: bool
) -> LineChange:
    others = () if is_recounted else (family for family in changes.marked if family not in tallies)
    constants = {} if is_recounted else changes.constants
    return LineChange(
        old_at=place.old,
        new_at=place.new,
        is_edited=place.is_edited,
        loop=loop,
        replaced=(
            *(Replacement(old, new, count) for (old, new), count in changes.replaced.items()),
            *(Replacement(old, new, count, opcode) for (opcode, old, new), count in constants.items()),
        ),
        tallies=tuple(sorted(tallies.values(), key=lambda tally: (tally.is_plain, -abs(tally.change)))),
        reworked=tuple(dict.fromkeys(family.name for family in sorted(others, key=lambda family: family.is_plain))),
    )
