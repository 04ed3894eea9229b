"""Runs programs without a shell, and makes sure that none outlives its job."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from inspector.errors import TimeLimitError, ToolkitError
from inspector.model.record import Record

WORKERS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Result(Record):
    status: int
    output: str
    errors: str


class Workspace:
    """A temporary folder and the programs running in it, under one deadline. Leaving the context kills them."""

    _open: ClassVar[set["Workspace"]] = set()
    _closed: ClassVar[threading.Event] = threading.Event()

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._lock = threading.Lock()
        self._running: dict[subprocess.Popen[bytes], str] = {}  # with their names
        self._stopped = False

    def __enter__(self) -> Self:
        self._directory = tempfile.TemporaryDirectory(prefix="cuinspect-")
        self.path = Path(self._directory.name).resolve()
        self._open.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._open.discard(self)
        self._directory.cleanup()

    @classmethod
    @contextlib.contextmanager
    def all_stopped(cls) -> Iterator[None]:
        """Stops every workspace. Only the main thread sees Ctrl-C, so it uses this to end the other threads' work."""
        cls._closed.set()
        try:
            for workspace in list(cls._open):
                workspace.stop()
            yield
        finally:
            cls._closed.clear()

    @classmethod
    def running_programs(cls) -> list[str]:
        return sorted({name for workspace in list(cls._open) for name in list(workspace._running.values())})

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            running = list(self._running)
        for process in running:
            kill_group(process)

    def run(
        self, argv: Sequence[str | Path], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Result:
        # TMPDIR is relative because nvcc pastes it into shell commands.
        environment = {**(env or os.environ), "TMPDIR": str(self.path) if cwd else ".", "LC_ALL": "C"}
        with self.start(argv, cwd=cwd or self.path, env=environment) as process:
            try:
                output, errors = process.communicate(timeout=max(0, self._deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                raise TimeLimitError(
                    f"{Path(argv[0]).name} did not finish within {self._timeout:g} s. Allow more with --timeout."
                ) from None
        return Result(process.returncode, output.decode(errors="replace"), errors.decode(errors="replace"))

    @contextlib.contextmanager
    def start(self, argv: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a program, and kills it when the context ends. `options` are those of `subprocess.Popen`."""
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with self._lock:
            if self._stopped or self._closed.is_set():
                raise ToolkitError("Stopped.")
            try:
                # A compiler's children die only with its whole process group.
                process = subprocess.Popen(argv, start_new_session=True, **(streams | options))
            except OSError as error:
                raise ToolkitError(f"Cannot run {argv[0]}: {error.strerror}.") from error
            self._running[process] = Path(argv[0]).name
        with process:
            try:
                yield process
            finally:
                kill_group(process)
                with self._lock:
                    del self._running[process]
        if self._stopped:
            raise ToolkitError("Stopped.")


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:  # Windows runs only nvidia-smi and git
            process.kill()
    process.wait()
