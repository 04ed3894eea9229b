"""Dominators and loops, against their definitions, on random graphs."""

import random

import pytest

from inspector.formats.graph import reachable
from inspector.ir.loops import find_loops
from inspector.lift.functions import lift_function
from inspector.model.code import Instruction, Label, PtxFunction


def function_with(targets):
    """Block `n` may branch to `targets[n]`, and else goes on to the next."""
    body = []
    for number, target in enumerate(targets):
        body += [Label(f"L{number}"), Instruction("membar.gl"), Instruction("bra", (f"L{target}",), "1")]
    return lift_function(PtxFunction("k", (*body, Instruction("ret")), "entry"))


@pytest.fixture(scope="module")
def functions():
    rng = random.Random(0)
    return [function_with([rng.randrange(size) for _ in range(size)]) for size in range(1, 13) for _ in range(25)]


def around(avoided, starts, neighbours):
    return set(reachable(starts, lambda block: () if block is avoided else neighbours(block)))


def test_a_block_dominates_what_cannot_be_reached_without_it(functions):
    for function in functions:
        blocks = function.flow.blocks
        for block in blocks:
            dominated = {other for other in blocks if function.dominators.dominates(block, other)}
            assert dominated == {*blocks} - around(block, blocks[:1], lambda b: b.successors) | {block}


def test_a_frontier_is_where_dominance_ends(functions):
    for function in functions:
        blocks, dominates = function.flow.blocks, function.dominators.dominates
        for block in blocks:
            entered = {after for before in blocks if dominates(block, before) for after in before.successors}
            expected = {other for other in entered if other is block or not dominates(block, other)}
            assert function.dominators.frontiers[block.rank] == expected


def test_a_loop_is_what_leads_back_to_a_header_that_dominates_it(functions):
    for function in functions:
        expected = {}
        for header in function.flow.blocks:
            if latches := [block for block in header.predecessors if function.dominators.dominates(header, block)]:
                expected[header] = around(header, latches, lambda block: block.predecessors)
        assert {loop.header: set(loop.iter_blocks()) for loop in function.loops} == expected
        for loop in function.loops:
            assert loop.depth == sum(loop.header in body for body in expected.values())
    assert max(loop.depth for function in functions for loop in function.loops) >= 4


def test_a_cycle_with_two_ways_in_is_no_loop():
    assert function_with([2, 2, 1]).loops == []


def test_loops_that_share_a_header_are_parted_on_request():
    function = function_with([0, 0])
    assert [len(loop.operations) for loop in function.loops] == [4]
    parted = find_loops(function.flow, function.dominators, lambda latches: [[latch] for latch in latches])
    assert [(loop.depth, len(loop.operations)) for loop in parted] == [(1, 4), (2, 2)]
