"""Compiles the host code to assembly with line numbers. `-g1` does not change any instruction."""

from collections.abc import Collection

from msgspec.structs import replace

from inspector.formats.host_assembly import compiler_of, iter_host_functions
from inspector.formats.names import parse_name
from inspector.model.capture import Request
from inspector.model.probes import HostAssembly, HostFunction
from inspector.toolchain.compile.plan import Command
from inspector.toolchain.probes.build import Probe, ProbeBuild, cached
from inspector.toolchain.process import Workspace

_ASSEMBLY = "host.s"


def probe_assembly(request: Request, files: Collection[str], *, use_cache: bool) -> HostAssembly:
    """Returns the assembly of the functions defined in `files` or in the stub file."""

    def make(workspace: Workspace) -> tuple[ProbeBuild, HostAssembly]:
        build = ProbeBuild(request, workspace, Probe(_to_assembly))
        if (text := build.text(_ASSEMBLY)) is None:
            return build, HostAssembly(failure=build.failure or "these flags ask for no host compile")
        (split,) = build.plan.at_stage("split")
        stub_file = split.option("--stub_file_name")
        functions = (
            function
            for function in iter_host_functions(build.scrub(text), build.file_name)
            if function.file == stub_file or (function.file in files and not _is_generated_by_nvcc(function))
        )
        levels = [word for host in build.plan.at_stage("host") for word in host.argv if word.startswith("-O")]
        return build, HostAssembly(tuple(functions), compiler_of(text), levels[-1] if levels else "")

    return cached(request, HostAssembly, sorted(files), make, use_cache=use_cache)


def _is_generated_by_nvcc(function: HostFunction) -> bool:
    """CUDA 12.0 to 13.0 write a helper for managed memory as line 1 of the user's file."""
    return parse_name(function.symbol).base.startswith("__nv_")


def _to_assembly(command: Command) -> list[Command]:
    if command.stage != "host":
        return [command]
    swaps = {"-c": "-S", command.outputs[0]: _ASSEMBLY}
    argv = (*(swaps.get(word, word) for word in command.argv), "-g1", "-gdwarf-4", "-fno-lto")
    return [replace(command, argv=argv, outputs=(_ASSEMBLY,))]
