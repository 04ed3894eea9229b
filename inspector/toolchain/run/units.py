"""Compiles one source of a program that will run on the simulator: its host object, and PTX with line numbers."""

import re
from pathlib import Path

from msgspec.structs import replace

from inspector.model.capture import Capture, Request, Step
from inspector.model.record import Record
from inspector.toolchain.capture import collect_capture
from inspector.toolchain.compile.flags import as_operand, prepare_flags
from inspector.toolchain.compile.includes import Includes
from inspector.toolchain.compile.line_info import LINE_INFO
from inspector.toolchain.compile.plan import Command, ask_nvcc
from inspector.toolchain.probes.build import Probe, ProbeBuild, cached
from inspector.toolchain.process import Workspace
from inspector.toolchain.sources import read_source, require_shallow
from inspector.toolchain.toolkit import find_toolkit

_HOST_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_LINE_TABLES = ("-g1", "-fno-lto")


class Unit(Record):
    capture: Capture  # of a host-only source, it has just the compiler's messages
    object: bytes | None  # None if the compile failed


def compile_unit(request: Request, *, use_cache: bool) -> Unit:
    """As with nvcc, the suffix decides whether a source is CUDA. A file that has a kernel or a launch always is."""
    source = read_source(request.path)
    require_shallow(source, request.path)
    if request.path.suffix.lower() in _HOST_SUFFIXES and not re.search(r"^[^/\n]*(?:\b__global__\b|<<<)", source, re.M):
        return _compile_for_host(request, source)

    def make(workspace: Workspace) -> tuple[ProbeBuild, Unit]:
        build = ProbeBuild(request, workspace, Probe(_with_debug_information))
        includes = Includes(build, source)
        includes.require_own_headers(build.version)
        objects = (build.data(host.outputs[0]) for host in build.plan.at_stage("host"))
        return build, Unit(collect_capture(build, includes), next(objects, None))

    return cached(request, Unit, None, make, use_cache=use_cache)


def _with_debug_information(command: Command) -> list[Command]:
    if command.stage == "host":
        return [replace(command, argv=(*command.argv, *_LINE_TABLES))]
    if command.stage == "compile" and LINE_INFO not in command.argv and "-g" not in command.argv:
        return [replace(command, argv=(*command.argv, LINE_INFO))]
    if command.stage == "assemble":  # for the sizes of stack frames
        return [replace(command, argv=(*command.argv, "-v"))]
    return [command]


def _compile_for_host(request: Request, source: str) -> Unit:
    name, flags = request.path.name, prepare_flags(request)
    unit = "unit" + request.path.suffix.lower()
    with Workspace(request.timeout) as workspace:
        (workspace.path / unit).touch()
        plan = ask_nvcc(find_toolkit(request.toolkit), workspace, unit, flags)
        command = plan.commands[-1]
        output = workspace.path / command.outputs[0]
        swaps = flags.placeholders | {unit: as_operand(name), command.outputs[0]: str(output)}
        argv = [*(swaps.get(word, word) for word in command.argv), *_LINE_TABLES]
        result = workspace.run(argv, cwd=request.path.absolute().parent, env=plan.environment)
        step = Step(Path(argv[0]).name, "host", None, "", (name,), (), result.status, result.errors)
        capture = Capture(name, None, flags.shown, {name: source}, bool(result.status), (step,))
        return Unit(capture, None if result.status else output.read_bytes())
