"""Launches with concrete memory. The expected values follow from arithmetic and from what CUDA defines."""

import struct

import numpy as np
import pytest
from simulation import Device

from inspector.sim import steps
from inspector.sim.launch import (
    AssertionFailedError,
    Budget,
    BudgetExceededError,
    DeadlockError,
    IllegalAddressError,
    MisalignedAddressError,
    UnsupportedError,
)
from inspector.sim.observers.bounds import BoundsCheck
from inspector.sim.observers.output import OutputCollector
from inspector.sim.threads import ThreadId


@pytest.fixture
def device(kernels):
    return Device(kernels)


def test_every_thread_of_every_batch_runs_once(device):
    out = device.array("i4", [-1] * 40_000)
    assert device.run("guarded", 160, 250, out, 39_990).blocks == 160
    assert device.read(out) == [*range(39_990), *[-1] * 10]


def test_threads_and_blocks_have_three_indexes(device):
    out = device.array("i4", 24 * 105)
    device.run("indexes", (2, 3, 4), (3, 5, 7), out)
    assert device.read(out) == list(range(24 * 105))


def test_each_block_has_its_own_shared_memory_and_a_barrier_works_inside_a_call(device):
    out = device.array("i4", 300)
    device.run("reversed", 3, 100, out, shared=400)
    assert device.read(out) == [100 * block + 99 - thread for block in range(3) for thread in range(100)]


def test_a_barrier_waits_neither_for_threads_that_exited_nor_for_other_blocks(device):
    out = device.array("i4", 4)
    device.run("uneven_sums", 4, 96, out)
    assert device.read(out) == [rounds * sum(range(50)) for rounds in (1, 2, 3, 4)]


def test_shuffles_votes_and_reductions(device):
    out = device.array("i4", 7 * 64)
    device.run("votes", 1, 64, out)
    sums, ballots, counts, down, up, peers, highest = np.reshape(device.read(out), (64, 7)).T.tolist()
    assert (sums[5], sums[40], ballots[0] % 2**32, counts[63]) == (sum(range(32)), sum(range(32, 64)), 0xAAAAAAAA, 40)
    assert down[8:16] == [11, 12, 13, 14, 15, 13, 14, 15] and up[:4] == [0, 1, 0, 1]
    assert (peers[5], highest[31], highest[32]) == (0xF0, 5, -27)


def test_a_shuffle_joins_threads_in_different_branches(device):
    out = device.array("i4", [0] * 33)
    device.run("shuffle_across_branches", 1, 32, out)
    assert device.read(out)[:4] == [101, 0, 103, 2]


def test_a_named_barrier_counts_threads_that_only_arrive(device):
    out = device.array("i4", 32)
    device.run("producer_consumer", 1, 64, out)
    assert device.read(out) == [2 * (32 + thread) for thread in range(32)]


def test_atomics_take_turns(device):
    ticket, taken = device.array("i4", [0]), device.array("i4", [0] * 300)
    sums, highest = device.array("f4", [0, 0, 1]), device.array("i4", [0])
    device.run("tickets", 3, 100, ticket, taken, sums, highest)
    assert [device.read(each) for each in (ticket, taken, sums, highest)] == [[300], [1] * 300, [50, 50, 51], [299]]


def test_spinning_threads_let_the_holder_of_a_lock_go_on(device):
    lock, count = device.array("i4", [0]), device.array("i4", [0])
    device.run("locked", 2, 40, lock, count)
    assert device.read(count) == [80]


def test_a_block_can_wait_for_one_in_a_later_batch(device):
    flag, out = device.array("i4", [0]), device.array("i4", 1)
    device.run("waits_for_last_block", 40, 1024, flag, out)
    assert device.read(out) == [7]


def test_recursive_and_virtual_calls(device):
    out = device.array("i4", 8)
    device.run("calls", 1, 8, out)
    assert device.read(out) == [4, 12, 14, 22, 34, 52, 84, 132]


def test_variables_start_with_their_initializers(device):
    out = device.array("i4", 4)
    device.run("variables", 1, 4, out)
    assert device.read(out) == [12, 13, 15, 17]


def test_a_struct_is_passed_as_bytes(device):
    out = device.array("i4", [0] * 4)
    device.run("by_struct", 1, 2, struct.pack("biQ", -2, 3, out.start))
    assert device.read(out) == [-2, 0, 0, -2]


def test_printf(device):
    output = OutputCollector()
    device.run("prints", 1, 2, observers=[output])
    assert [text for _, text in output.printed] == [f"{n}%  0.50|ab  |00ff -5\n" for n in range(2)]


def test_an_asynchronous_copy_lands_at_the_wait_for_its_group(device):
    out = device.array("i4", 3)
    device.run("copies", 1, 1, device.array("i4", [0x1234]), out)
    assert device.read(out) == [0x1234, -1, 0x34]


def test_a_single_thread_gives_the_same_results_on_the_scalar_path_and_its_overrun_is_seen(device):
    x, y = np.random.default_rng(0).random((2, 1001), np.float32)
    total, bounds = device.array("f4", y), BoundsCheck()
    outcome = device.run("serial_add", 1, 1, device.array("f4", x[:1000]), total, 1001, observers=[bounds])
    assert device.read(total) == [*(x + y)[:1000].tolist(), y[1000]]
    assert [overrun.nearest.offset for overrun in bounds.found.values()] == [4000]
    assert outcome.work < 20 * 1001  # the general path would charge that much for one access of each iteration


def test_a_small_overrun_is_reported_and_does_not_stop_the_kernel(device):
    out, bounds = device.array("i4", 1000), BoundsCheck()
    device.run("guarded", 4, 256, out, 1003, observers=[bounds])
    (overrun,) = bounds.found.values()
    assert (overrun.nearest.thread, overrun.nearest.region, overrun.nearest.offset) == (
        ThreadId((3, 0, 0), (232, 0, 0)),
        out,
        4000,
    )


def test_the_ways_to_stop_are_told_apart(device):
    word = device.array("i4", [0, 0, 0])
    assert type(device.launch("at_offset", 1, 1, word, 2).stop) is MisalignedAddressError
    assert type(device.launch("at_offset", 1, 1, 0, 0).stop) is IllegalAddressError
    assert type(device.launch("asserts", 1, 32, 31).stop) is AssertionFailedError
    assert type(device.launch("waits_forever", 2, 32, word).stop) is DeadlockError
    assert type(device.launch("endless", 1, 32, word, budget=Budget(work=5000)).stop) is BudgetExceededError
    unsupported = device.launch("samples_texture", 1, 1, 0, word).stop
    assert type(unsupported) is UnsupportedError and unsupported.what.startswith("tex.")


def test_a_bug_in_the_simulator_is_not_blamed_on_the_kernel(device, monkeypatch):
    monkeypatch.setattr(steps, "store", lambda *arguments: {}["injected"])
    with pytest.raises(KeyError, match="injected"):
        device.launch("guarded", 1, 32, device.array("i4", 32), 32)
