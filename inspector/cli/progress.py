"""A status line that names the running compilers once a job has taken two seconds."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from inspector.cli.console import echo_status, pass_through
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


class RunDisplay:
    """Passes a program's output on, and between its lines shows how far a long kernel has got."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_showing = False
        self._is_at_line_start = True

    def show_output(self, stream: str, data: bytes) -> None:
        with self._lock:
            self.clear()
            pass_through(data, err=stream == "stderr")
            self._is_at_line_start = data.endswith(b"\n")

    def show_kernel(self, name: str, finished: int, blocks: int, seconds: float) -> None:
        with self._lock:
            if finished == blocks:
                self.clear()
            elif seconds > _PATIENCE and self._is_at_line_start and sys.stderr.isatty():
                echo_status(f"{seconds:.0f} s: {finished:,} of {blocks:,} blocks of {name}")
                self._is_showing = True

    def clear(self) -> None:
        if self._is_showing:
            echo_status("")
            self._is_showing = False


def _tick(name: str, done: threading.Event) -> None:
    started = time.monotonic()
    if done.wait(_PATIENCE):
        return
    while not done.is_set():
        programs = ", ".join(Workspace.running_programs()) or "reading"
        echo_status(f"{time.monotonic() - started:.0f} s: {programs} ({name})")
        done.wait(_INTERVAL)
    echo_status("")
