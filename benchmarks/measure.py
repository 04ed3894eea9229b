"""Timing whole commands side by side."""

import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

CUINSPECT = Path(sys.executable).with_name("cuinspect")
_PAGES = itertools.count()


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def run(*commands: Sequence[str | Path], cwd: Path | None = None, statuses: Sequence[int] = (0,)) -> Cost:
    """The commands one after another: their total time, and the largest peak of memory."""
    start, cpu, peak = time.perf_counter(), 0.0, 0
    for argv in commands:
        with subprocess.Popen(argv, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in statuses:
            sys.exit(f"failed: {' '.join(map(str, argv))}")
        cpu += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss)
    return Cost(time.perf_counter() - start, cpu, peak / 1024)


def run_to_new_page(command: Sequence[str | Path]) -> Cost:
    """The compile stays cached, but a new name keeps the cached page from being used."""
    return run([*command, "-o", f"page{next(_PAGES)}.html"])


def side_by_side(*trials: Callable[[], Cost], rounds: int = 3) -> list[Cost]:
    """Each trial's median. Rounds are interleaved, so that a busy machine weighs on all alike."""
    costs = zip(*([trial() for trial in trials] for _ in range(rounds)), strict=True)
    return [
        Cost(*(statistics.median(getattr(cost, field) for cost in own) for field in ("wall", "cpu", "megabytes")))
        for own in costs
    ]


def print_row(work: str, figure: float, target: float, detail: str = "") -> None:
    verdict = "met" if figure <= target else "MISSED"
    print(f"{work:<58} {figure:>8.2f}  target {target:<5g} {verdict:<6} {detail}", flush=True)
