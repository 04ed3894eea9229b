"""Finds each kernel's pipeline: its main loop's copies, and the arithmetic that runs while they are in flight."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate

from msgspec.structs import replace

from inspector.analysis.device.loops.finder import CodeLoop, loop_finder, loops_of
from inspector.analysis.device.loops.origins import chain_of
from inspector.analysis.device.pipeline.waits import Waits
from inspector.analysis.session import Session, derived
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.lift.functions import function_of
from inspector.lift.mix import MATH, issue_cycles, work_of
from inspector.lift.transfers import ASYNC_LOADS, Transfer, short_opcode, tests_mbarrier, transfer_of
from inspector.model.code import SassFunction, is_user_line
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.model.work import Work

Opcodes = Counter[tuple[Work, str]]
_Site = tuple[Transfer, Location | None]

_SLIGHT_SHARE = 0.05


class Copy(Record):
    """The copies of one kind on one line. The wait and the counts are those of the one that overlaps least."""

    kind: Transfer
    at: Location | None
    is_waited_for: bool
    waited_at: Location | None = None
    between: Opcodes | None = None  # the arithmetic between the copy and its wait, if that is known
    is_slight: bool = False  # only a small part of an iteration's arithmetic lies in between
    is_from_producer: bool = False  # other warps issue it

    @property
    def math_between(self) -> int | None:
        return None if self.between is None else self.between.total()


class Pipeline(Record):
    symbol: str
    loop: CodeLoop
    opcodes: Opcodes  # of one iteration
    copies: tuple[Copy, ...]
    inner_loops: tuple[CodeLoop, ...]  # those that the iteration passes


def find_pipelines(inspection: Inspection, target: Target) -> list[Pipeline]:
    """Of the kernels whose SASS has a loop."""
    code = {function.symbol: function for function in target.sass or ()}
    found = (pipeline_of(Session.of(inspection), code[k.symbol]) for k in target.kernels if k.symbol in code)
    return [pipeline for pipeline in found if pipeline]


@derived
def pipeline_of(session: Session, routine: SassFunction) -> Pipeline | None:
    found = loops_of(session, routine)
    if not found.main:
        return None
    function = function_of(routine)
    described = {(each.header, each.positions): each for each in found.loops}
    loops = {
        loop: described[loop.header.operations[0].position, tuple(each.position for each in loop.operations)]
        for loop in loop_finder(session).origins(function)
    }
    polls = {operation for loop, own in loops.items() if own.is_spin_wait for operation in loop.operations}
    loop = _copying_loop(next(loop for loop, own in loops.items() if own == found.main), polls)
    waits = Waits(function, loop, polls)
    copies = _iter_copies(waits, lambda operation: _line(operation, loops[loop], session.inspection))
    on_path = {operation.position for operation in waits.iteration}
    inner = (own for each, own in loops.items() if loop in each.iter_outer() and own.header in on_path)
    return Pipeline(routine.symbol, loops[loop], _opcodes(waits.iteration), tuple(copies), tuple(inner))


def _copying_loop(main: Loop, polls: set[Operation]) -> Loop:
    """The main loop may only compute on a tile that a loop around it fetches."""

    def rank(loop: Loop) -> int:
        operations = loop.operations
        if any(transfer_of(each) in ASYNC_LOADS or tests_mbarrier(each) for each in operations):
            return 2
        return any(work_of(each) == "global_load" and each not in polls for each in operations)

    return max((main, *main.iter_outer()), key=rank)


def _line(operation: Operation, loop: CodeLoop, inspection: Inspection) -> Location | None:
    """In the function that has the loop, so that a helper's copy is shown at each of its calls."""
    chain, calls = chain_of(operation), loop.origin.calls
    if len(chain) > len(calls) and chain[len(chain) - len(calls) :] == calls:
        chain = chain[: len(chain) - len(calls)]
    return next((at for at in reversed(chain) if is_user_line(at, inspection.user_files)), chain[-1] if chain else None)


def _iter_copies(waits: Waits, line_of: Callable[[Operation], Location | None]) -> Iterator[Copy]:
    def site_of(copy: Operation) -> _Site:
        return transfer_of(copy) or "load", line_of(copy)

    pairs = waits.pair()
    reached = [step.operation for step in waits.steps]
    math_before = [0, *accumulate(work_of(operation) in MATH for operation in reached)]
    all_cycles = sum(issue_cycles(operation) for operation in waits.iteration if work_of(operation) in MATH)
    by_line: defaultdict[_Site, list[int]] = defaultdict(list)
    for position, operation in waits.copies.items():
        by_line[site_of(operation)].append(position)
    for (kind, at), positions in by_line.items():
        overlaps = {own: math_before[pairs[own].position] - math_before[own + 1] for own in positions if own in pairs}
        if not overlaps:
            yield Copy(kind, at, is_waited_for=False)
            continue
        least = min(overlaps, key=overlaps.__getitem__)
        wait, is_certain = pairs[least]
        between = [operation for operation in reached[least + 1 : wait] if work_of(operation) in MATH]
        is_slight = sum(map(issue_cycles, between)) < _SLIGHT_SHARE * all_cycles
        copy = Copy(kind, at, True, line_of(reached[wait]))
        yield replace(copy, between=_opcodes(between), is_slight=is_slight) if is_certain else copy
    produced: dict[_Site, Operation | None] = {}
    for load, test in waits.iter_producers():
        produced[site_of(load)] = produced.get(site_of(load)) or test
    for (kind, at), test in produced.items():
        yield Copy(kind, at, test is not None, line_of(test) if test else None, is_from_producer=True)


def _opcodes(operations: list[Operation]) -> Opcodes:
    return Counter((work_of(operation), short_opcode(operation)) for operation in operations)
