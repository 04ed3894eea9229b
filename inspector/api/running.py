"""Builds sources into a program and runs it, on the simulator or on this machine's GPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.accesses.with_data import profile_with_data
from inspector.analysis.launch.observed import with_run
from inspector.analysis.session import Session
from inspector.api.inputs import as_file, is_source, require_input, with_file_options
from inspector.errors import InputError
from inspector.model.capture import Note, Request
from inspector.model.profile import DataProfile
from inspector.model.program import Inspection
from inspector.model.run import Run
from inspector.runtime.program import simulate_program
from inspector.runtime.watching import LiveLaunch, Watcher, watch_nothing
from inspector.sim.events import Observer
from inspector.toolchain.process import WORKERS, Workspace
from inspector.toolchain.run.child import RunOptions
from inspector.toolchain.run.program import has_gpu, run_on_gpu, undefined_symbols
from inspector.toolchain.run.units import compile_unit

# The limits for a program whose output goes into a view or a document.
_QUOTED_SECONDS, _QUOTED_BYTES = 60.0, 64 * 1024


def run_sources(
    paths: Sequence[Path], request: Request, options: RunOptions, *, cache: bool = True, watch: Watcher = watch_nothing
) -> Run:
    """Runs a program on the simulator. `request` applies to every source, and its own path is ignored."""
    for path in paths:
        _require_source(path)
    requests = [with_file_options(replace(request, path=path)) for path in paths]
    archs = next((each.archs[-1:] for each in requests if each.archs), ())
    requests = [replace(each, archs=archs) for each in requests]
    with ThreadPoolExecutor(WORKERS) as pool:
        try:
            units = list(pool.map(lambda each: compile_unit(each, use_cache=cache), requests))
        except KeyboardInterrupt:
            with Workspace.all_stopped():
                pool.shutdown(cancel_futures=True)
            raise
    return simulate_program(paths[0].name, units, requests[0], options, watch)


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
        _require_source(path)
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


def _require_source(path: Path) -> None:
    require_input(path)
    if not is_source(path):
        raise InputError(f"{path} is not a source file. cuinspect runs only programs that it compiles itself.")
