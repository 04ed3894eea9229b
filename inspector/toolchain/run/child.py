"""Runs a user's program as a child process, collecting its output under limits on size and time."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from inspector.model.capture import Note
from inspector.model.record import Record
from inspector.toolchain.process import Workspace, kill_group

Stream = Literal["stdout", "stderr"]
Limit = Literal["time", "output"]

_POLL_SECONDS = 0.05


class RunOptions(Record):
    arguments: tuple[str, ...] = ()
    folder: Path | None = None  # the program's working folder. None is an empty temporary one
    reads_stdin: bool = False
    seconds: float = 600
    output_bytes: int = 64 << 20
    on_output: Callable[[Stream, bytes], None] | None = None
    # It gets a kernel's name, its finished blocks, all its blocks, and the seconds that it has run.
    on_progress: Callable[[str, int, int, float], None] | None = None


def limit_note(limit: Limit, options: RunOptions, where: str) -> Note:
    if limit == "output":
        return Note(f"The run stopped, because it printed more than the limit of {options.output_bytes // 1024:,} KB.")
    return Note(
        f"The run stopped at its time limit of {options.seconds:g} s, in {where}.",
        "If that is not an endless loop, use a smaller input or give `cuinspect run` a longer --timeout.",
    )


class Child:
    """A thread reads the output, and kills the process when it passes a limit."""

    def __init__(self, process: subprocess.Popen[bytes], options: RunOptions) -> None:
        self.deadline = time.monotonic() + options.seconds
        self.exceeded: Limit | None = None
        self._process = process
        self._options = options
        self._chunks: list[tuple[Stream, bytes]] = []
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    @property
    def has_ended(self) -> bool:
        return self.exceeded is not None or self._process.returncode is not None

    def text(self, *streams: Stream) -> str:
        return b"".join(data for stream, data in self._chunks if stream in streams).decode(errors="replace")

    def kill(self) -> None:
        kill_group(self._process)

    def wait(self) -> int:
        """Returns the exit status, once all output has been read."""
        self._reader.join()
        return self._process.wait()

    def _read_output(self) -> None:
        room = self._options.output_bytes
        with selectors.DefaultSelector() as selector:
            for name in ("stdout", "stderr"):
                if pipe := getattr(self._process, name):
                    selector.register(pipe, selectors.EVENT_READ, name)
            while not self.exceeded:
                has_ended = self._process.poll() is not None
                ready = selector.select(0 if has_ended else _POLL_SECONDS)
                if has_ended and not ready:  # the pipes stay open if it left a process of its own behind
                    break
                for key, _ in ready:
                    data = os.read(key.fd, 1 << 16)
                    self._add(key.data, data[: max(room, 0)])
                    room -= len(data)
                    if not data:
                        selector.unregister(key.fd)
                if room < 0 or time.monotonic() > self.deadline:
                    self.exceeded = "output" if room < 0 else "time"
        self.kill()

    def _add(self, stream: Stream, data: bytes) -> None:
        if data:
            self._chunks.append((stream, data))
            if self._options.on_output:
                self._options.on_output(stream, data)


@contextmanager
def start_child(
    program: Path,
    options: RunOptions,
    workspace: Workspace,
    environment: Mapping[str, str] | None = None,
    descriptors: Sequence[int] = (),
) -> Iterator[Child]:
    """Leaving the context kills the program, and every process that it started."""
    folder = options.folder or workspace.path / "empty"
    folder.mkdir(exist_ok=True)
    with workspace.start(
        ["./program", *options.arguments],
        executable=program,
        cwd=folder,
        env={**os.environ, **(environment or {})},
        stdin=None if options.reads_stdin else subprocess.DEVNULL,
        # Only a single pipe keeps the exact order of the two streams.
        stderr=subprocess.PIPE if options.folder else subprocess.STDOUT,
        pass_fds=descriptors,
    ) as process:
        child = Child(process, options)
        try:
            yield child
        finally:
            child.kill()
            child.wait()
