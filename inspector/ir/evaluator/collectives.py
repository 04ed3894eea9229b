"""Steps that threads do together: barriers, shuffles and votes. A lane that is not followed gives an unknown."""

from collections.abc import Callable, Iterator
from functools import partial
from functools import reduce as fold

from inspector.ir.evaluator.integers import integer_rule
from inspector.ir.evaluator.slots import Slots
from inspector.ir.evaluator.trace import Barrier
from inspector.ir.evaluator.values import in_lane, lanes_of, lanewise, unknown_among
from inspector.ir.evaluator.warp import Step, Warp
from inspector.ir.operations import Operation
from inspector.lift.ptx.opcodes import parse_opcode

# From the lanes that say yes and those that are asked.
_VOTES: dict[str, Callable[[int, int], int]] = {
    "ballot": lambda yes, asked: yes,
    "any": lambda yes, asked: int(yes != 0),
    "or": lambda yes, asked: int(yes != 0),
    "all": lambda yes, asked: int(yes == asked),
    "and": lambda yes, asked: int(yes == asked),
    "uni": lambda yes, asked: int(yes in (0, asked)),
    "popc": lambda yes, asked: yes.bit_count(),
}


def barrier(operation: Operation, slots: Slots) -> Step:
    modifiers = operation.opcode.modifiers
    count = next((_VOTES[name] for name in modifiers if name in _VOTES), None)
    is_for_all = "cluster" not in modifiers and "arrive" not in modifiers and len(operation.sources) == 1 + bool(count)

    def of_warp(warp: Warp) -> None:
        warp.record(Barrier, operation)
        if not warp.is_whole:
            warp.block.forget(("global", "shared"))

    def of_block(warp: Warp) -> Iterator[None]:
        warp.record(Barrier, operation)
        if warp.doubt or not is_for_all:
            warp.block.is_whole = False
        if warp.block.is_whole:
            yield
        if not warp.block.is_whole:
            warp.block.forget(("global", "shared"))

    if not count:
        return of_warp if "warp" in modifiers else of_block
    (source, is_negated), result = slots.predicate(operation.sources[-1]), slots.of(operation.results[0])

    def counting(warp: Warp) -> Iterator[None]:
        yes, unknown, reason = warp.test(warp.registers[source], is_negated)
        votes = warp.block.votes
        votes.append((yes << 32 * warp.index, warp.mask << 32 * warp.index, reason if unknown else 0))
        yield from of_block(warp)
        ayes, asked, reasons = zip(*votes, strict=True)
        if min(reasons) < 0:
            warp.write(result, unknown_among(reasons))
        else:
            warp.write(result, count(sum(ayes), sum(asked)) if warp.block.is_whole else warp.absent(operation, yes))

    return counting


def wait(operation: Operation, slots: Slots) -> "Step | None":
    """A wait on an `mbarrier` succeeds, as it does in the end."""
    if operation.opcode.modifiers[0] not in ("try_wait", "test_wait") or len(operation.results) != 1:
        return None
    result = slots.of(operation.results[0])

    def step(warp: Warp) -> None:
        warp.record(Barrier, operation)
        warp.block.is_whole = False
        warp.block.forget(("global", "shared"))
        warp.write(result, 1)

    return step


def source_lane(mode: str, lane: int, distance: int, clamp: int) -> int | None:
    segment = clamp >> 8 & 31
    first = lane & segment
    last = first | clamp & 31 & ~segment
    distance &= 31
    if mode == "up":
        return lane - distance if lane - distance >= last else None
    source = lane + distance if mode == "down" else lane ^ distance if mode == "bfly" else first | distance & ~segment
    return source if source <= last else None


def shuffle(operation: Operation, slots: Slots) -> Step:
    mode = next(name for name in operation.opcode.modifiers if name in ("up", "down", "bfly", "idx"))
    sources = slots.sources(operation.sources[:3], operation.opcode)
    results = [slots.of(register) for register in operation.results]

    def step(warp: Warp) -> None:
        value, distance, clamp = (warp.registers[source] for source in sources)

        def shuffled(wants_value: bool, lane: int) -> int:
            choice = in_lane(distance, lane), in_lane(clamp, lane)
            if min(choice) < 0:
                return unknown_among(choice)
            source = source_lane(mode, lane, *choice)
            if not wants_value:
                return int(source is not None)
            if source is None or warp.mask >> source & 1:
                return in_lane(value, lane if source is None else source)
            own = in_lane(value, lane)
            other = warp.absent(operation, own, source)
            return other if other < 0 else own ^ other & 31  # a neighbour's value is much like its own

        for index, result in enumerate(results):
            is_unknown = not index and isinstance(value, list) and max(value) < 0
            warp.write(result, value if is_unknown else warp.for_lanes(partial(shuffled, not index)))

    return step


def vote(operation: Operation, slots: Slots) -> Step:
    count = _VOTES[next((name for name in operation.opcode.modifiers if name in _VOTES), "ballot")]
    source, is_negated = slots.predicate(operation.sources[0]) if operation.sources else (slots.constant(1), False)
    members = slots.of(operation.sources[1], "u32") if operation.sources[1:] else slots.constant(0xFFFFFFFF)
    result = slots.of(operation.results[0])

    def step(warp: Warp) -> None:
        yes, unknown, reason = warp.test(warp.registers[source], is_negated)
        asked = warp.registers[members]
        if unknown:
            warp.write(result, reason)
        elif not warp.is_whole:
            warp.write(result, warp.absent(operation, yes))
        else:
            warp.write(result, lanewise(lambda lanes: count(yes & lanes, warp.mask & lanes), [asked]))

    return step


def reduce(operation: Operation, slots: Slots) -> "Step | None":
    combine = integer_rule(parse_opcode(f"{operation.opcode.modifiers[-1]}.{operation.opcode.type}"))
    if not combine:
        return None
    source, members = slots.sources(operation.sources, operation.opcode)
    result = slots.of(operation.results[0])

    def step(warp: Warp) -> None:
        def total(asked: int) -> int:
            values = [in_lane(warp.registers[source], lane) for lane in lanes_of(warp.mask & asked or warp.mask)]
            if min(values) < 0:
                return unknown_among(values)
            return fold(combine, values) if warp.is_whole else warp.absent(operation, *values)

        warp.write(result, lanewise(total, [warp.registers[members]]))

    return step
