"""`report` beside doing it by hand; start-up; a long page in a browser; and how the work grows."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.measure import CUINSPECT, Cost, print_row, run, run_to_new_page, side_by_side
from inspector.toolchain.toolkit import find_toolkit

SOURCE = Path(__file__).parent.parent / "tests/cases/split/template_reduce.cu"
HEAVY = Path(__file__).with_name("heavy.cu")
HEAVY_HEADERS = Path(__file__).with_name("heavy_headers.cu")
BIN = find_toolkit().nvcc.parent
FOUR = (75, 80, 90, 100)
SELECT = """async (line) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  for (const shown of [line, line - 10]) {  // the second is in the kernel before
    location.hash = `line=${shown}`;
    await painted();
    await painted();
  }
  const target = document.getElementById(`L${line}`);
  const start = performance.now();
  target.click();
  await painted();
  return performance.now() - start;
}"""


def by_hand(archs: tuple[int, ...], source: Path = SOURCE) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        targets = [f"-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]" for arch in archs]
        built = run([BIN / "nvcc", "--keep", "-lineinfo", "-c", source, "-o", "x.o", *targets], cwd=folder)
        disassemble = [[BIN / "nvdisasm", "-c", "-gi", cubin] for cubin in folder.glob("*.cubin")]
        read = run([BIN / "cuobjdump", "x.o"], *disassemble, cwd=folder)
    return Cost(built.wall + read.wall, built.cpu + read.cpu, max(built.megabytes, read.megabytes))


def compile_only(source: Path) -> Cost:
    return run([BIN / "nvcc", "-arch=sm_90", "-c", source, "-o", "x.o"])


def empty_the_cache() -> None:
    shutil.rmtree(os.environ["CUINSPECT_CACHE_DIR"], ignore_errors=True)


def report(source: Path, archs: tuple[int, ...] = (80,), *, cold: bool = False) -> Cost:
    if cold:
        empty_the_cache()
    return run([CUINSPECT, "report", source, "-o", "page.html", *(f"-a{arch}" for arch in archs)])


def against_the_peer() -> None:
    peer, cold, warm, peer_four, cold_four = side_by_side(
        lambda: by_hand((80,)),
        lambda: report(SOURCE, cold=True),
        lambda: report(SOURCE),
        lambda: by_hand(FOUR),
        lambda: report(SOURCE, FOUR, cold=True),
        rounds=9,
    )
    bare, helped = side_by_side(
        lambda: run([sys.executable, "-c", "import click"]), lambda: run([CUINSPECT, "--help"]), rounds=15
    )
    for work, ours, theirs, target in (
        ("report, one architecture, nothing cached", cold, peer, 1.0),
        ("report, four architectures, nothing cached", cold_four, peer_four, 0.8),
        ("report again, nothing changed", warm, peer, 0.35),
        ("--help, against importing click", helped, bare, 3),
    ):
        print_row(work, ours.wall / theirs.wall, target, f"{ours.wall:.2f} s against {theirs.wall:.2f} s")


def on_a_heavy_file(source: Path) -> None:
    peer, cold, warm, nvcc = side_by_side(
        lambda: by_hand((90,), source),
        lambda: report(source, (90,), cold=True),
        lambda: report(source, (90,)),
        lambda: compile_only(source),
    )
    for work, ours, theirs, target in (
        ("wall time", cold.wall, peer.wall, 0.9),
        ("CPU time", cold.cpu, peer.cpu, 1.3),
        ("nothing changed, against nvcc -c", warm.wall, nvcc.wall, 0.25),
    ):
        print_row(f"{source.name}: {work}", ours / theirs, target, f"{ours:.1f} s against {theirs:.1f} s")


def device_only_views() -> None:
    def show(view: str) -> Cost:
        empty_the_cache()
        return run([CUINSPECT, "show", HEAVY_HEADERS, "-a90", "--view", view])

    views = ("ptx", "sass", "resources")
    nvcc, *costs = side_by_side(lambda: compile_only(HEAVY_HEADERS), *(partial(show, view) for view in views))
    for view, ours in zip(views, costs, strict=True):
        detail = f"{ours.wall:.1f} s against {nvcc.wall:.1f} s"
        print_row(f"heavy headers: --view {view}, against nvcc -c", ours.wall / nvcc.wall, 0.6, detail)


def kernels(count: int) -> Path:
    """About 140 lines of PTX for each kernel."""
    step = "    x = x * p[i + {0}] + {0}; if (x > 9) p[{0}] = x;\n"
    body = "".join(map(step.format, range(1, 16)))
    path = Path(f"kernels{count}.cu")
    path.write_text(
        "".join(
            f"__global__ void k{n}(float *p, int i) {{\n    float x = {n};\n{body}}}\n"
            f"void run{n}(float *p) {{ k{n}<<<1, 32>>>(p, 0); }}\n"
            for n in range(count)
        )
    )
    return path


def long_page(source: Path) -> None:
    report(source)
    run([BIN / "nvcc", "-ptx", "-arch=sm_80", source, "-o", "long.ptx"])
    lines = Path("long.ptx").read_text().count("\n")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        loads, selections = [], []
        for _ in range(9):
            page = browser.new_page(viewport={"width": 1440, "height": 800})
            start = time.perf_counter()
            page.goto(Path("page.html").absolute().as_uri())
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            loads.append(time.perf_counter() - start)
            selections += [page.evaluate(SELECT, line) for line in (25, 1905, 3805, 3806, 5705)]
            page.close()
    print_row("a long page loads (s)", statistics.median(loads), 1, f"{lines:,} lines of PTX")
    print_row("it selects a line (ms)", statistics.median(selections), 50, f"slowest {max(selections):.0f}")


def chapter(count: int) -> list[str | Path]:
    path = Path(f"chapter{count}.md")
    path.write_text("".join(f"```cuda\n__global__ void k{n}(int *p) {{ *p = {n}; }}\n```\n\n" for n in range(count)))
    return [CUINSPECT, "annotate", path]


def library(count: int) -> list[str | Path]:
    """An object whose section holds one fatbin many times over, as a linked library's does."""
    run([BIN / "nvcc", "-fatbin", SOURCE, "-o", "one.fatbin"])
    Path("all.bin").write_bytes(Path("one.fatbin").read_bytes() * count)
    path = Path(f"library{count}.o")
    run(["gcc", "-c", "-x", "c", os.devnull, "-o", path], ["objcopy", "--add-section", ".nv_fatbin=all.bin", path])
    return [CUINSPECT, "report", path]


