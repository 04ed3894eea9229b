import contextlib
import os
import pty
import subprocess

from support import COMMAND

SLOW_COMPILER = """#!/bin/sh
case "$*" in *k.cpp4.ii*) sleep 3;; esac
exec g++ "$@"
"""


def test_a_long_compile_names_its_programs_on_a_terminal_and_clears_the_line(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    (tmp_path / "slow-g++").write_text(SLOW_COMPILER)
    (tmp_path / "slow-g++").chmod(0o755)
    reader, terminal = pty.openpty()
    argv = [*COMMAND, "show", "k.cu", "--json", "--", "-ccbin", str(tmp_path / "slow-g++")]
    shown = ""
    with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # a terminal has no other end of file
            while True:
                shown += os.read(reader, 4096).decode()
    os.close(reader)
    assert shown.startswith("\r")
    assert "slow-g++ (k.cu)" in shown
    assert shown.endswith("\r\x1b[K")
