import re
from pathlib import Path

import pytest
from simulation import Device

import inspector
from inspector.sim.observers.races import RaceCheck

SOURCE = Path(__file__).with_name("races.cu")


@pytest.fixture(scope="module")
def ptx():
    return inspector.inspect(SOURCE, archs=["sm_90"]).targets[0].ptx


def races_of(ptx, kernel, fixed, blocks=4):
    device, detector = Device(ptx), RaceCheck()
    device.run(kernel, blocks, 64, device.array("i4", [0] * 256 * blocks), fixed, observers=[detector])
    return list(detector.found.values())


@pytest.mark.parametrize("kernel", re.findall(r"(?m)^KERNEL\((\w+)\)", SOURCE.read_text()))
def test_a_race_is_found_and_its_fix_is_accepted(ptx, kernel):
    assert races_of(ptx, kernel, fixed=False)
    assert races_of(ptx, kernel, fixed=True) == []


def test_a_race_names_both_threads_and_the_address(ptx):
    (race,) = races_of(ptx, "read_after_write", fixed=False)
    assert (race.first.kind, race.first.thread.thread, race.second.offset) == ("store", (63, 0, 0), 252)
    assert (race.second.kind, race.second.thread.thread, race.is_within_warp) == ("load", (0, 0, 0), False)


def test_order_is_tracked_from_one_batch_to_the_next(ptx):
    assert races_of(ptx, "last_block_sums", fixed=True, blocks=400) == []
    assert races_of(ptx, "last_block_sums", fixed=False, blocks=400)
