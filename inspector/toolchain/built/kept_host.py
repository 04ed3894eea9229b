"""Compiles the host code that `nvcc --keep` left, for gcc's dump of it."""

from pathlib import Path

from inspector.errors import ToolkitError
from inspector.formats.binary.host_object import HostObject
from inspector.model.capture import Request
from inspector.toolchain.compile.extras import GIMPLE, is_gcc, uninlined_with_gimple
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.compile.plan import ask_nvcc
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit

_UNIT = "unit.cu"


def compile_kept_host(host_code: Path, toolkit: Path | None, timeout: float) -> tuple[str, HostObject] | None:
    """The dump and the object. None without a toolkit and a gcc that accept it, since the flags were not kept."""
    with Workspace(timeout) as workspace:
        (workspace.path / _UNIT).touch()
        try:
            plan = ask_nvcc(find_toolkit(toolkit), workspace, _UNIT, prepare_flags(Request(workspace.path / _UNIT)))
        except ToolkitError:
            return None
        (split,), (host,) = plan.at_stage("split"), plan.at_stage("host")
        command = uninlined_with_gimple(host)
        argv = [str(host_code.absolute()) if word == split.outputs[0] else word for word in command.argv]
        if not is_gcc(plan) or workspace.run(argv, env=plan.environment).status:
            return None
        dump = (workspace.path / GIMPLE).read_text(encoding="utf-8", errors="replace")
        return dump, HostObject((workspace.path / command.outputs[0]).read_bytes())
