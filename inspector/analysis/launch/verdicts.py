"""Whether the GPU accepts each launch. `ok` and `fails` are said only where they follow."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from inspector.analysis.device.occupancy import occupancy_of
from inspector.analysis.launch.attributes import Attributes, Setting
from inspector.analysis.launch.callers import Callers, Context
from inspector.analysis.launch.conditions import Clause, condition_text, required
from inspector.analysis.launch.invocations import (
    Configuration,
    configuration_of,
    read_invocation,
    with_allocations,
    with_assumptions,
)
from inspector.analysis.launch.limits import check_kernel, check_shape
from inspector.formats.names import parse_name
from inspector.model.architecture import Arch
from inspector.model.launch_errors import LaunchError, NotCompiledForArch
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Geometry, Invocation, KernelVerdict, Launch, Location
from inspector.source.constants import Constants
from inspector.source.syntax import chevrons_of, text_of
from inspector.source.tree import FUNCTIONS, Node, nearest

_NEVER_REACHED = "The launch is never reached, because a constant condition excludes it."
_COOPERATIVE = "All blocks of a cooperative launch must be resident at once, which depends on the number of SMs."
_NO_CODE = "The launch was not compiled: its template is never instantiated, or its branch is discarded."
_QUERIES_DEVICE = "The code queries the device, so it may never launch the kernel on a GPU that rejects it."
_DEVICE_QUERY = re.compile(r"cudaGetDeviceProperties|cudaDeviceProp|cudaDeviceGetAttribute|cudaFuncGetAttributes")


_Way = tuple[Context, tuple[str, ...]]  # with the entries that the launch means there


def launch_sites(launches: tuple[Launch, ...], constants: Constants) -> list[Node | None]:
    """Each launch's call in one preprocessor pass, or None where that pass does not have it."""
    syntax = constants.scopes.syntax
    calls: defaultdict[tuple[Location, tuple[str, ...]], list[Node]] = defaultdict(list)
    places = {launch.at for launch in launches}
    for call in syntax.find("call_expression") if launches else ():
        chevrons = chevrons_of(call)
        at, arguments = syntax.locate((chevrons or call).start_byte), call.child_by_field_name("arguments")
        if at in places and arguments:
            calls[at, (*syntax.configuration(call), *map(text_of, arguments.named_children))].append(call)
    found = (calls[launch.at, (*launch.configuration, *launch.arguments)] for launch in launches)
    return [nodes.pop(0) if nodes else None for nodes in found]


