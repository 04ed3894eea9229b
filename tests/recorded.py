"""`pytest --recorded`: everything after the toolchain, on recorded `Capture`s, with no program started.

A test is skipped when it starts one, or compiles what has no recording. `--record` makes the missing recordings.
"""

import contextlib
import hashlib
import lzma
import re
import subprocess
import threading
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from inspector.formats.nvcc.preprocessed import keep_regions
from inspector.model.capture import Capture
from inspector.toolchain.capture import capture
from inspector.toolchain.sources import read_source

RECORDINGS = Path(__file__).with_name("recordings")
OUTSIDE = re.compile(r"\$CUDA/|/usr/")
is_on = False


def pytest_addoption(parser):
    parser.addoption("--recorded", action="store_true", help="use recorded compiles, and start no program")
    parser.addoption("--record", action="store_true", help="the same, but record the compiles that are missing")


def pytest_configure(config):
    global is_on
    config.addinivalue_line("markers", "full: left out of `make quick`, as slow or in need of NVIDIA's header text")
    is_on = config.getoption("recorded") or config.getoption("record")


def pytest_collection_finish(session):
    """Not earlier, since xdist starts its workers as programs."""
    config = session.config
    if is_on:
        player, patch = _Player(config.getoption("record")), pytest.MonkeyPatch()
        patch.setattr("inspector.api.compiling.capture", player.capture)
        patch.setattr(subprocess.Popen, "_execute_child", player.guard(subprocess.Popen._execute_child))
        config.add_cleanup(patch.undo)


def pytest_collection_modifyitems(items):
    if is_on:
        items[:] = [item for item in items if "browser" not in item.fixturenames and "full" not in item.keywords]


def run_in_process(arguments, cwd):
    from inspector.cli import cli

    with contextlib.chdir(cwd or "."):
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False, prog_name="cuinspect")
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


def read_recording(path):
    return msgspec.msgpack.decode(lzma.decompress(path.read_bytes()), type=Capture)


class _Player:
    def __init__(self, may_record):
        self.may_record = may_record
        self.recording = threading.Lock()

    def guard(self, start):
        def guarded(*arguments):
            if not self.recording.locked():
                pytest.skip("it starts a program")
            return start(*arguments)

        return guarded

    def capture(self, request, *, use_cache=True):
        given = (request.path.name, read_source(request.path), request.archs, request.flags)
        path = RECORDINGS / f"{hashlib.sha256(ascii(given).encode()).hexdigest()[:16]}.xz"
        is_portable = not request.toolkit and not any("/" in flag for flag in request.flags)
        if self.may_record and is_portable and not path.exists():
            self._record(request, path)
        recording = read_recording(path) if is_portable and path.exists() else None
        if recording and _has_same_headers(recording, request.path.parent):
            return recording
        return capture(request, use_cache=False)  # which refuses the request, or starts nvcc

    def _record(self, request, path):
        with self.recording:
            whole = capture(request)
        quotes_header = any(OUTSIDE.search(step.messages) for step in whole.steps)
        if not quotes_header and not any(name.startswith(("/", "..", "~")) for name in whole.sources):
            RECORDINGS.mkdir(exist_ok=True)
            path.write_bytes(lzma.compress(msgspec.msgpack.encode(_without_header_text(whole))))


def _has_same_headers(recording, folder):
    headers = list(recording.sources.items())[1:]
    return all((folder / name).is_file() and read_source(folder / name) == text for name, text in headers)


def _without_header_text(whole):
    is_own = whole.sources.__contains__
    passes = tuple(replace(p, front_end=p.front_end and keep_regions(p.front_end, is_own)) for p in whole.passes)
    outside_label = rf'label: "[^"]*(?:{OUTSIDE.pattern})[^"]*"'
    calls = whole.host_calls and re.sub(outside_label, r'label: "\\nheader:1:1"', whole.host_calls)
    return replace(whole, passes=passes, host_calls=calls, stub_expanded=None)
