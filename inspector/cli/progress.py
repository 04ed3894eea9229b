"""A status line that names the running compilers once a job has taken two seconds."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from inspector.cli.console import echo_status
from inspector.toolchain.process import Workspace

_PATIENCE, _INTERVAL = 2.0, 0.25  # seconds


@contextmanager
def progress_of(name: str) -> Iterator[None]:
    """Does nothing in worker threads, since a batch has its own progress bar."""
    if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
        yield
        return
    done = threading.Event()
    ticker = threading.Thread(target=_tick, args=(name, done), daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()


def _tick(name: str, done: threading.Event) -> None:
    started = time.monotonic()
    if done.wait(_PATIENCE):
        return
    while not done.is_set():
        programs = ", ".join(Workspace.running_programs()) or "reading"
        echo_status(f"{time.monotonic() - started:.0f} s: {programs} ({name})")
        done.wait(_INTERVAL)
    echo_status("")
