"""`annotate` beside compiling each listing by hand, and what more markers and a second run cost."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import CUINSPECT, Cost, print_row, run, side_by_side
from inspector.toolchain.toolkit import find_toolkit

LISTINGS = {f"k{n}.cu": f"__global__ void k(int *p) {{ p[threadIdx.x] += {n}; }}\n" for n in range(1, 7)}
VIEWS = ("ptx", "sass", "stub", "params")

# Each excerpt, and what one would write around it to compile it by hand.
EXCERPTS = {
    "int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < n) y[i] = 2 * y[i];": "__global__ void k(int *y, int n)",
    "cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream);": (
        "void f(float *to, float *from, size_t bytes, cudaStream_t stream)"
    ),
    "__shared__ float tile[32];\ntile[threadIdx.x] = in[threadIdx.x];": "__global__ void k(float *in)",
}
PROGRAMS = {
    name: f"{text}int main() {{ int *p; cudaMalloc(&p, 1024); k<<<1, 256>>>(p); cudaDeviceSynchronize(); }}\n"
    for name, text in list(LISTINGS.items())[:3]
}


def by_hand(folder: Path, listings: dict[str, str]) -> Cost:
    for name, text in listings.items():
        (folder / name).write_text(text)
    return run(*([find_toolkit().nvcc, "--keep", "-c", name] for name in listings), cwd=folder)


def fill(document: Path, views: tuple[str, ...]) -> Cost:
    markers = "".join(f"<!-- cuinspect show --view {view} -->\n<!-- /cuinspect -->\n" for view in views)
    document.write_text("".join(f"```cuda\n{text}```\n{markers}" for text in LISTINGS.values()))
    shutil.rmtree(os.environ["CUINSPECT_CACHE_DIR"], ignore_errors=True)
    return run([CUINSPECT, "annotate", document])


def page_row(folder: Path) -> None:
    wholes = {f"e{n}.cu": f"{head} {{\n{text}\n}}\n" for n, (text, head) in enumerate(EXCERPTS.items())}
    document = folder / "course" / "chapter.md"
    document.parent.mkdir()
    document.write_text("".join(f"```cuda\n{text}\n```\n" for text in (*PROGRAMS.values(), *EXCERPTS)))

    def page() -> Cost:
        return run([CUINSPECT, "annotate", "--no-cache", document, "-o", folder / "chapter.html"])

    peer, cost = side_by_side(lambda: by_hand(folder, PROGRAMS | wholes), page)
    detail = f"CPU {cost.cpu:.1f} s against {peer.cpu:.1f} s"
    print_row("a page of 3 programs and 3 excerpts / nvcc --keep on each", cost.wall / peer.wall, 1.5, detail)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["CUINSPECT_CACHE_DIR"] = f"{name}/cache"
        page_row(Path(name))
        document = Path(name, "chapter.md")
        peer, one, four, check = side_by_side(
            lambda: by_hand(Path(name), LISTINGS),
            lambda: fill(document, VIEWS[:1]),
            lambda: fill(document, VIEWS),
            lambda: run([CUINSPECT, "annotate", "--check", document]),
        )
    for work, cost, base, target in (
        ("annotate 6 listings, cold / nvcc --keep on each", one, peer, 1.5),
        ("4 markers a listing / 1 marker a listing", four, one, 1.2),
        ("--check of 24 markers, warm / cold", check, four, 0.2),
    ):
        print_row(work, cost.wall / base.wall, target, f"CPU {cost.cpu:.1f} s against {base.cpu:.1f} s")


if __name__ == "__main__":
    main()
