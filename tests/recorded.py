"""`pytest --recorded`: everything after the toolchain, on recorded `Capture`s, with no program started.

`tests/recordings` is an untracked cache, filled on first use. A test that starts any other program is skipped.
"""

import contextlib
import hashlib
import os
import subprocess
import threading
from pathlib import Path

import cramjam
import msgspec
import pytest
from click.testing import CliRunner

from inspector.model.capture import Capture
from inspector.toolchain.capture import capture
from inspector.toolchain.sources import read_source

RECORDINGS = Path(__file__).with_name("recordings")
CAPTURE_SCHEMA = msgspec.json.schema(Capture)  # part of the key, so that a new field makes new recordings
is_on = False


def pytest_addoption(parser):
    parser.addoption("--recorded", action="store_true", help="replay each compile after its first run")


def pytest_configure(config):
    global is_on
    config.addinivalue_line("markers", "full: left out of `make quick` because it is slow")
    is_on = config.getoption("recorded")


def pytest_collection_finish(session):
    """Not earlier, since xdist starts its workers as programs."""
    config = session.config
    if is_on:
        player, patch = _Player(), pytest.MonkeyPatch()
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


class _Player:
    def __init__(self):
        self.recording = threading.Lock()

    def guard(self, start):
        def guarded(*arguments):
            if not self.recording.locked():
                pytest.skip("it starts a program")
            return start(*arguments)

        return guarded

    def capture(self, request, *, use_cache=True):
        if request.toolkit or any("/" in flag for flag in request.flags):
            return capture(request, use_cache=False)  # which refuses the request, or skips the test
        given = (CAPTURE_SCHEMA, request.path.name, read_source(request.path), request.archs, request.flags)
        path = RECORDINGS / f"{hashlib.sha256(ascii(given).encode()).hexdigest()[:16]}.zst"
        if path.exists():
            recording = msgspec.msgpack.decode(cramjam.zstd.decompress(path.read_bytes()), type=Capture)
            if _has_same_headers(recording, request.path.parent):
                return recording
        with self.recording:
            recording = capture(request, use_cache=use_cache)
        RECORDINGS.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")  # another worker may be reading `path`
        partial.write_bytes(cramjam.zstd.compress(msgspec.msgpack.encode(recording)))
        partial.replace(path)
        return recording


def _has_same_headers(recording, folder):
    headers = list(recording.sources.items())[1:]
    return all((folder / name).is_file() and read_source(folder / name) == text for name, text in headers)
