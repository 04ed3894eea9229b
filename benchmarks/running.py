"""`cuinspect run` as a whole command: beside nvcc, beside Oclgrind, and its peak memory."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import CUINSPECT, print_row, run, side_by_side
from benchmarks.simulating import CASES, SOURCE, Case, oclgrind_seconds
from inspector.toolchain.toolkit import find_toolkit

SMALL = Path(__file__).parent.parent / "samples/01_hello.cu"
MAIN = """
#include <vector>
int main() {{
    std::vector<float> host({case.elements}, 1);
    size_t bytes = host.size() * sizeof(float);
    float *a, *b, *c;
    cudaMalloc(&a, bytes); cudaMalloc(&b, bytes); cudaMalloc(&c, bytes);
    cudaMemcpy(a, host.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(b, host.data(), bytes, cudaMemcpyHostToDevice);
    {case.kernel}<<<dim3{case.grid}, dim3{case.block}>>>(a, b, c, {case.n});
    cudaMemcpy(host.data(), c, bytes, cudaMemcpyDeviceToHost);
    return host.back() != {expected};
}}
"""
IN_PLACE = """
__global__ void increment({type} *p) {{ p[blockIdx.x * blockDim.x + threadIdx.x] += 1; }}
int main() {{
    {type} *p;
    cudaMalloc(&p, {elements} * sizeof *p);
    cudaMemset(p, 0, {elements} * sizeof *p);
    increment<<<{elements} / 256, 256>>>(p);
    return cudaDeviceSynchronize();
}}
"""
ELEMENTS = 1 << 24


def command_for(case: Case, folder: Path) -> list[str | Path]:
    """Fills the cache, so that the command that it returns does not compile."""
    path = folder / f"{case.kernel}.cu"
    path.write_text(SOURCE.read_text() + MAIN.format(case=case, expected=case.n if case.n < case.elements else 2))
    run([CUINSPECT, "run", path])
    return [CUINSPECT, "run", path]


def print_memory(element: str, size: int, folder: Path) -> None:
    """Every cell is both read and written, which is the most that the race check has to remember."""
    path = folder / f"{element}.cu"
    path.write_text(IN_PLACE.format(type=element, elements=ELEMENTS))
    peak, allocated = run([CUINSPECT, "run", path]).megabytes, ELEMENTS * size / 2**20
    detail = f"{peak:.0f} MB for {allocated:.0f} MB"
    print_row(f"2^24 of {element} in place: memory past 300 MB / allocated", (peak - 300) / allocated, 8, detail)


def main() -> None:
    if not shutil.which("oclgrind-kernel"):
        sys.exit("This benchmark needs Oclgrind (on Debian: apt install oclgrind).")
    nvcc = find_toolkit().nvcc
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        own, peer = side_by_side(
            partial(run, [CUINSPECT, "run", SMALL, "--no-cache"]),
            partial(run, [nvcc, SMALL, "-o", folder / "program", f"-L{nvcc.parent.parent / 'lib'}"]),
        )
        detail = f"CPU time {own.cpu / peer.cpu:.2f}; nvcc takes {peer.wall:.1f} s"
        print_row("run of a small program, cold / nvcc building it", own.wall / peer.wall, 1.5, detail)
        for case in CASES:
            (own,), seconds = side_by_side(partial(run, command_for(case, folder))), oclgrind_seconds(case)
            detail = f"{seconds / own.cpu:.1f} times as fast: {own.cpu:.2f} s against {seconds:.1f} s of CPU"
            print_row(f"{case.title}: share of Oclgrind's time", own.cpu / seconds, 1 / case.speedup, detail)
        print_memory("float", 4, folder)
        print_memory("char", 1, folder)


if __name__ == "__main__":
    main()
