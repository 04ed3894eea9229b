"""Whole kernels with matrix instructions and mbarriers. tests/conformance checks each instruction's bits."""

from pathlib import Path

import numpy as np
import pytest
from simulation import Device

import inspector
from inspector.sim.launch import UnsupportedError
from inspector.sim.observers.bounds import BoundsCheck
from inspector.sim.observers.races import RaceCheck


@pytest.fixture(scope="module")
def ptx():
    return inspector.inspect(Path(__file__).with_name("tensor.cu"), archs=["sm_90a"]).targets[0].ptx


def test_wmma_multiplies_matrices_and_its_overrun_is_seen(ptx):
    a, b = np.random.default_rng(1).integers(-8, 8, (2, 32, 32))
    device, bounds = Device(ptx), BoundsCheck()
    left, right, product, short = (
        device.array(*each) for each in (("f2", a.ravel()), ("f2", b.ravel()), ("f4", 1024), ("f4", 1022))
    )
    device.run("multiply", 1, 128, left, right, product)
    assert device.read(product) == (a @ b).ravel().tolist()
    device.launch("multiply", 1, 128, left, right, short, observers=[bounds])
    assert [(overrun.nearest.region, overrun.nearest.offset) for overrun in bounds.found.values()] == [(short, 4088)]


@pytest.mark.parametrize("synchronizes", [False, True])
def test_ldmatrix_races_with_a_store_unless_a_barrier_orders_them(ptx, synchronizes):
    device, detector = Device(ptx), RaceCheck()
    device.run("swap_rows", 1, 64, device.array("u4", 64), int(synchronizes), observers=[detector])
    assert bool(detector.found) != synchronizes


def test_an_mbarrier_makes_a_warp_wait_and_orders_its_accesses(ptx):
    device, detector = Device(ptx), RaceCheck()
    device.run("hand_over", 2, 64, out := device.array("u4", 32), observers=[detector])
    assert device.read(out) == list(range(63, 31, -1)) and not detector.found


@pytest.mark.parametrize(
    ("kernel", "opcode"), [("warpgroup_product", "wgmma.mma_async"), ("bulk_copy", "cp.async.bulk")]
)
def test_wgmma_and_tma_stop_a_concrete_run_and_are_unknown_in_a_report(ptx, kernel, opcode):
    device = Device(ptx)
    stop = device.launch(kernel, 1, 32, device.array("f4", 32)).stop
    assert type(stop) is UnsupportedError and stop.what.startswith(opcode)
    device = Device(ptx, is_concrete=False)
    outcome = device.launch(kernel, 1, 32, device.memory.allocate("out", None))
    assert not outcome.stop and [each.opcode.base for each in outcome.unknown_addresses] == ["st"]
