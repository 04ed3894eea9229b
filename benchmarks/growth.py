"""How the CPU time of a `report` grows with each thing that a source can have many of. The compile is cached."""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measure import CUINSPECT, print_row, run_to_new_page, side_by_side

KERNEL = "__global__ void k(int *p, int n) { p[threadIdx.x] = n; }\n"
TEMPLATE = "template <int N> __global__ void k(int *p, int n) { p[threadIdx.x] = n + N; }\n"


def repeated(text: str, count: int) -> str:
    """`@` stands for the number of the copy, and `^` for that of the next."""
    return "".join(text.replace("@", str(n)).replace("^", str(n + 1)) for n in range(count))


def on_host(body: str, before: str = KERNEL) -> str:
    return f"{before}void go(int *p, int n) {{\n{body}\n}}\n"


def on_device(body: str) -> str:
    return on_host("k<<<1, 32>>>(p, n);", f"__global__ void k(int *p, int n) {{\n{body}\n}}\n")


OPT_IN = "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);\n"
# What grows: the smaller count, and the source for a count.
SOURCES: dict[str, tuple[int, Callable[[int], str]]] = {
    "terms in one expression": (100, lambda n: on_host(f"int a = 1; k<<<a{' + a' * n}, 32>>>(p, n);")),
    "terms in a kernel's expression": (100, lambda n: on_device(f"int i = threadIdx.x; p[i] = n{' + i' * n};")),
    "else-if arms with a launch each": (
        15,
        lambda n: on_host(repeated("if (n == @) k<<<^, 32>>>(p, @);\nelse ", n) + ";"),
    ),
    "launches in one function": (200, lambda n: on_host(repeated("k<<<^, 32>>>(p, @);\n", n))),
    "launches on one line": (100, lambda n: on_host(repeated("k<<<^, 32>>>(p, @); ", n))),
    "cases with a launch each": (
        100,
        lambda n: on_host(f"const int c = 1; switch (c) {{\n{repeated('case @: k<<<^, 32>>>(p, @); break; ', n)}}}"),
    ),
    "early returns": (100, lambda n: on_host(repeated("if (n == @) return;\nk<<<^, 32>>>(p, @);\n", n))),
    "locals": (100, lambda n: on_host(repeated("int b@ = 32; k<<<1, b@>>>(p, b@);\n", n))),
    "blocks with the same local": (100, lambda n: on_host(repeated("{ int b = 32; k<<<^, b>>>(p, b); }\n", n))),
    "nested blocks": (15, lambda n: on_host(repeated("{ int b = 32; k<<<^, b>>>(p, n);\n", n) + "}" * n)),
    "chained constants": (
        100,
        lambda n: on_host("const int c0 = 1;\n" + repeated("const int c^ = c@ + 1; k<<<c^, 32>>>(p, n);\n", n)),
    ),
    "enumerators": (
        100,
        lambda n: on_host(f"enum {{ {repeated('e@, ', n)}}};\n" + repeated("k<<<e@ + 1, 32>>>(p, n);\n", n)),
    ),
    "opt-ins to shared memory": (30, lambda n: on_host(repeated(OPT_IN + "k<<<^, 32, 65536>>>(p, n);\n", n))),
    "launching functions": (
        100,
        lambda n: KERNEL + repeated("void go@(int *p, int n) { int b = 32; k<<<n, b, 64>>>(p, n); }\n", n),
    ),
    "calls of a launching function": (
        100,
        lambda n: on_host(
            repeated("one(p, ^);\n", n), KERNEL + "static void one(int *p, int n) { k<<<n, 32>>>(p, n); }\n"
        ),
    ),
    "allocations with a launch each": (
        100,
        lambda n: on_host(repeated("int *p@; cudaMalloc(&p@, 128); k<<<^, 32>>>(p@, @);\n", n)),
    ),
    "instantiations": (50, lambda n: on_host(repeated("k<@><<<1, 32>>>(p, n);\n", n), TEMPLATE)),
}


def growth(work: str, count: int, source: Callable[[int], str]) -> None:
    trials = []
    for size in (count, 10 * count):
        path = Path(f"size{size}.cu")
        path.write_text(source(size))
        trials.append(partial(run_to_new_page, [CUINSPECT, "report", path, "-a80"]))
    side_by_side(*trials, rounds=1)  # which fills the cache
    one, ten = side_by_side(*trials, rounds=1)
    detail = f"{count:,} to {10 * count:,}: {one.cpu:.2f} s to {ten.cpu:.2f} s"
    print_row(f"ten times the {work}", ten.cpu / one.cpu, 12, detail)


def main(words: list[str]) -> None:
    """Words choose the rows that have one of them."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["CUINSPECT_CACHE_DIR"] = f"{folder}/cache"
        for work, (count, source) in SOURCES.items():
            if not words or any(word in work for word in words):
                growth(work, count, source)


if __name__ == "__main__":
    main(sys.argv[1:])
