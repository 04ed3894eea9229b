"""Building a source into a program and running it, under limits on time and output."""

import sys
from pathlib import Path

from inspector.errors import InputError, TimeLimitError
from inspector.model.capture import Request
from inspector.model.record import Record
from inspector.toolchain.compile.build import Build
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit

RUN_SECONDS = 10.0
MOST_OUTPUT = 64 * 1024
_LIMITER = Path(__file__).with_name("output_limit.py")
_PROGRAM = "program"
_GPU_DEVICES = [Path("/dev", name) for name in ("nvidiactl", "dxg", "nvgpu", "nvhost-gpu")]  # also WSL and Jetson


class Run(Record):
    output: str  # standard output and standard error, as they arrived
    status: int  # negative for a signal
    had_gpu: bool


def build_and_run(request: Request) -> Run:
    name = request.path.name
    with Workspace(request.timeout) as building:
        _link(Build(request, prepare_flags(request), find_toolkit(request.toolkit), building))
        seconds = min(RUN_SECONDS, request.timeout)
        with Workspace(seconds) as running:  # an empty folder, for whatever the program writes
            (building.path / _PROGRAM).rename(running.path / _PROGRAM)
            try:
                result = running.run([sys.executable, "-I", "-S", _LIMITER, str(MOST_OUTPUT), f"./{_PROGRAM}"])
            except TimeLimitError:
                raise TimeLimitError(f"The program of {name} did not finish within {seconds:g} s.") from None
    if not result.errors:
        raise InputError(f"The program of {name} printed more than the limit of {MOST_OUTPUT // 1024} KB.")
    if not result.errors.lstrip("-").isdigit():
        raise InputError(f"The program of {name} could not be started: {result.errors.splitlines()[-1]}")
    return Run(result.output, int(result.errors), any(device.exists() for device in _GPU_DEVICES))


def require_linking(request: Request) -> None:
    with Workspace(request.timeout) as building:
        _link(Build(request, prepare_flags(request), find_toolkit(request.toolkit), building))


def _link(build: Build) -> None:
    """The object comes from nvcc's own steps, so macros and paths never pass through nvcc's shell."""
    if build.failed:
        raise InputError(f"{build.source.name} does not compile, so there is nothing to run.")
    objects = [command.outputs[0] for command in build.plan.at_stage("host")]
    libraries = f"-L{build.root / 'lib'}"  # nvcc looks in lib64, which the wheels do not have
    result = build.workspace.run([build.toolkit.nvcc, *objects, "-o", _PROGRAM, libraries, *build.flags.for_link])
    if result.status:
        has_no_main = "reference to `main'" in result.errors
        cause = "it has no `main`." if has_no_main else build.scrub(result.errors).strip()
        raise InputError(f"{build.source.name} does not link: {cause}")
