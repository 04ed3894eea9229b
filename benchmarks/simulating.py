"""The simulator with its bounds and race checks, beside `oclgrind-kernel --data-races` on the same kernels."""

import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import inspector
from benchmarks.measure import print_row, run
from inspector.lift.functions import lift_function
from inspector.model.code import PtxModule
from inspector.sim.images import PtxImage
from inspector.sim.launch import Dim3, Launch
from inspector.sim.memory import Memory
from inspector.sim.observers.bounds import BoundsCheck
from inspector.sim.observers.races import RaceCheck
from inspector.sim.simulator import simulate
from inspector.sim.storage import Bytes

SOURCE = Path(__file__).with_suffix(".cu")
OPENCL_DEFINITIONS = """
#define KERNEL kernel
#define GLOBAL global
#define __shared__ local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
"""
OPENCL_INDEXES = {"threadIdx": "get_local_id", "blockIdx": "get_group_id", "blockDim": "get_local_size"}


class Case(NamedTuple):
    title: str
    kernel: str
    grid: Dim3
    block: Dim3
    n: int
    elements: int
    speedup: int  # the target


CASES = (
    Case("vector add, 2^20 threads", "vector_add", (4096, 1, 1), (256, 1, 1), 1 << 20, 1 << 20, 10),
    Case("tiled matrix product, n = 256", "tiled_product", (16, 16, 1), (16, 16, 1), 256, 256 * 256, 50),
    Case("one thread, 2^20 iterations", "serial_add", (1, 1, 1), (1, 1, 1), 1 << 20, 1 << 20, 1),
)


def simulator_seconds(ptx: PtxModule, case: Case) -> float:
    a, b = np.random.default_rng(0).random((2, case.elements), np.float32)
    start = time.process_time()
    memory, results = Memory(is_concrete=True), Bytes(a.nbytes)
    storages = (Bytes(a.nbytes, buffer=a), Bytes(b.nbytes, buffer=b), results)
    pointers = [memory.allocate(name, a.nbytes, storage).start for name, storage in zip("abc", storages, strict=True)]
    launch, bounds, races = Launch(case.grid, case.block, (*pointers, case.n)), BoundsCheck(), RaceCheck()
    outcome = simulate(PtxImage(ptx, memory, lift_function), case.kernel, launch, [bounds, races])
    seconds = time.process_time() - start
    expected = (a.reshape(case.n, -1) @ b.reshape(case.n, -1)).ravel() if case.n < case.elements else a + b
    assert outcome.is_exact and not bounds.found and not races.found
    assert np.allclose(results.data.view(np.float32), expected, rtol=1e-4)
    return seconds


def oclgrind_seconds(case: Case) -> float:
    def as_opencl(match: re.Match[str]) -> str:
        return f"{OPENCL_INDEXES[match[1]]}({'xyz'.index(match[2])})"

    source = re.sub(rf"({'|'.join(OPENCL_INDEXES)})\.([xyz])", as_opencl, SOURCE.read_text())
    threads = (blocks * size for blocks, size in zip(case.grid, case.block, strict=True))
    sizes = [" ".join(map(str, each)) for each in (threads, case.block)]
    arguments = [*[f"<size={4 * case.elements} float fill=1>"] * 3, f"<size=4 int> {case.n}"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cl").write_text(OPENCL_DEFINITIONS + source)
        Path(folder, "case.sim").write_text("\n".join(["kernels.cl", case.kernel, *sizes, *arguments, ""]))
        return run(["oclgrind-kernel", "--data-races", "case.sim"], cwd=Path(folder)).cpu


def main() -> None:
    if not shutil.which("oclgrind-kernel"):
        sys.exit("This benchmark needs Oclgrind (on Debian: apt install oclgrind).")
    ptx = inspector.inspect(SOURCE, archs=["sm_90"]).targets[0].ptx
    for case in CASES:
        own, peer = simulator_seconds(ptx, case), oclgrind_seconds(case)
        detail = f"{peer / own:.1f} times as fast: {own:.2f} s against {peer:.1f} s of CPU"
        print_row(f"{case.title}: share of Oclgrind's time", own / peer, 1 / case.speedup, detail)


if __name__ == "__main__":
    main()