class Judge:
    def __init__(
        self, inspection: Inspection, imports: frozenset[str], tile_code: set[str], *, is_relocatable: bool
    ) -> None:
        self.inspection = inspection
        self.tile_code = tile_code
        self.is_relocatable = is_relocatable
        # `-arch=sm_90a` also leaves PTX for sm_90, but that GPU runs the cubin.
        assembled = {target.arch.number for target in inspection.targets if target.has_cubin}
        targets = [t for t in inspection.targets if t.has_cubin or t.arch.number not in assembled]
        self.archs = [target.arch for target in targets]
        self.builds: defaultdict[str, dict[Arch, Kernel]] = defaultdict(dict)
        for target in targets:
            for kernel in target.kernels:
                self.builds[kernel.symbol][target.arch] = kernel
        self.foreign = {parse_name(symbol).base for symbol in imports}  # an overload may be another file's
        self.namesakes: defaultdict[str, list[Kernel]] = defaultdict(list)
        for kernel in inspection.kernels:
            self.namesakes[kernel.name].append(kernel)
        # With `.explicitcluster` alone, the cluster's size has to come with the launch.
        self.special = {
            entry.symbol
            for target in inspection.targets
            for entry in (target.ptx.entries if target.ptx else ())
            if _has_special_launch(" ".join(entry.directives))
        }

    def judge(self, host: Callers, devices: list[Constants]) -> tuple[Launch, ...]:
        launches = self.inspection.launches
        attributes = Attributes(host.constants, set(self.namesakes))
        on_device = tuple(launch for launch in launches if launch.kind == "device")
        device_sites = [dict(zip(map(id, on_device), launch_sites(on_device, d), strict=True)) for d in devices]
        device_contexts = list(map(Context, devices))
        judged = []
        for launch, site in zip(launches, launch_sites(launches, host.constants), strict=True):
            passes = [(site, _ways(launch, site, host))] if site and launch.kind != "device" else []
            for context, sites in zip(device_contexts, device_sites, strict=True):
                if node := sites.get(id(launch)):
                    passes.append((node, [(context, launch.symbols)]))
            results = {self._judged(launch, node, ways, attributes) for node, ways in passes}
            differs = replace(launch, reason="The launch configuration differs between compilation passes.")
            judged.append(results.pop() if len(results) == 1 else differs)
        return tuple(judged)

    def _judged(self, launch: Launch, site: Node, ways: list[_Way], attributes: Attributes) -> Launch:
        if len(launch.configuration) == 1 or not self.tile_code.isdisjoint(launch.symbols):
            return replace(launch, reason="This is a tile kernel, so the tile compiler chooses its block size.")
        texts = configuration_of(launch)
        if texts is None:
            return replace(launch, reason=f"`{launch.callee}` reads its launch configuration from a struct.")
        if not self.special.isdisjoint(launch.symbols):
            return replace(launch, reason="The kernel has block or cluster attributes that are not checked.")
        reached = [way for way in ways if not way[0].flow.is_never_reached(site)]
        if not reached and any(context.calls for context, _ in ways):
            # Only today's callers keep it from running. That is no reason to withhold an answer, nor to raise an alarm.
            for_any_call = self._judged(launch, site, list(dict.fromkeys((c.any_call, s) for c, s in ways)), attributes)
            if all(ruling.verdict != "fails" for ruling in for_any_call.rulings):
                return replace(for_any_call, invocations=())
        if not reached or not launch.has_code:
            geometry = _common([read_invocation(launch, texts, site, *way).geometry for way in ways])
            return replace(launch, geometry=geometry, reason=_NO_CODE if reached else _NEVER_REACHED)
        invocations, rulings, clauses = [], list(_iter_null_rulings(launch)), []
        for context, symbols in reached:
            written = read_invocation(launch, texts, site, context, symbols)
            kernel = next((kernel for symbol in symbols for kernel in self.builds[symbol].values()), None)
            invocation = with_assumptions(written, self.inspection.assumptions, kernel)
            settings = self._settings(launch, site, context, written, attributes)
            outcomes = list(self._iter_outcomes(launch, invocation, site, settings, attributes))
            rulings += [ruling for ruling, _ in outcomes]
            clauses += [needed for ruling, needed in outcomes if ruling.verdict != "ok"]
            is_refused = all(ruling.verdict == "fails" for ruling, _ in outcomes)
            invocations.append(replace(with_allocations(invocation, site, context), is_refused=is_refused))
        is_conditional = all(clauses) and all(ruling.verdict != "fails" for ruling in rulings)
        launch = replace(
            launch,
            geometry=_common([invocation.geometry for invocation in invocations]),
            invocations=tuple(invocations),
            rulings=tuple(dict.fromkeys(rulings)),
            condition=condition_text(c for needed in clauses for c in needed) if is_conditional else None,
        )
        return _with_verdict(launch)

    def _settings(
        self, launch: Launch, site: Node, context: Context, written: Invocation, attributes: Attributes
    ) -> set[Setting]:
        if launch.kind == "device" or launch.kernel is None:
            return {Setting(is_unknown=bool(attributes.calls) or launch.kind == "device")}
        name, callee = launch.kernel, launch.arguments[0] if launch.kind == "api" else launch.callee
        is_only_one = len(self.namesakes[name]) == 1
        return attributes.settings_at(site, callee, name, context.constants, written.shared, is_only_one=is_only_one)

    def _iter_outcomes(
        self, launch: Launch, invocation: Invocation, site: Node, settings: set[Setting], attributes: Attributes
    ) -> Iterator[tuple[KernelVerdict, list[Clause]]]:
        """Each ruling, and for an open one the clauses that would make it `ok`, if there are such."""
        if launch.null_launches and not invocation.symbols:
            return
        geometry, name = invocation.geometry, launch.kernel or ""
        caller = invocation.calls[-1] if invocation.calls else None
        if error := check_shape(geometry):
            yield KernelVerdict("fails", error=error, geometry=geometry, called_from=caller), []
            return
        missing = _missing(geometry, launch)
        kernels = [(a, self.builds[s][a]) for a in self.archs for s in invocation.symbols if a in self.builds[s]]
        if not kernels or name in self.foreign:
            yield KernelVerdict("unknown", missing or "The kernel's resource usage is not known in this file."), []
            return
        if launch.kind != "device" and launch.is_resolved:
            yield from ((ruling, []) for ruling in self._iter_absences(invocation.symbols))
        is_exposed = bool(geometry.shared_bytes) and (not name or attributes.may_be_set_elsewhere(name))
        is_linked = not self.is_relocatable
        for arch, kernel in kernels:
            outcome = check_kernel(geometry, kernel, arch, settings, is_exposed=is_exposed, is_linked=is_linked)
            if isinstance(outcome, LaunchError):
                verdict = KernelVerdict("fails", "", outcome, arch, kernel.symbol, None, geometry, caller)
                if outcome.is_for_arch and _asks_about_the_gpu(site.function):
                    verdict = replace(verdict, verdict="unknown", reason=_QUERIES_DEVICE)
                yield verdict, []
                continue
            resident = _blocks_per_sm(geometry, kernel, arch) if is_linked else None
            needed = (
                [] if outcome else required(launch, invocation, kernel, arch, settings, resident, is_linked=is_linked)
            )
            doubt = outcome or ((missing or _COOPERATIVE) if needed else "")
            yield (
                KernelVerdict("unknown" if doubt else "ok", doubt, None, arch, kernel.symbol, resident, geometry),
                needed,
            )

    def _iter_absences(self, symbols: tuple[str, ...]) -> Iterator[KernelVerdict]:
        """The host has one stub for all architectures, but each has a pass of its own."""
        for symbol in symbols:
            builds = self.builds[symbol]
            for arch in (arch for arch in self.archs if builds and arch not in builds):
                error = NotCompiledForArch(next(iter(builds.values())).title, arch)
                yield KernelVerdict("fails", error=error, arch=arch, symbol=symbol)


