"""Reruns nvcc's steps with some of them modified, and caches the result."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from inspector.formats.nvcc.preprocessed import normalise_path
from inspector.model.capture import Request
from inspector.model.record import Record
from inspector.toolchain import cache
from inspector.toolchain.compile.build import Build
from inspector.toolchain.compile.dependencies import Dependencies
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.compile.includes import Includes
from inspector.toolchain.compile.plan import Command
from inspector.toolchain.process import Result, Workspace
from inspector.toolchain.sources import read_source
from inspector.toolchain.toolkit import find_toolkit

APPENDIX = "cuinspect-probes"  # the file that messages name for what is appended
_CODE_PATTERNS = (
    "run/units.py",
    "probes/*.py",
    "../model/probes.py",
    "../formats/binary/dwarf.py",
    "../formats/host_assembly.py",
)

_Result = TypeVar("_Result", bound=Record)


class Probe(Record):
    change: Callable[[Command], list[Command]]  # gives what to run in a step's place
    appendix: str = ""  # code to follow the source in every pass


class ProbeBuild(Build):
    def __init__(self, request: Request, workspace: Workspace, probe: Probe) -> None:
        self.probe = probe
        super().__init__(request, prepare_flags(request), find_toolkit(request.toolkit), workspace)

    @property
    def messages(self) -> str:
        """The output of the steps that failed."""
        return self.scrub("\n".join(result.errors + result.output for result in self.results.values() if result.status))

    @property
    def failure(self) -> str:
        for command, result in self.results.items():
            if result.status:
                lines = self.scrub(result.errors + result.output).strip().split("\n")
                first = next((line for line in lines if re.search(r"error|fatal", line)), lines[0])
                return f"{Path(command.argv[0]).name} failed: {first.strip()}"
        return ""

    def file_name(self, path: str) -> str:
        """Converts a path to the form that `Location.file` uses."""
        return normalise_path(self.scrub(path))

    def _commands(self, own: list[Command]) -> list[Command]:
        return [changed for command in own for changed in self.probe.change(command)]

    def _run(self, command: Command) -> Result:
        result = super()._run(command)
        if command.stage == "preprocess" and self.probe.appendix and not result.status:
            with (self.workspace.path / command.outputs[0]).open("a", encoding="utf-8") as preprocessed:
                preprocessed.write(f'\n# 1 "{APPENDIX}"\n{self.probe.appendix}\n')
        return result


class _Entry(Record, Generic[_Result]):
    dependencies: Dependencies
    result: _Result


def cached(
    request: Request,
    kind: type[_Result],
    extra_key: object,
    make: Callable[[Workspace], tuple[ProbeBuild, _Result]],
    *,
    use_cache: bool,
) -> _Result:
    """Calls `make`, or returns its cached result. `extra_key` is anything else that the result depends on."""
    started = time.time_ns()
    flags, toolkit = prepare_flags(request), find_toolkit(request.toolkit)
    key = cache.key_of(request.path, flags, toolkit, (kind.__name__, extra_key), _CODE_PATTERNS)
    entry = cache.read(key, _Entry[kind]) if use_cache else None  # type: ignore[valid-type]
    if entry and entry.dependencies.hold_for(request.path):
        return entry.result
    with Workspace(request.timeout) as workspace:
        build, result = make(workspace)
        if use_cache:
            includes = Includes(build, read_source(request.path))
            if includes.is_complete and not includes.changed_since(started):
                cache.store(key, _Entry(includes.dependencies(), result))
    return result
