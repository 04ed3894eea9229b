"""Gathering a build's files into a Capture."""

import re

from inspector.errors import ToolkitError
from inspector.formats.preprocessed import included_files, keep_regions, normalise_path
from inspector.model.capture import Assembly, Capture, DevicePass, Request
from inspector.toolchain import cache
from inspector.toolchain.build import Build
from inspector.toolchain.extras import EXPANDED, LINES
from inspector.toolchain.flags import prepare_flags
from inspector.toolchain.plan import Command
from inspector.toolchain.process import Workspace
from inspector.toolchain.sources import read_source
from inspector.toolchain.toolkit import OPTIONAL_TOOLS, find_toolkit, missing_tool_note


def capture(request: Request, *, use_cache: bool = True) -> Capture:
    source = read_source(request.path)
    toolkit, flags = find_toolkit(request.toolkit), prepare_flags(request)
    key = cache.key_of(request, source, flags, toolkit)
    if use_cache and (cached := cache.load(key)):
        return cached
    with Workspace(request.timeout) as workspace:
        version = toolkit.version(workspace)
        collector = _Collector(Build(request, flags, toolkit, workspace), source)
        collector.require_own_headers(version)
        result = collector.collect(version)
    # After a failed preprocessing, the file that would mend it is not among the dependencies.
    if use_cache and not any(step.status for step in result.steps if step.stage == "preprocess"):
        cache.store(key, result, collector.dependencies)
    return result


class _Collector:
    def __init__(self, build: Build, source: str) -> None:
        self.build = build
        self.preprocessed = {
            command.outputs[0]: text
            for command in build.plan.at_stage("preprocess")
            if (text := build.text(command.outputs[0])) is not None
        }
        included = {
            name: system for text in self.preprocessed.values() for name, system in included_files(text).items()
        }
        self.dependencies = [build.source.parent / name for name in included]
        self.sources = {build.source.name: source}
        toolkit_headers = build.plan.include_directories
        for name, is_system in included.items():
            path = build.source.parent / name
            if not is_system and path.is_file() and not any(map(path.resolve().is_relative_to, toolkit_headers)):
                self.sources.setdefault(normalise_path(build.scrub(name)), read_source(path))

    def require_own_headers(self, version: str) -> None:
        header = next((path for path in self.dependencies if path.name == "cuda_runtime_api.h"), None)
        found = header and re.search(r"define\s+CUDART_VERSION\s+(\d+)", read_source(header))
        if (
            header
            and found
            and not version.startswith(release := f"{int(found[1]) // 1000}.{int(found[1]) % 1000 // 10}.")
        ):
            raise ToolkitError(
                f"nvcc {version} would compile with the headers of CUDA {release[:-1]} in {header.parent.resolve()}. "
                "Take that folder off the include path, or choose its toolkit with --toolkit."
            )

    def collect(self, version: str) -> Capture:
        build, plan = self.build, self.build.plan
        (split,) = plan.at_stage("split")
        stub_name = split.option("--stub_file_name")
        expanded = build.text(EXPANDED)
        missing = [missing_tool_note(name) for name in OPTIONAL_TOOLS if not build.toolkit.tool(name)]
        return Capture(
            name=build.source.name,
            compiler=version,
            flags=tuple(map(build.scrub, build.flags.shown)),
            sources=self.sources,
            failed=build.failed,
            steps=build.steps(),
            notes=(*build.flags.notes, *missing, *build.notes()),
            host_preprocessed=self._user_regions(self.preprocessed.get(split.inputs[0])),
            host_code=self._user_regions(build.text(split.outputs[0])),
            host_object=next((build.data(host.outputs[0]) for host in plan.at_stage("host")), None),
            host_calls=self._text(next((file for file in build.made if file.endswith(".ci")), None)),
            stub_name=stub_name,
            stub=self._text(stub_name),
            stub_expanded=expanded and build.scrub(_from_stub(expanded, stub_name)),
            passes=tuple(self._device_pass(command) for command in plan.at_stage("compile") if command.arch),
            assemblies=tuple(filter(None, map(self._assembly, plan.at_stage("assemble")))),
            fatbin=next((build.data(pack.option("--create")) for pack in plan.at_stage("pack")), None),
            fatbin_listing=self._printed("list", None),
        )

    def _text(self, name: str | None) -> str | None:
        text = self.build.text(name)
        return text and self.build.scrub(text)

    def _user_regions(self, text: str | None) -> str | None:
        scrub = self.build.scrub
        return text and scrub(keep_regions(text, lambda name: normalise_path(scrub(name)) in self.sources))

    def _printed(self, stage: str, input_name: str | None) -> str | None:
        for command, result in self.build.results.items():
            is_ours = (
                command.purpose and command.stage == stage and input_name in (None, *command.inputs, *command.outputs)
            )
            if is_ours and not result.status:
                return self.build.scrub(result.errors + result.output if stage == "assemble" else result.output)
        return None

    def _device_pass(self, command: Command) -> DevicePass:
        assert command.arch
        name = command.option("-o")
        ptx = self._text(name)
        return DevicePass(
            arch=command.arch,
            preprocessed=self._user_regions(self.preprocessed.get(command.inputs[0])),
            front_end=self._text(command.option("--gen_device_file_name")),
            ptx=ptx,
            ptx_with_lines=self._text(f"{LINES}{name}") or ptx,
        )

    def _assembly(self, command: Command) -> Assembly | None:
        name = command.option("-o")
        cubin = self.build.data(name)
        source = next((c.arch for c in self.build.plan.at_stage("compile") if command.inputs[0] in c.outputs), None)
        if cubin is None or command.arch is None or source is None:
            return None
        statistics = self._printed("assemble", f"{LINES}{name}") or ""
        return Assembly(command.arch, source, cubin, self._printed("disassemble", f"{LINES}{name}"), statistics)


def _from_stub(expanded: str, stub_name: str | None) -> str:
    """The stub file is included last; the headers that it includes in turn come before its own code."""
    last_include = list(re.finditer(rf'^# \d+ "(?:\./)?{re.escape(stub_name or "")}" 2.*$', expanded, re.M))
    own = [marker for marker in last_include if "__cudaRegister" in expanded[marker.end() :]]
    return expanded[own[-1].start() :] if own else ""
