"""Paths and helpers that tests import."""

import os
import subprocess
import sys
from pathlib import Path

import click
import recorded

from inspector.render.terminal import to_terminal
from inspector.render.views import VIEWS
from inspector.toolchain.toolkit import find_toolkit

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
CASES = ROOT / "tests" / "cases"
NVCC = find_toolkit().nvcc
COMMAND = [sys.executable, "-m", "inspector"]


def cuinspect(*arguments, cwd=None, env=None):
    """The real command, in a process of its own. `env` adds to the environment."""
    if recorded.is_on and not env:
        return recorded.run_in_process(list(map(str, arguments)), cwd)
    argv = [*COMMAND, *map(str, arguments)]
    return subprocess.run(argv, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True, check=False)


def tool(name, *arguments, cwd=None):
    """What one of the toolkit's own programs prints: an oracle that owes nothing to cuinspect."""
    argv = [NVCC.with_name(name), *map(str, arguments)]
    return subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=True).stdout


def view(inspection, name):
    """A view as plain terminal text."""
    return click.unstyle(to_terminal(VIEWS[name](inspection)))