def growth(work: str, small: list[str | Path], large: list[str | Path]) -> None:
    """Compiled once first, so that what is timed is cuinspect's own work."""
    trials = [partial(run_to_new_page, command) for command in (small, large)]
    side_by_side(*trials, rounds=1)
    one, ten = side_by_side(*trials)
    print_row(f"ten times the {work}: time", ten.wall / one.wall, 12, f"{one.wall:.2f} s to {ten.wall:.2f} s")
    detail = f"{one.megabytes:.0f} MB to {ten.megabytes:.0f} MB"
    print_row(f"ten times the {work}: memory", ten.megabytes / one.megabytes, 12, detail)


def main() -> None:
    """Sources named on the command line are timed as heavy files, and nothing else is run."""
    own = [Path(name).absolute() for name in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["CUINSPECT_CACHE_DIR"] = f"{folder}/cache"
        for source in own or [HEAVY]:
            on_a_heavy_file(source)
        if own:
            return
        against_the_peer()
        device_only_views()
        few, many = kernels(36), kernels(360)
        long_page(many)
        growth("kernels", *([CUINSPECT, "report", path, "-a80"] for path in (few, many)))
        growth("listings", chapter(4), chapter(40))
        growth("images", library(500), library(5000))


if __name__ == "__main__":
    main()
