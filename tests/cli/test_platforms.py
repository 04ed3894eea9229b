"""What Windows and macOS users get, as far as a Python without POSIX's functions can show it."""

import subprocess
import sys

import pytest

AS_PLATFORM = """
import os, signal, sys
import click, inspector.cli.console, platformdirs
del signal.SIGHUP, signal.SIGKILL, os.pread, os.geteuid, os.killpg
from inspector.cli import main
from inspector.toolchain import toolkit
toolkit.sys = type("sys", (), {"platform": sys.argv.pop(1), "path": []})
main()
"""


def run_as(platform, *arguments):
    argv = [sys.executable, "-c", AS_PLATFORM, platform, *map(str, arguments)]
    return subprocess.run(argv, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("platform", "advice"), [("win32", "WSL"), ("darwin", "container")])
def test_doctor_says_where_to_compile_instead(platform, advice):
    result = run_as(platform, "doctor")
    assert (result.returncode, advice in result.stdout, "pip install" in result.stdout) == (2, True, False)


def test_help_and_built_files_work_without_posix(built, tmp_path):
    assert run_as("win32", "--help").returncode == 0
    assert "runs natively" in run_as("win32", "runs-on", built("b.o"), "--gpu", "A100").stdout
    (tmp_path / "b.html").touch()
    assert run_as("win32", "report", built("b.o"), "-o", tmp_path / "b.html").returncode == 0
