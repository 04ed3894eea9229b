"""`annotate` beside compiling each listing by hand, and what more markers and a second run cost."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import CUINSPECT, Cost, print_row, run, side_by_side
from inspector.toolchain.toolkit import find_toolkit

LISTINGS = {f"k{n}.cu": f"__global__ void k(int *p) {{ p[threadIdx.x] += {n}; }}\n" for n in range(1, 7)}
VIEWS = ("ptx", "sass", "stub", "params")


def by_hand(folder: Path) -> Cost:
    for name, text in LISTINGS.items():
        (folder / name).write_text(text)
    return run(*([find_toolkit().nvcc, "--keep", "-c", name] for name in LISTINGS), cwd=folder)


def fill(document: Path, views: tuple[str, ...]) -> Cost:
    markers = "".join(f"<!-- cuinspect show --view {view} -->\n<!-- /cuinspect -->\n" for view in views)
    document.write_text("".join(f"```cuda\n{text}```\n{markers}" for text in LISTINGS.values()))
    shutil.rmtree(os.environ["CUINSPECT_CACHE_DIR"], ignore_errors=True)
    return run([CUINSPECT, "annotate", document])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["CUINSPECT_CACHE_DIR"] = f"{name}/cache"
        document = Path(name, "chapter.md")
        peer, one, four, check = side_by_side(
            lambda: by_hand(Path(name)),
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
