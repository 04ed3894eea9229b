"""Builds sources into a program and runs it, on the simulator or on this machine's GPU."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.accesses.with_data import profile_with_data
from inspector.analysis.launch.observed import with_run
from inspector.analysis.session import Session
from inspector.api.inputs import as_file, is_source, with_file_options
from inspector.api.inspecting import inspect_request
from inspector.api.programs import CompiledProgram, compile_program, require_source
from inspector.errors import InputError
from inspector.model.capture import Note, Request
from inspector.model.findings import EmptyKernel, Finding, LayoutDiffers
from inspector.model.profile import DataProfile
from inspector.model.program import Inspection
from inspector.model.run import Run
from inspector.runtime.program import simulate_program
from inspector.runtime.watching import LiveLaunch, Watcher, watch_nothing
from inspector.sim.events import Observer
from inspector.toolchain.run.child import RunOptions
from inspector.toolchain.run.program import has_gpu, run_on_gpu, undefined_symbols

# The limits for a program whose output goes into a view or a document.
_QUOTED_SECONDS, _QUOTED_BYTES = 60.0, 64 * 1024


def run_sources(
    paths: Sequence[Path], request: Request, options: RunOptions, *, cache: bool = True, watch: Watcher = watch_nothing
) -> Run:
    """Runs a program on the simulator. `request` applies to every source, and its own path is ignored."""
    return run_compiled(compile_program(paths, request, cache=cache), options, watch)


def run_compiled(program: CompiledProgram, options: RunOptions, watch: Watcher = watch_nothing) -> Run:
    first = program.requests[0]
    run = simulate_program(first.path.name, program.units, first, options, watch, use_cache=program.uses_cache)
    return replace(run, findings=(*_iter_pass_differences(program, run), *run.findings))


def _iter_pass_differences(program: CompiledProgram, run: Run) -> Iterator[Finding]:
    """The mistakes that come from `__CUDA_ARCH__`. A run cannot see them, since it has only what the compilers made."""
    launched = {launch.symbol for launch in run.launches}
    for request, unit in zip(program.requests, program.units, strict=True):
        if launched and unit.capture.passes and any("__CUDA_ARCH" in text for text in unit.capture.sources.values()):
            for finding in inspect_request(request, cache=program.uses_cache).findings:
                if isinstance(finding, EmptyKernel | LayoutDiffers) and launched.intersection(finding.symbols):
                    yield finding


def inspection_with_run(
    inspection: Inspection, request: Request, *, cache: bool = True, watch: Watcher | None = None
) -> Inspection:
    """Runs the inspected source in the working folder, without input, and takes its launches from that run.

    They are profiled, unless `watch` is given.
    """
    if inspection.failed:
        return inspection
    if is_source(request.path) and not any(function.name == "main" for function in inspection.functions):
        return replace(inspection, notes=(*inspection.notes, Note(f"{inspection.name} was not run: it has no `main`.")))
    options = RunOptions(folder=Path.cwd(), seconds=request.timeout)
    profiler = _Profiler(inspection)
    run = run_sources([request.path], request, options, cache=cache, watch=watch or profiler.watch)
    observed = with_run(inspection, run)
    return replace(observed, data_profiles=tuple(filter(None, profiler.profiles.values())))


class _Profiler:
    """Profiles the first launch of each kernel from each line, on the data that it is about to read."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self.profiles: dict[object, DataProfile | None] = {}

    def watch(self, live: LiveLaunch) -> AbstractContextManager[Sequence[Observer]]:
        target, at = self._inspection.targets[0], live.record.at
        for kernel in target.kernels:
            if kernel.symbol == live.kernel.symbol and (kernel.symbol, at) not in self.profiles:
                regions = (region for region, allocation in live.memory.by_region.items() if not allocation.is_freed)
                profile = profile_with_data(Session.of(self._inspection), target, kernel, at, live.launch, regions)
                self.profiles[kernel.symbol, at] = profile
        return watch_nothing(live)


def run_program(request: Request) -> Run:
    """Runs one source for its output, in an empty folder. It uses the GPU if there is one."""
    path = request.path
    options = RunOptions(seconds=min(_QUOTED_SECONDS, request.timeout), output_bytes=_QUOTED_BYTES)
    if not has_gpu():
        run = run_sources([path], request, options)
    else:
        require_source(path)
        run = run_on_gpu(with_file_options(request), options)
    if run.stopped:
        raise InputError(f"{path.name}: {run.stopped}")
    if run.status is None:
        raise InputError(f"{path.name} does not compile, so there is nothing to run.")
    return run


def run_program_source(text: str, name: str, request: Request) -> Run:
    with as_file(text, name) as path:
        return run_program(replace(request, path=path))


def undefined_at_link(text: str, name: str, request: Request) -> list[str]:
    """The symbols that the text uses and that nothing defines."""
    with as_file(text, name) as path:
        return undefined_symbols(with_file_options(replace(request, path=path)))
