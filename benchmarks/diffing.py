"""`cuinspect diff` on two large PTX files, beside ptxas assembling both, and how it grows.

The files are nvcc's own output for sm_90 and sm_100, whose front ends differ, so no kernel is settled by equal text.
Every kernel really differs, so each needs a marked listing too: this is the comparison's slowest case.
"""

import re
import tempfile
from pathlib import Path

from benchmarks.measure import CUINSPECT, Cost, print_row, run, side_by_side
from inspector.toolchain.toolkit import find_toolkit

NVCC = find_toolkit().nvcc
ARCHS = ("sm_90", "sm_100")
KERNELS, ROUNDS = 10, 24  # ten copies of these are about 50,000 lines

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


def _compile(folder: Path, arch: str) -> tuple[str, list[str]]:
    """The text before the first kernel, and each kernel's."""
    source = folder / f"{arch}.cu"
    source.write_text(_source(KERNELS, ROUNDS, is_new=arch == ARCHS[1]))
    run([NVCC, "-ptx", f"-arch={arch}", source, "-o", source.with_suffix(".ptx")])
    head, *kernels = re.split(r"(?m)^(?=\.visible \.entry)", source.with_suffix(".ptx").read_text())
    return head, kernels


def _many(kernels: list[str], copies: int) -> str:
    return "".join(text.replace(f"k{i}", f"k{i}_{copy}") for copy in range(copies) for i, text in enumerate(kernels))


def _long(kernels: list[str], copies: int) -> str:
    """One kernel that runs all their bodies in turn, each in a scope of its own."""
    bodies = "".join(text[text.index("{") : text.rindex("ret;")] + "}\n" for text in kernels)
    return kernels[0].partition("{")[0] + "{\n" + re.sub(r"k\d_param", "k0_param", bodies) * copies + "ret;\n}\n"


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
    print_row(f"diff / ptxas on both, CPU time, {shape}", ours.cpu / theirs.cpu, 2, detail)
    print_row(f"diff, peak GB, {shape}", ours.megabytes / 1024, 1)
    print_row(f"diff / diff of a tenth, CPU time, {shape}", ours.cpu / tenth.cpu, 15, f"the tenth: {tenth.cpu:.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        modules = {arch: _compile(folder, arch) for arch in ARCHS}
        for shape, join in (("many kernels", _many), ("one long kernel", _long)):
            pairs = {copies: [folder / f"{copies}.{arch}.ptx" for arch in ARCHS] for copies in (10, 1)}
            for copies, paths in pairs.items():
                for path, (head, kernels) in zip(paths, modules.values(), strict=True):
                    path.write_text(head + join(kernels, copies))
            _measure(shape, pairs[10], pairs[1])


if __name__ == "__main__":
    main()
