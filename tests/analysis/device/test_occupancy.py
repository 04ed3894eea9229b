import json
import re
import subprocess
from itertools import product
from pathlib import Path

import pytest
from support import CASES, NVCC, SAMPLES, cuinspect, tool

from inspector.analysis.device.occupancy import Reduction, occupancy_of
from inspector.model.architecture import Arch
from inspector.model.program import Kernel

FACTORS = {"warps": 1, "registers": 2, "shared memory": 4, "blocks": 8, "barriers": 16}
OLDER = [50, 52, 53, 60, 61, 62, 70]  # CUDA 12 builds these


def kernel(**figures):
    return Kernel("k", "k", "k", (), **figures)


def test_occupancy_equals_the_toolkits_calculator_on_every_architecture(tmp_path):
    include = NVCC.parent.parent / "include"
    source, oracle = Path(__file__).with_name("occupancy_oracle.cpp"), tmp_path / "oracle"
    subprocess.run(["g++", "-std=c++17", f"-I{include}", f"-I{include}/cccl", source, "-o", oracle], check=True)
    built = [Arch.named(name).number for name in tool("nvcc", "--list-gpu-code").split()]
    shared = [(0, 0), (1, 0), (3073, 0), (12000, 0), (49152, 0), (100, 20000), (16384, 49152), (0, 101376), (8, 232448)]
    cases = [
        *product(built + OLDER, range(1, 256, 3), [(0, 0)], [0], range(32, 1025, 32)),
        *product(built + OLDER, [16, 40, 72, 255], shared, [0, 1, 3, 16], [1, 33, 64, 100, 256, 1000, 1024]),
    ]
    question = "".join(f"{a} {r} {s[0]} {s[1]} {b} {t}\n" for a, r, s, b, t in cases)
    answers = subprocess.run([oracle], input=question, capture_output=True, text=True, check=True).stdout.splitlines()
    wrong = []
    for case, answer in zip(cases, answers, strict=True):
        number, registers, (fixed, dynamic), barriers, threads = case
        occupancy = occupancy_of(kernel(registers=registers, shared_bytes=fixed, barriers=barriers), Arch(number))
        resident = occupancy.resident(threads, dynamic)
        blocks, factors = map(int, answer.split())
        if barriers and number >= 90 and resident.limited_by == ("barriers",):
            factors &= FACTORS["barriers"]  # the calculator keeps the factors that led before it counted barriers
        if (resident.blocks, sum(map(FACTORS.get, resident.limited_by))) != (blocks, factors):
            wrong.append((case, answer, resident))
    assert wrong[:5] == []


def test_json_has_every_figure_that_a_gpu_gave():
    output = cuinspect("show", CASES / "gpu/pressure.cu", "-a", "sm_90", "--view", "occupancy", "--json").stdout
    images = {image["kind"]: {k["name"]: k for k in image["kernels"]} for image in json.loads(output)["images"]}
    for name, expected in json.loads((CASES / "gpu/pressure.json").read_text())["kernels"].items():
        found = images["cubin"][name]
        assert list(found["blocks_per_sm"]) == [str(threads) for threads in range(32, 1025, 32)]
        found["blocks_per_sm"] = {size: found["blocks_per_sm"][size] for size in expected["blocks_per_sm"]}
        assert {key: found[key] for key in expected} == expected
        assert (images["ptx"][name]["max_threads"], images["ptx"][name]["blocks_per_sm"]) == (None, None)


@pytest.mark.parametrize(
    ("registers", "static", "dynamic", "expected"),
    [
        (70, 0, 0, Reduction(6, 0)),  # 4 blocks of 256 threads in 65,536 registers: 64 each
        (32, 40_000, 5_000, Reduction(0, 4_040)),  # 4 blocks in 164 KB, less 1 KB reserved for each: 40,960 bytes
        (70, 45_000, 0, Reduction(6, 4_040)),
        (32, 0, 0, None),  # all 64 warps are resident already
    ],
)
def test_the_smallest_reduction_that_fits_one_more_block(registers, static, dynamic, expected):
    occupancy = occupancy_of(kernel(registers=registers, shared_bytes=static), Arch(80))
    assert occupancy.reduction_for_next_block(256, dynamic) == expected


def test_the_view_names_the_limiter_and_the_reduction():
    output = cuinspect("show", CASES / "gpu/pressure.cu", "-a", "sm_90", "--view", "occupancy").stdout
    assert re.search(r"limited by registers\. One more block would fit with \d+ fewer registers", output)


def test_launch_bounds_cap_the_largest_block():
    assert occupancy_of(kernel(registers=32, shared_bytes=0, launch_bound=192), Arch(80)).max_threads == 192


def test_a_future_architecture_has_no_occupancy():
    assert occupancy_of(kernel(registers=32, shared_bytes=0), Arch(990)) is None


def test_the_view_counts_the_launchs_own_block_and_dynamic_shared_memory():
    output = cuinspect("show", SAMPLES / "09_shared_and_stream.cu", "-a", "sm_75", "--view", "occupancy").stdout
    assert "100% with 128 threads per block and 512 bytes of dynamic shared memory: 8 resident blocks per SM" in output
    assert "limited by warps" in output
