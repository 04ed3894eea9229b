"""What loops, accesses, threads and bounds add to an uncached report.

Each report runs in a process of its own, with a timer around those four, so both figures come from one run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import print_row

ROOT = Path(__file__).parent.parent
SOURCES = ("tests/cases/split/template_reduce.cu", "tests/cases/warp/tiles.cu", "benchmarks/heavy.cu")
# By a module's name, or a section's anchor.
PARTS = {
    "loops": "loops",
    "memory": "memory",
    "memory_marks": "memory",
    "threads": "threads",
    "out_of_bounds": "bounds",
}
NAMES = ("loops", "memory", "threads", "bounds")


def timed_report(source: str) -> dict[str, float]:
    """Seconds of CPU for each part, and the whole report's wall and CPU time."""
    start = time.perf_counter()
    from inspector.analysis.findings import collect
    from inspector.cli import cli
    from inspector.render.html import features

    spent: Counter[str] = Counter()

    def timed(function: Callable, gather: Callable = list, name: str = "") -> Callable:
        part = PARTS.get(name or function.__module__.rpartition(".")[2])

        def call(*arguments):
            before = time.thread_time()
            result = gather(function(*arguments))
            spent[part] += time.thread_time() - before
            return result

        return call if part else function

    collect.iter_overruns = timed(collect.iter_overruns)
    features.MARKS[:] = map(timed, features.MARKS)
    features.COLUMNS[:] = (replace(column, figures=timed(column.figures, dict)) for column in features.COLUMNS)
    features.SECTIONS[:] = (replace(s, view=timed(s.view, name=s.anchor)) for s in features.SECTIONS)
    with tempfile.TemporaryDirectory() as folder, suppress(SystemExit):
        cli(["report", str(ROOT / source), "-a", "sm_90", "-o", f"{folder}/page.html"])
    return {**spent, "wall": time.perf_counter() - start, "cpu": sum(os.times()[:4])}


def in_new_process(source: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        argv, env = [sys.executable, "-m", "benchmarks.following", source], {"CUINSPECT_CACHE_DIR": cache}
        return json.loads(subprocess.check_output(argv, cwd=ROOT, env={**os.environ, **env}).splitlines()[-1])


def main() -> None:
    for source in SOURCES:
        runs = [in_new_process(source) for _ in range(3)]
        median = {key: statistics.median(run.get(key, 0) for run in runs) for key in (*NAMES, "wall", "cpu")}
        added = sum(median[part] for part in NAMES)
        detail = ", ".join(f"{part} {median[part]:.2f} s" for part in NAMES)
        for clock in ("wall", "cpu"):
            print_row(f"{Path(source).name}: added {clock} time", added / (median[clock] - added), 0.1, detail)


if __name__ == "__main__":
    print(json.dumps(timed_report(sys.argv[1]))) if sys.argv[1:] else main()
