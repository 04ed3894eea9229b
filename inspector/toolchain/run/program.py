"""Links a source against the real CUDA runtime, and runs it on this machine's GPU."""

from pathlib import Path

from inspector.model.capture import Request
from inspector.model.run import Run
from inspector.toolchain.compile.build import Build
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.process import Result, Workspace
from inspector.toolchain.run.child import RunOptions, limit_note, start_child
from inspector.toolchain.run.link import link_error, undefined_references
from inspector.toolchain.toolkit import find_toolkit

_PROGRAM = "program"
_GPU_DEVICES = [Path("/dev", name) for name in ("nvidiactl", "nvgpu", "nvhost-gpu")]  # the last two are Jetson's
_WSL_DRIVER = Path("/usr/lib/wsl/lib/libcuda.so.1")


def has_gpu() -> bool:
    return any(path.exists() for path in (*_GPU_DEVICES, _WSL_DRIVER))


def run_on_gpu(request: Request, options: RunOptions) -> Run:
    name = request.path.name
    with Workspace(request.timeout) as workspace:
        result = _build(request, workspace)
        if result is None:
            return Run(name)
        if result.status:
            raise link_error(name, result.errors)
        with start_child(workspace.path / _PROGRAM, options, workspace) as child:
            status = child.wait()
    if child.exceeded:
        return Run(name, stopped=limit_note(child.exceeded, options, "the program"))
    output = child.text("stdout", "stderr")
    return Run(name, status=status, stdout=child.text("stdout"), stderr=child.text("stderr"), output=output)


def undefined_symbols(request: Request) -> list[str]:
    with Workspace(request.timeout) as workspace:
        result = _build(request, workspace)
    return [symbol for symbol in undefined_references(result.errors) if symbol != "main"] if result else []


def _build(request: Request, workspace: Workspace) -> Result | None:
    """Returns the linker's result, or None if the compile fails. Macros and paths never pass through nvcc's shell."""
    build = Build(request, prepare_flags(request), find_toolkit(request.toolkit), workspace)
    if build.failed:
        return None
    objects = [command.outputs[0] for command in build.plan.at_stage("host")]
    libraries = f"-L{build.root / 'lib'}"  # nvcc looks in lib64, which the wheels do not have
    result = workspace.run([build.toolkit.nvcc, *objects, "-o", _PROGRAM, libraries, *build.flags.for_link])
    return Result(result.status, result.output, build.scrub(result.errors))