def _ways(launch: Launch, site: Node, host: Callers) -> list[_Way]:
    is_in_lambda = nearest(site, *FUNCTIONS) != site.function
    instances = [(None, launch.symbols)] if is_in_lambda or not launch.callers else list(launch.callers)
    return [(context, symbols) for instance, symbols in instances for context in host.contexts(site.function, instance)]


def _iter_null_rulings(launch: Launch) -> Iterator[KernelVerdict]:
    for null in launch.null_launches:
        yield KernelVerdict("fails", error=replace(null, is_through_api=launch.kind == "api"), symbol=null.function)


def _blocks_per_sm(geometry: Geometry, kernel: Kernel, arch: Arch) -> int | None:
    occupancy = occupancy_of(kernel, arch)
    if occupancy is None or not geometry.threads or geometry.shared_bytes is None:
        return None
    return occupancy.resident(geometry.threads, geometry.shared_bytes).blocks


def _common(geometries: list[Geometry]) -> Geometry:
    """The sizes that they all have."""

    def shared(sizes: Iterable[int | None]) -> int | None:
        first, *others = set(sizes)
        return None if others else first

    grids, blocks = zip(*((geometry.grid, geometry.block) for geometry in geometries), strict=True)
    grid, block = (tuple(map(shared, zip(*sizes, strict=True))) for sizes in (grids, blocks))
    return Geometry(grid, block, shared(geometry.shared_bytes for geometry in geometries))


def _with_verdict(launch: Launch) -> Launch:
    rulings = launch.rulings
    if launch.condition:
        return replace(launch, reason=f"The runtime accepts it if {launch.condition}.")
    if all(ruling.verdict == rulings[0].verdict for ruling in rulings):
        return replace(launch, verdict=rulings[0].verdict, reason=_shared_reason(rulings))
    return replace(launch, reason=_gravest_reason(rulings))


def _has_special_launch(directives: str) -> bool:
    has_open_cluster = ".explicitcluster" in directives and ".reqnctapercluster" not in directives
    return has_open_cluster or ".reqntid" in directives or ".blocksareclusters" in directives


def _missing(geometry: Geometry, launch: Launch) -> str:
    texts = configuration_of(launch) or Configuration("", "")
    parts = {
        f"the grid (`{texts.grid}`)": geometry.grid,
        f"the block (`{texts.block}`)": geometry.block,
        f"the shared memory (`{texts.shared}`)": (geometry.shared_bytes,),
    }
    unknown = [part for part, values in parts.items() if None in values]
    return f"The size of {' and '.join(unknown)} is only known at run time." if unknown else ""


def _shared_reason(rulings: tuple[KernelVerdict, ...]) -> str:
    if rulings[0].verdict != "ok":
        return rulings[0].reason
    archs = ", ".join(dict.fromkeys(str(ruling.arch) for ruling in rulings))
    return f"Its grid, block, registers and shared memory are within the limits of {archs}."


def _gravest_reason(rulings: tuple[KernelVerdict, ...]) -> str:
    failure = next((ruling for ruling in rulings if ruling.verdict == "fails"), None)
    if failure is None:
        return next(ruling.reason for ruling in rulings if ruling.verdict == "unknown")
    is_one_kernel = len({ruling.symbol for ruling in rulings}) == 1
    what = "GPU" if is_one_kernel else "kernel or the GPU" if failure.arch else "instantiation"
    if len({ruling.geometry for ruling in rulings if ruling.geometry}) > 1:
        what = "call"
    return f"It depends on the {what}."


@lru_cache(maxsize=1)  # the launches of a function come one after another
def _asks_about_the_gpu(function: Node | None) -> bool:
    return bool(_DEVICE_QUERY.search(text_of(function)))
