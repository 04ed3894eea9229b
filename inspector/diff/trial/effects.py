"""What threads do that others can see, and where two runs first part.

Between two barriers only the last value of each byte counts, so stores may be reordered, merged and split.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from inspector.ir.evaluator.trace import Access, Barrier, Branch, Call, Effect, Event, Trace
from inspector.ir.evaluator.transfers import atomic_name
from inspector.ir.evaluator.values import in_lane, lanes_of
from inspector.ir.operations import Opcode

# These order or time what others do, and a single thread cannot show that.
UNSEEN = frozenset({"fence", "membar", "griddepcontrol", "prefetchu", "applypriority", "pmevent", "setmaxnreg"})


class Act(NamedTuple):
    kind: Literal["store", "atomic", "call", "other", "trap", "stall"]
    name: str  # of an atomic, a callee or an instruction
    address: int
    size: int
    values: tuple[int, ...]
    event: Event


class Effects(NamedTuple):
    """A list of acts for each stretch between barriers, then one of those that no barrier holds in place."""

    stretches: list[list[Act]]
    free: list[Act]
    stopped: str | None  # why they are not all that the run would do
    events: Sequence[Event] = ()


Parting = tuple[Act | None, Act | None]
_Outcome = dict[Hashable, tuple[object, int]]  # for each byte and each other act, its value and its index


def effects_of(trace: Trace, ordered_spaces: frozenset[str]) -> Effects:
    effects = Effects([[]], [], trace.stopped, trace.events)
    for event in trace.events:
        if event.doubt or (isinstance(event, Branch) and event.unknown):
            return effects._replace(stopped="it branches on a value that cuinspect does not compute")
        if isinstance(event, Branch) or (isinstance(event, Access) and event.kind == "load"):  # most events
            continue
        if isinstance(event, Barrier):
            effects.stretches.append([])
        for act in _iter_acts(event):
            if min((act.address, *act.values)) < 0:
                return effects._replace(stopped="it stores a value that cuinspect does not compute")
            is_ordered = not isinstance(event, Call) and (
                not isinstance(event, Access) or event.space in ordered_spaces
            )
            (effects.stretches[-1] if is_ordered and act.kind != "trap" else effects.free).append(act)
            if act.kind == "trap":
                return effects._replace(stopped=None)
    return effects


def _iter_acts(event: Event) -> Iterator[Act]:
    opcode = event.operation.opcode
    if isinstance(event, Access) and event.space != "local":
        size = event.size // len(event.values) if event.kind == "store" else event.size
        for lane in lanes_of(event.mask):
            address, values = event.address(lane), [_low(in_lane(value, lane), size) for value in event.values]
            if event.kind == "atomic":
                yield Act("atomic", _atomic_name(opcode), address, size, tuple(values), event)
            else:
                yield from (Act("store", "", address + i * size, size, (v,), event) for i, v in enumerate(values))
    elif opcode.base == "trap" or (isinstance(event, Call) and event.name == "__assertfail"):
        yield Act("trap", "", 0, 0, (), event)
    elif isinstance(event, Call):
        for lane in lanes_of(event.mask):
            passed = tuple(in_lane(value, lane) for value in event.arguments)
            yield Act("call", event.name + (event.format or ""), 0, 0, passed, event)
    elif isinstance(event, Effect) and opcode.base not in UNSEEN and opcode.base != "exit":
        for lane in lanes_of(event.mask):
            yield Act("other", opcode.label, 0, 0, tuple(in_lane(value, lane) for value in event.sources), event)


def _low(value: int, size: int) -> int:
    return value if value < 0 else value & (1 << 8 * size) - 1


def _atomic_name(opcode: Opcode) -> str:
    name = atomic_name(opcode)
    return f"{name}.{opcode.type}" if name in ("min", "max") or opcode.type[0] == "f" else name


def first_parting(old: Effects, new: Effects, held: Callable[[Act, int], int]) -> Parting | None:
    """Of two whole runs. `held` gives what a byte held before a store to it."""
    stretches = zip_longest(old.stretches, new.stretches, fillvalue=list[Act]())
    ordered = next(filter(None, (_parting(*pair, lambda act, address: -1) for pair in stretches)), None)
    free = _parting(old.free, new.free, held)
    if not (ordered and free):
        return ordered or free
    order = {id(event): index for effects in (old, new) for index, event in enumerate(effects.events)}
    return min(ordered, free, key=lambda parting: min(order[id(act.event)] for act in parting if act))


def _parting(old: list[Act], new: list[Act], held: Callable[[Act, int], int]) -> Parting | None:
    if [act[:-1] for act in old] == [act[:-1] for act in new]:
        return None
    before, after = _outcome(old), _outcome(new)
    first, second = _first_unmatched(old, before, after, held), _first_unmatched(new, after, before, held)
    if first is not None and first in after:  # both wrote that byte
        second = first
    if first is None and second is None:
        return None
    return None if first is None else old[before[first][1]], None if second is None else new[after[second][1]]


def _outcome(acts: list[Act]) -> _Outcome:
    outcome: _Outcome = {}
    seen: Counter[Hashable] = Counter()
    for index, act in enumerate(acts):
        if act.kind == "store":
            data = act.values[0].to_bytes(act.size, "little")
            outcome.update((address, (byte, index)) for address, byte in enumerate(data, act.address))
        else:
            seen[act[:-1]] += 1
            outcome[act[:-1], seen[act[:-1]]] = None, index
    return outcome


def _first_unmatched(acts: list[Act], own: _Outcome, other: _Outcome, held: Callable[[Act, int], int]) -> Hashable:
    def is_unmatched(key: Hashable) -> bool:
        value, index = own[key]
        if key in other:
            return other[key][0] != value
        return not isinstance(key, int) or held(acts[index], key) != value  # to store what was there does nothing

    return min(filter(is_unmatched, own), key=lambda key: own[key][1], default=None)
