"""Spreads pure work over the cores. Workers are forked, so they inherit its inputs and only results are copied."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_in_parallel(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Items are dealt out in turn, so neighbours should take a similar time. Results must be picklable."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1  # another thread might hold a lock
    shares = min(len(items), len(os.sched_getaffinity(0))) if can_fork else 1
    results: dict[int, _Result] = {}

    def share(number: int) -> dict[int, _Result]:
        return {index: work(items[index]) for index in range(number, len(items), shares)}

    def serve(number: int, pipe: Connection) -> None:
        with suppress(BaseException):  # the parent repeats the work, so a failure is raised there
            pipe.send(share(number))

    workers = []
    try:
        for number in range(1, shares):
            receiver, sender = multiprocessing.Pipe(duplex=False)
            with sender, suppress(OSError):
                process = multiprocessing.get_context("fork").Process(target=serve, args=(number, sender))
                process.start()
                workers.append((process, receiver))
        results |= share(0) if workers else {}
        for _, receiver in workers:
            with receiver, suppress(EOFError, OSError):
                results |= receiver.recv()
    finally:
        for process, _ in workers:
            process.kill()
            process.join()
    return [results[index] if index in results else work(item) for index, item in enumerate(items)]
