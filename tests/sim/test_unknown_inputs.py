"""Launches whose memory and arguments are partly unknown, as in a report."""

import json
import struct

import pytest
from simulation import Device

import inspector
from inspector.sim.events import Doubt, Observer
from inspector.sim.launch import Budget
from inspector.sim.observers.bounds import BoundsCheck
from inspector.sim.values import Unknown


class Stores(Observer):
    """For each global store, its doubt and its last offset, or why that is unknown."""

    def __init__(self):
        self.seen = []

    def on_access(self, access):
        if (access.space, access.kind) == ("global", "store"):
            self.seen.append((access.doubt, int(access.offsets[-1])))

    def on_unknown_access(self, event, kind, space, size, taint):
        if kind == "store":
            self.seen.append((event.doubt, Unknown(taint)))


@pytest.fixture
def device(kernels):
    return Device(kernels, is_concrete=False)


def stores_of(device, symbol, *arguments, **options):
    stores = Stores()
    passed = [device.memory.allocate(each, None) if isinstance(each, str) else each for each in arguments]
    return stores.seen, device.launch(symbol, 1, 32, *passed, observers=[stores], **options)


def test_a_branch_on_data_leaves_doubt_until_its_paths_meet(device):
    seen, outcome = stores_of(device, "on_data", "p", "flags")
    assert seen == [(Doubt.WHETHER, 4), (Doubt.WHICH, 12), (Doubt.NONE, 4 * 36), (Doubt.NONE, Unknown.DATA)]
    assert len(outcome.unknown_branches) == 2 and not outcome.is_exact


def test_what_follows_a_loop_of_unknown_length_is_certain(device):
    assert stores_of(device, "sparse_row", "p", "starts", "values")[0] == [(Doubt.NONE, 4 * 31)]


def test_a_long_loop_is_skipped_only_past_the_budget_and_that_is_recorded(device):
    seen, outcome = stores_of(device, "long_loop", "p", 10**9, budget=Budget(work=1e5, work_for_loops=1000))
    assert seen == [(Doubt.NONE, 4 * 31)] and outcome.skipped_loops and not outcome.stop
    assert stores_of(device, "long_loop", "p", 100, budget=Budget(work_for_loops=1e5))[1].is_exact


def test_the_last_iterations_of_a_long_loop_are_still_simulated(device):
    x, y, bounds = device.memory.allocate("x", 4 * 10**6), device.memory.allocate("y", None), BoundsCheck()
    outcome = device.launch("serial_add", 1, 1, x, y, 10**6 + 1, observers=[bounds], budget=Budget(1e5, 1000))
    assert [overrun.nearest.offset for overrun in bounds.found.values()] == [4 * 10**6]
    assert outcome.skipped_loops and not outcome.stop


def test_members_of_a_struct_can_be_unknown_one_by_one(device):
    members = {8: struct.pack("Q", device.memory.allocate("data", None).start)}
    assert stores_of(device, "by_struct", members)[0] == [(Doubt.NONE, Unknown.ARGUMENT)]
    assert stores_of(device, "by_struct", {**members, 4: struct.pack("i", 3)})[0] == [(Doubt.NONE, 4 * 3 * 31)]


def test_an_unsupported_instruction_is_named_and_passed_over(device):
    seen, outcome = stores_of(device, "samples_texture", None, "p")
    assert len(seen) == 2 and [what[:4] for what in outcome.unsupported.values()] == ["tex."]


def test_a_partly_known_address_may_be_unknown_in_all_the_lanes_that_use_it():
    source = """__global__ void k(const int *in, int *out) {
        int i = threadIdx.x < 16 ? threadIdx.x : in[threadIdx.x];
        asm volatile("" : "+r"(i));
        __syncthreads();
        if (threadIdx.x >= 16) out[i] = 1;
    }"""
    accesses = json.loads(inspector.to_json(inspector.inspect_source(source), views=["memory"]))["accesses"]
    assert [access["cost"] for access in accesses if access["kind"] == "store"] == [None]
