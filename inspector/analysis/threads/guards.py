"""The tests at a kernel's start that send threads home, and exactly how many pass each."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from inspector.analysis.threads.inequalities import Affine, LaunchValues
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.operations import Operation
from inspector.sim.launch import Launch

_MOST_CASES = 50_000  # that are gone through one by one to count a test


class Span(NamedTuple):
    """The places along one axis of the whole grid that pass. It may reach past the grid's end."""

    first: int = 0
    last: int | None = None  # None where no test bounds it


class Guards(NamedTuple):
    passing: list[tuple[Operation, int]]  # each test's branch, and the threads that are left after it
    spans: tuple[Span, ...] | None  # None unless those threads make up a box


def find_guards(function: Function, launch: Launch) -> Guards:
    start = list(_iter_start(function))
    values = LaunchValues(function, launch)
    passing: list[tuple[Operation, int]] = []
    needed: list[Affine] = []
    for block, staying in (step for step in start if len(step[0].successors) == 2):
        branch, is_taken = block.operations[-1], staying is block.successors[0]
        more = values.inequalities(branch, is_taken)
        count = None if more is None else _count([*needed, *more], values.extents)
        if more is None or count is None:
            break
        needed += more
        passing.append((branch, count))
    return Guards(passing, _spans(needed, launch))


def _iter_start(function: Function) -> Iterator[tuple[Block, Block]]:
    """The blocks from the entry on, for as long as all ways but one only return; each with that one."""
    block, seen = function.flow.blocks[0], set()
    while block not in seen and block.successors and not block.back_edges:
        seen.add(block)
        staying = [successor for successor in block.successors if not _only_returns(successor, function)]
        if len(staying) != 1 or len(block.successors) > 2 or any(o.opcode.base == "call" for o in block.operations):
            return
        yield block, staying[0]
        block = staying[0]


def _only_returns(block: Block, function: Function) -> bool:
    for _ in range(4):
        if not block.only_jumps:
            break
        block = block.successors[0]
    return block is function.flow.exit


def _count(inequalities: list[Affine], extents: Mapping[str, int]) -> int | None:
    """Indices that no inequality ties together are counted apart."""
    groups = [{name} for name in extents]
    for form in inequalities:
        tied = [group for group in groups if not group.isdisjoint(form)]
        groups = [group for group in groups if group not in tied] + ([set().union(*tied)] if tied else [])
    if any(len(form) == 1 and form[""] < 0 for form in inequalities):
        return 0
    counts = [_count_group(group, [f for f in inequalities if not group.isdisjoint(f)], extents) for group in groups]
    return None if None in counts else prod(count or 0 for count in counts)


def _count_group(names: set[str], inequalities: Sequence[Affine], extents: Mapping[str, int]) -> int | None:
    """The longest index is solved for, at each value of the others."""
    *others, longest = sorted(names, key=lambda name: (extents[name], name))
    if prod(extents[name] for name in others) > _MOST_CASES:
        return None
    total = 0
    for values in product(*(range(extents[name]) for name in others)):
        rests = [
            form[""] + sum(form.get(n, 0) * v for n, v in zip(others, values, strict=True)) for form in inequalities
        ]
        span = _solve([(form.get(longest, 0), rest) for form, rest in zip(inequalities, rests, strict=True)])
        last = extents[longest] - 1
        total += max(0, min(last, last if span.last is None else span.last) - span.first + 1)
    return total


def _solve(inequalities: Sequence[tuple[int, int]]) -> Span:
    """For each `factor * x + rest >= 0`."""
    firsts = [-(rest // factor) for factor, rest in inequalities if factor > 0]
    lasts = [
        rest // -factor if factor else -1 for factor, rest in inequalities if factor < 0 or (not factor and rest < 0)
    ]
    return Span(max([0, *firsts]), min(lasts, default=None))


def _spans(inequalities: list[Affine], launch: Launch) -> tuple[Span, ...] | None:
    """Each inequality has to be in `blockIdx * blockDim + threadIdx` of one axis."""
    by_axis: dict[str, list[tuple[int, int]]] = {axis: [] for axis in "xyz"}
    for form in inequalities:
        axes = {name[-1] for name in form if name}
        if len(axes) > 1:
            return None
        axis = axes.pop() if axes else "x"
        threads, blocks = launch.block["xyz".index(axis)], launch.grid["xyz".index(axis)]
        by_thread, by_block = form.get(f"%tid.{axis}", 0), form.get(f"%ctaid.{axis}", 0)
        if threads > 1 and blocks > 1 and by_block != threads * by_thread:
            return None
        by_axis[axis].append((by_thread if threads > 1 else by_block, form[""]))
    return tuple(_solve(each) for each in by_axis.values())
