"""Produces a Request's Capture, from the cache or by building it."""

import re
import time

from msgspec.structs import replace

from inspector.formats.binary.host_object import HostObject
from inspector.formats.gimple import condense
from inspector.formats.nvcc.preprocessed import keep_regions
from inspector.model.capture import Assembly, Capture, DevicePass, Request, Stage
from inspector.toolchain import cache
from inspector.toolchain.compile.build import Build
from inspector.toolchain.compile.extras import EXPANDED, GIMPLE, LINES, UNINLINED
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.compile.includes import Includes
from inspector.toolchain.compile.plan import Command
from inspector.toolchain.process import Result, Workspace
from inspector.toolchain.sources import read_source, require_shallow
from inspector.toolchain.toolkit import OPTIONAL_TOOLS, find_toolkit, missing_tool_note


def capture(request: Request, *, use_cache: bool = True) -> Capture:
    started = time.time_ns()
    source = read_source(request.path)
    require_shallow(source, request.path)
    toolkit, flags = find_toolkit(request.toolkit), prepare_flags(request)
    key = cache.key_of(request.path, flags, toolkit, sorted(request.skipped) or None)
    if use_cache and (entry := cache.load(key, request.path)):
        return entry.capture
    if use_cache and request.skipped:
        whole = cache.load(cache.key_of(request.path, flags, toolkit), request.path)
        if whole and not whole.capture.failed:
            return replace(whole.capture, is_device_only=True)
    with Workspace(request.timeout) as workspace:
        build = Build(request, flags, toolkit, workspace)
        includes = Includes(build, source)
        includes.require_own_headers(build.version)
        result = collect_capture(build, includes)
    if use_cache and includes.is_complete and not build.notes():
        dependencies = includes.dependencies()
        if not includes.changed_since(started):
            cache.store(key, cache.Entry(dependencies, result))
    return result


def collect_capture(build: Build, includes: Includes) -> Capture:
    return _Collector(build, includes).collect()


class _Collector:
    def __init__(self, build: Build, includes: Includes) -> None:
        self.build = build
        self.includes = includes

    def collect(self) -> Capture:
        build, plan = self.build, self.build.plan
        (split,) = plan.at_stage("split")
        stub_name = split.option("--stub_file_name")
        expanded = build.text(EXPANDED)
        object_name = next((host.outputs[0] for host in plan.at_stage("host")), "")
        uninlined = UNINLINED + object_name if UNINLINED + object_name in build.made else object_name
        objects = {name: HostObject(data) for name in {object_name, uninlined} if (data := build.data(name))}
        host = objects.get(object_name)
        gimple = build.text(GIMPLE)
        listing = self._added_step("list")
        missing = [missing_tool_note(name) for name in OPTIONAL_TOOLS if not build.toolkit.tool(name)]
        return Capture(
            name=build.name,
            compiler=build.version,
            flags=tuple(map(build.scrub, build.flags.shown)),
            sources=self.includes.sources,
            failed=build.failed,
            is_device_only=bool(build.skipped),
            steps=build.steps(),
            notes=(*build.flags.notes, *missing, *build.notes()),
            host_preprocessed=self._user_regions(self.includes.preprocessed.get(split.inputs[0])),
            host_code=self._user_regions(build.text(split.outputs[0])),
            host_symbols=host.symbols if host else None,
            host_direct_launchers=objects[uninlined].direct_launchers if uninlined in objects else frozenset(),
            host_gimple=gimple and build.scrub(condense(gimple, self.includes.marked.__contains__)),
            host_gimple_symbols=objects[uninlined].symbols if uninlined in objects else None,
            host_variables=objects[uninlined].variables if uninlined in objects else None,
            stub_name=stub_name,
            stub=self._text(stub_name),
            stub_expanded=expanded and build.scrub(_after_includes(expanded, stub_name or "")),
            passes=tuple(filter(None, map(self._device_pass, plan.at_stage("compile")))),
            assemblies=tuple(filter(None, map(self._assembly, plan.at_stage("assemble")))),
            fatbin=next((build.data(pack.option("--create")) for pack in plan.at_stage("pack")), None),
            fatbin_listing=build.scrub(listing.output) if listing else None,
        )

    def _text(self, name: str | None) -> str | None:
        text = self.build.text(name)
        return text and self.build.scrub(text)

    def _user_regions(self, text: str | None) -> str | None:
        return text and self.build.scrub(keep_regions(text, self.includes.marked.__contains__))

    def _added_step(self, stage: Stage, file: str | None = None) -> Result | None:
        for command, result in self.build.results.items():
            if command.purpose and command.stage == stage and file in (None, *command.inputs, *command.outputs):
                return None if result.status else result
        return None

    def _device_pass(self, command: Command) -> DevicePass | None:
        name = None if "-lto" in command.argv else command.option("-o")  # with that, it writes LTO-IR instead
        ptx = self._text(name)
        if command.arch is None:
            return None
        return DevicePass(
            arch=command.arch,
            preprocessed=self._user_regions(self.includes.preprocessed.get(command.inputs[0])),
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
        ptxas, nvdisasm = (self._added_step(stage, f"{LINES}{name}") for stage in ("assemble", "disassemble"))
        ptxas = ptxas or next((result for own, result in self.build.results.items() if name in own.outputs), None)
        sass = self.build.scrub(nvdisasm.output) if nvdisasm else None
        return Assembly(command.arch, source, cubin, sass, ptxas.errors + ptxas.output if ptxas else "")


def _after_includes(expanded: str, stub_name: str) -> str:
    """Returns the stub file's own code, which follows the last header that it includes."""
    returns = re.finditer(rf'#(?<![^\n]#) \d+ "(?:\./)?{re.escape(stub_name)}" 2.*$', expanded, re.M)
    end = expanded.rfind("__cudaRegister")
    return expanded[max((marker.start() for marker in returns if marker.start() < end), default=len(expanded)) :]
