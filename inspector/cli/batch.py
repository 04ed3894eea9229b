"""Runs jobs in parallel, with a progress bar."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

import click

from inspector.toolchain.process import WORKERS, Workspace

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def run_all(work: Callable[[Job], Outcome], jobs: Sequence[Job], label: str) -> list[Outcome]:
    """Returns the results in the order of `jobs`. The first exception stops all compilers and is re-raised."""
    if len(jobs) == 1:
        return [work(jobs[0])]  # in this thread, where Ctrl-C can end it at any point
    hidden = not jobs or not sys.stderr.isatty()
    with ThreadPoolExecutor(WORKERS) as pool:
        try:
            futures = [pool.submit(work, job) for job in jobs]
            with click.progressbar(
                as_completed(futures), len(jobs), label, hidden=hidden, show_pos=True, file=sys.stderr
            ) as finished:
                for future in finished:
                    future.result()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            with Workspace.all_stopped():
                pool.shutdown()
            raise
    return [future.result() for future in futures]
