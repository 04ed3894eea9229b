"""The rules for shared memory, against an H100's counts."""

import json

import numpy as np
import pytest
from support import CASES

from inspector.analysis.accesses.copy_costs import copy_costs
from inspector.analysis.accesses.costs import INACTIVE, costs_of


def patterns(name):
    return json.loads((CASES / "warp" / name).read_text())["patterns"]


def places(pattern, size):
    mask = int(pattern["mask"], 16)
    return [int(word) * size if mask >> lane & 1 else INACTIVE for lane, word in enumerate(pattern["elements"].split())]


def cost_of(rule, addresses, size):
    return costs_of(rule, np.array([addresses]), size).of(0)


def stated_and_counted(name, kind, size):
    costs = ((cost_of("shared_load" if kind == "load" else "shared", places(p, size), size), p) for p in patterns(name))
    return [(cost and cost.actual, pattern[f"{kind}{size}"], pattern["mask"]) for cost, pattern in costs]


@pytest.mark.parametrize("kind", ["load", "store"])
@pytest.mark.parametrize("size", [4, 8, 16])
def test_the_rule_gives_every_count_that_it_was_fitted_to(kind, size):
    assert [row for row in stated_and_counted("banks.json", kind, size) if row[0] != row[1]] == []


@pytest.mark.parametrize("kind", ["load", "store"])
@pytest.mark.parametrize("size", [1, 2, 4, 8, 16])
def test_only_a_16_byte_load_by_part_of_a_warp_is_left_unknown(kind, size):
    for stated, counted, mask in stated_and_counted("more_banks.json", kind, size):
        assert stated == counted or (stated is None and (kind, size) == ("load", 16) and mask != "0xffffffff")


def test_the_lanes_of_an_atomic_take_turns_even_at_one_word():
    for pattern in patterns("more_banks.json"):
        assert cost_of("shared_atomic", places(pattern, 4), 4).actual == pattern["atomic4"]


@pytest.mark.parametrize("count", [1, 2, 4])
def test_each_matrix_of_an_ldmatrix_is_served_by_itself(count):
    for pattern in patterns("more_banks.json"):
        rows = [max(place, 0) if lane < 8 * count else INACTIVE for lane, place in enumerate(places(pattern, 16))]
        assert cost_of("shared", rows, 16).actual == pattern[f"matrix{count}"]


def test_both_sides_of_an_asynchronous_copy_cost_what_the_gpu_counted():
    unknown = []
    for pattern in patterns("copies.json"):
        size = pattern["bytes"]
        sides = (
            np.array([[INACTIVE if word == "-" else int(word) * size for word in pattern[side].split()]])
            for side in ("sources", "destinations")
        )
        sectors, wavefronts = (each.of(0) for each in copy_costs(*sides, size, bypasses_l1=pattern["mode"] == "cg"))
        assert sectors.actual == pattern["sectors"]
        assert wavefronts is None or wavefronts.actual == pattern["wavefronts"]
        unknown.append(wavefronts is None)
    assert sum(unknown) < len(unknown) / 4
