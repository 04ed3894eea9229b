"""The host compile stopped at its assembly, with line numbers. `-g1` changes no instruction."""

from collections.abc import Collection

from msgspec.structs import replace

from inspector.formats.host_assembly import compiler_of, iter_host_functions
from inspector.model.capture import Request
from inspector.model.probes import HostAssembly
from inspector.toolchain.compile.plan import Command
from inspector.toolchain.probes.build import Probe, ProbeBuild, cached
from inspector.toolchain.process import Workspace

_ASSEMBLY = "host.s"


def probe_assembly(request: Request, files: Collection[str], *, use_cache: bool) -> HostAssembly:
    """Of the functions that start in `files`, or in the stub file."""

    def make(workspace: Workspace) -> tuple[ProbeBuild, HostAssembly]:
        build = ProbeBuild(request, workspace, Probe(_to_assembly))
        if (text := build.text(_ASSEMBLY)) is None:
            return build, HostAssembly(failure=build.failure or "these flags ask for no host compile")
        (split,) = build.plan.at_stage("split")
        wanted = {*files, split.option("--stub_file_name")}
        functions = (f for f in iter_host_functions(build.scrub(text), build.file_name) if f.file in wanted)
        levels = [word for host in build.plan.at_stage("host") for word in host.argv if word.startswith("-O")]
        return build, HostAssembly(tuple(functions), compiler_of(text), levels[-1] if levels else "")

    return cached(request, HostAssembly, sorted(files), make, use_cache=use_cache)


def _to_assembly(command: Command) -> list[Command]:
    if command.stage != "host":
        return [command]
    swaps = {"-c": "-S", command.outputs[0]: _ASSEMBLY}
    argv = (*(swaps.get(word, word) for word in command.argv), "-g1", "-gdwarf-4", "-fno-lto")
    return [replace(command, argv=argv, outputs=(_ASSEMBLY,))]
