"""Decides whether the runtime accepts one invocation of a launch. `ok` and `fails` are said only where they follow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.device.occupancy import occupancy_of
from inspector.analysis.launch.conditions import Clause, Conditions, WrittenSizes, written_sizes
from inspector.analysis.launch.inequalities import Solver
from inspector.analysis.launch.limits import Settings, check_kernel, check_shape, most_shared, most_threads
from inspector.model.architecture import Arch
from inspector.model.launch_errors import LaunchError, NotCompiledForArch
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Geometry, Invocation, KernelVerdict, Launch

_COOPERATIVE = "All blocks of a cooperative launch must be resident at once, which depends on the number of SMs."
_QUERIES_DEVICE = "The code queries the device, so it may never launch the kernel on a GPU that rejects it."


class Circumstances(NamedTuple):
    """What decides a verdict besides the sizes."""

    settings: Settings
    solver: Solver
    is_cooperative: bool = False
    depends_on_gpu: bool = False  # the launch is reached only after a test of the device's properties


class Outcome(NamedTuple):
    verdict: KernelVerdict
    needed: Sequence[Clause] = ()  # what would make an unknown verdict `ok`


class Judge:
    def __init__(self, inspection: Inspection, tile_code: set[str]) -> None:
        self._tile_code = tile_code
        # `-arch=sm_90a` also leaves PTX for sm_90, but that GPU runs the cubin.
        assembled = {target.arch.number for target in inspection.targets if target.has_cubin}
        targets = [t for t in inspection.targets if t.has_cubin or t.arch.number not in assembled]
        self._archs = [target.arch for target in targets]
        self._builds: defaultdict[str, dict[Arch, Kernel]] = defaultdict(dict)
        for target in targets:
            for kernel in target.kernels:
                self._builds[kernel.symbol][target.arch] = kernel
        entries = (entry for target in inspection.targets if target.ptx for entry in target.ptx.entries)
        self._directives = {entry.symbol: " ".join(entry.directives) for entry in entries}

    def kernel(self, symbols: Sequence[str]) -> Kernel | None:
        return next((kernel for symbol in symbols for kernel in self._builds[symbol].values()), None)

    def exemption(self, symbols: Sequence[str]) -> str | None:
        """Why the usual limits do not apply to a launch of these kernels."""
        if not self._tile_code.isdisjoint(symbols):
            return "It launches a tile kernel, whose thread count the tile compiler chooses."
        directives = " ".join(self._directives.get(symbol, "") for symbol in symbols)
        if ".reqntid" in directives or ".blocksareclusters" in directives:
            return "The kernel's `__block_size__` fixes its block size, and such a launch is not checked."
        return None

    def iter_outcomes(self, launch: Launch, invocation: Invocation, given: Circumstances) -> Iterator[Outcome]:
        """Yields one outcome for each kernel and architecture, or one for them all."""
        geometry, texts = invocation.geometry, written_sizes(launch)
        caller = invocation.calls[-1] if invocation.calls else None
        if error := check_shape(geometry):
            yield Outcome(KernelVerdict("fails", error=error, geometry=geometry, called_from=caller))
            return
        builds = [(a, self._builds[s][a]) for a in self._archs for s in invocation.symbols if a in self._builds[s]]
        if not builds:
            reason = _run_time_sizes(geometry, texts) or "The kernel's resource usage is not known in this file."
            yield Outcome(KernelVerdict("unknown", reason))
            return
        if launch.kind != "device":
            yield from map(Outcome, self._iter_missing_builds(invocation.symbols))
        for arch, kernel in builds:
            problem = self._problem(geometry, kernel, arch, given)
            if isinstance(problem, LaunchError):
                verdict = KernelVerdict("fails", "", problem, arch, kernel.symbol, None, geometry, caller)
                if problem.is_for_arch and given.depends_on_gpu:
                    verdict = replace(verdict, verdict="unknown", reason=_QUERIES_DEVICE)
                yield Outcome(verdict)
                continue
            resident = _blocks_per_sm(geometry, kernel, arch)
            needed = [] if problem else self._clauses(Conditions(invocation, texts, given.solver), kernel, arch, given)
            if given.is_cooperative and not problem:
                each = f": at most {resident} per SM on {arch}" if resident else ""
                needed.append(f"all blocks of `{texts.grid}` are resident at once{each}")
            doubt = problem or ((_run_time_sizes(geometry, texts) or _COOPERATIVE) if needed else "")
            verdict = KernelVerdict("unknown" if doubt else "ok", doubt, None, arch, kernel.symbol, resident, geometry)
            yield Outcome(verdict, needed)

    def _problem(self, geometry: Geometry, kernel: Kernel, arch: Arch, given: Circumstances) -> LaunchError | str:
        problem = check_kernel(geometry, kernel, arch, given.settings)
        needs_cluster = ".explicitcluster" in self._directives.get(kernel.symbol, "") and not kernel.cluster
        if needs_cluster and not given.settings.cluster and not problem:
            return "The kernel needs a cluster size, which the launch does not give."
        return problem

    def _clauses(self, conditions: Conditions, kernel: Kernel, arch: Arch, given: Circumstances) -> list[Clause]:
        return [
            *conditions.on_block(most_threads(kernel, arch)),
            *conditions.on_grid(given.settings.cluster or kernel.cluster or ()),
            *conditions.on_shared(most_shared(kernel, arch, given.settings)),
        ]

    def _iter_missing_builds(self, symbols: tuple[str, ...]) -> Iterator[KernelVerdict]:
        """The host has one stub for all architectures, but each architecture has its own device pass."""
        for symbol in symbols:
            builds = self._builds[symbol]
            for arch in (arch for arch in self._archs if builds and arch not in builds):
                error = NotCompiledForArch(next(iter(builds.values())).title, arch)
                yield KernelVerdict("fails", error=error, arch=arch, symbol=symbol)


def _blocks_per_sm(geometry: Geometry, kernel: Kernel, arch: Arch) -> int | None:
    occupancy = occupancy_of(kernel, arch)
    if occupancy is None or not geometry.threads or geometry.shared_bytes is None:
        return None
    return occupancy.resident(geometry.threads, geometry.shared_bytes).blocks


def _run_time_sizes(geometry: Geometry, texts: WrittenSizes) -> str:
    parts = {
        f"the grid (`{texts.grid}`)": geometry.grid,
        f"the block (`{texts.block}`)": geometry.block,
        f"the shared memory (`{texts.shared}`)": (geometry.shared_bytes,),
    }
    unknown = [part for part, values in parts.items() if None in values]
    return f"The size of {' and '.join(unknown)} is only known at run time." if unknown else ""
