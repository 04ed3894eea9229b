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
    {case.kernel}<<<dim3{case.grid}, dim3{case.block}>>>(a, b, {output}, {case.n});
    cudaMemcpy(host.data(), {output}, bytes, cudaMemcpyDeviceToHost);
    return host.back() != {expected};
}}
"""
LARGE = Case("vector add, 2^24 threads", "vector_add", (1 << 16, 1, 1), (256, 1, 1), 1 << 24, 1 << 24, 0)


def command_for(case: Case, folder: Path, output: str = "c") -> list[str | Path]:
    """Fills the cache, so that the command that it returns does not compile."""
    path = folder / f"{case.kernel}_{case.n}_{output}.cu"
    expected = case.n if case.n < case.elements else 2
    path.write_text(SOURCE.read_text() + MAIN.format(case=case, output=output, expected=expected))
    run([CUINSPECT, "run", path])
    return [CUINSPECT, "run", path]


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
        allocated = 3 * 4 * LARGE.elements / 2**20
        for title, output in (("", "c"), (", in place", "a")):
            peak = run(command_for(LARGE, folder, output)).megabytes
            detail = f"{peak:.0f} MB for {allocated:.0f} MB"
            print_row(f"{LARGE.title}{title}: memory past 300 MB", (peak - 300) / allocated, 8, detail)


if __name__ == "__main__":
    main()
