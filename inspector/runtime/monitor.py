"""Watches a running kernel: its time limit, its progress, its output and the end of its shared memory."""

import math
import mmap
import os
import time
from collections.abc import Sequence
from pathlib import Path

from inspector.formats.alignment import round_up
from inspector.ir.operations import Operation
from inspector.model.capture import Note
from inspector.model.program import Kernel
from inspector.runtime.errors import RunStoppedError
from inspector.sim.events import Access, Event, Observer
from inspector.sim.launch import BudgetExceededError, IllegalAddressError, Launch
from inspector.sim.threads import ThreadLayout
from inspector.toolchain.run.child import Child, RunOptions, limit_note

_PROGRESS_SECONDS = 0.5
_MOST_MEMORY = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE * 2 // 3
_SHARED_UNIT = 128  # bytes in which a block gets shared memory. A GPU faults on an access past the last


class Watchdog:
    def __init__(self, child: Child, options: RunOptions) -> None:
        self._child = child
        self.options = options

    def has_expired(self) -> bool:
        """Also true once the program has been killed, which is how Ctrl-C reaches a worker thread."""
        return self._child.has_ended

    def require_memory(self, more: int = 0) -> None:
        """Stops the run before the system would kill it."""
        resident = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[1]) * mmap.PAGESIZE
        if resident + more > _MOST_MEMORY:
            limit = f"{_MOST_MEMORY / 2**30:.1f} GiB, two thirds of this machine's"
            raise RunStoppedError(Note(f"The run stopped at its memory limit of {limit}.", "Use a smaller input."))

    def note(self, where: str) -> Note:
        if self._child.exceeded:
            return limit_note(self._child.exceeded, self.options, where)
        return Note(f"The program ended while {where} was running.")


class Monitor(Observer):
    def __init__(self, kernel: Kernel, launch: Launch, watchdog: Watchdog, printed: list[str]) -> None:
        self._kernel, self._launch, self._watchdog = kernel.name, launch, watchdog
        static = kernel.shared_bytes
        self._shared_end = math.inf if static is None else round_up(static + (launch.shared_bytes or 0), _SHARED_UNIT)
        self._printed = printed
        self._printed_bytes = 0
        self._finished_blocks = 0
        self._started = self._shown = time.monotonic()

    def on_execute(self, event: Event, operations: Sequence[Operation], times: int) -> None:
        if self._watchdog.has_expired():
            raise BudgetExceededError(event.operation, event.callers)
        if time.monotonic() > self._shown + _PROGRESS_SECONDS:
            self._watchdog.require_memory()
            self._show_progress()

    def on_batch_end(self, layout: ThreadLayout) -> None:
        self._finished_blocks += layout.blocks.size
        if self._finished_blocks == self._launch.block_count:
            self._show_progress()

    def on_access(self, access: Access) -> None:
        if access.space == "shared" and access.out_of_bounds is not None and access.offsets.max() >= self._shared_end:
            raise IllegalAddressError(access.operation, access.callers)

    def on_print(self, event: Event, texts: Sequence[str | None], format_text: str | None) -> None:
        self._printed.append("".join(filter(None, texts)))
        self._printed_bytes += len(self._printed[-1])
        if self._printed_bytes > self._watchdog.options.output_bytes:
            raise RunStoppedError(limit_note("output", self._watchdog.options, self._kernel))

    def _show_progress(self) -> None:
        self._shown = time.monotonic()
        if on_progress := self._watchdog.options.on_progress:
            on_progress(self._kernel, self._finished_blocks, self._launch.block_count, self._shown - self._started)
