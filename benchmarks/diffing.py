"""`cuinspect diff` on two large PTX files, beside ptxas assembling both, and how it grows.

The files are nvcc's own output for sm_90 and sm_100, whose front ends differ, so no kernel is settled by equal text.
Every other kernel has one constant changed, so half of them need a marked listing too.
"""

import tempfile
from pathlib import Path

from benchmarks.measure import CUINSPECT, Cost, print_row, run, side_by_side
from inspector.toolchain.toolkit import find_toolkit

NVCC = find_toolkit().nvcc
ARCHS = ("sm_90", "sm_100")
KERNELS, ROUNDS = 100, 24  # about 50,000 lines

_ROUND = """
    x = fmaf(in[i + {n} * 64], y, x);
    if (x > {n}.5f) {{ y = stage[(threadIdx.x + {n}) & 63] * x - y; out[i + {n} * 32] = y; }}
    h = (h ^ __float_as_uint(y)) * {odd}u + (h >> 7);
    stage[threadIdx.x] = y;
"""
_KERNEL = """
extern "C" __global__ void k{index}(const float *in, float *out, unsigned *sums, int steps) {{
    __shared__ float stage[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 0, y = 1;
    unsigned h = {index};
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {{ {rounds} __syncthreads(); }}
    sums[i] = h;
}}
"""


def _source(kernels: int, rounds: int, is_new: bool) -> str:
    def kernel(index: int) -> str:
        odds = [2 * n + 101 + 2 * (is_new and n == rounds // 2 and index % 2 == 0) for n in range(rounds)]
        return _KERNEL.format(index=index, rounds="".join(_ROUND.format(n=n, odd=odd) for n, odd in enumerate(odds)))

    return "".join(map(kernel, range(kernels)))


def _pair(folder: Path, kernels: int, rounds: int) -> list[Path]:
    paths = [folder / f"{kernels}x{rounds}.{arch}.ptx" for arch in ARCHS]
    for arch, path in zip(ARCHS, paths, strict=True):
        source = path.with_suffix(".cu")
        source.write_text(_source(kernels, rounds, is_new=arch == ARCHS[1]))
        run([NVCC, "-ptx", "-rdc=true", f"-arch={arch}", source, "-o", path])
    return paths


def _diff(paths: list[Path]) -> Cost:
    return run([CUINSPECT, "diff", *paths], statuses=(1,))


def _assemble(paths: list[Path]) -> Cost:
    ptxas = NVCC.with_name("ptxas")
    pairs = zip(ARCHS, paths, strict=True)
    return run(*([ptxas, f"-arch={arch}", path, "-o", path.with_suffix(".cubin")] for arch, path in pairs))


def _measure(shape: str, large: list[Path], small: list[Path]) -> None:
    ours, theirs, tenth = side_by_side(lambda: _diff(large), lambda: _assemble(large), lambda: _diff(small))
    lines = " and ".join(f"{len(path.read_text().splitlines()):,}" for path in large)
    detail = f"{lines} lines: {ours.cpu:.1f} s against {theirs.cpu:.1f} s"
    print_row(f"diff / ptxas on both, CPU time, {shape}", ours.cpu / theirs.cpu, 1, detail)
    print_row(f"diff, peak GB, {shape}", ours.megabytes / 1024, 1)
    print_row(f"diff / diff of a tenth, CPU time, {shape}", ours.cpu / tenth.cpu, 15, f"the tenth: {tenth.cpu:.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _measure("many kernels", _pair(folder, KERNELS, ROUNDS), _pair(folder, KERNELS // 10, ROUNDS))
        _measure("one long kernel", _pair(folder, 1, KERNELS * ROUNDS), _pair(folder, 1, KERNELS * ROUNDS // 10))


if __name__ == "__main__":
    main()
