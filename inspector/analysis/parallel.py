"""Spreads pure work over the cores. Workers are forked, so they inherit its inputs and only results are copied."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

_TICKETS = 256

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_in_parallel(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Items are started in order, so the slowest should come first. Results must be picklable."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1  # another thread might hold a lock
    processes = min(len(items), len(os.sched_getaffinity(0))) if can_fork else 1
    results = _forked(work, items, processes - 1) if processes > 1 else {}
    # This repeats what a worker failed at, so that the exception is raised here.
    return [results[index] if index in results else work(item) for index, item in enumerate(items)]


def _forked(work: Callable[[_Item], _Result], items: Sequence[_Item], helpers: int) -> dict[int, _Result]:
    """The queue is a pipe of one-byte tickets, each of which stands for every 256th item."""
    queue, filler = os.pipe()
    os.write(filler, bytes(range(_TICKETS)))
    os.close(filler)

    def take_work() -> dict[int, _Result]:
        tickets = iter(lambda: os.read(queue, 1), b"")
        return {index: work(items[index]) for (ticket,) in tickets for index in range(ticket, len(items), _TICKETS)}

    def serve(pipe: Connection) -> None:
        with suppress(BaseException):
            pipe.send(take_work())

    workers = []
    try:
        for _ in range(helpers):
            receiver, sender = multiprocessing.Pipe(duplex=False)
            with sender, suppress(OSError):
                process = multiprocessing.get_context("fork").Process(target=serve, args=(sender,))
                process.start()
                workers.append((process, receiver))
        results = take_work()
        for _, receiver in workers:
            with receiver, suppress(EOFError, OSError):
                results |= receiver.recv()
        return results
    finally:
        os.close(queue)
        for process, _ in workers:
            process.kill()
            process.join()
