"""Whether the GPU accepts each launch. `ok` and `fails` are said only where they follow."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.launch.attributes import Attributes, Setting
from inspector.analysis.launch.limits import Refusal, check_kernel, check_shape
from inspector.cxx.arithmetic import SIZE, Number
from inspector.cxx.constants import Constants
from inspector.cxx.reachability import Reachability
from inspector.cxx.syntax import chevrons_of, text_of
from inspector.cxx.tree import Node
from inspector.formats.names import parse_name
from inspector.model.architecture import Arch
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Geometry, Launch, Location, Ruling

_TAKE_A_CONFIGURATION = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel")
_NO_CODE = "The compiler made no code for it: its template is never instantiated, or its branch is discarded."
_DEVICE_QUERY = re.compile(r"cudaGetDeviceProperties|cudaDeviceProp|cudaDeviceGetAttribute|cudaFuncGetAttributes")


class _Configuration(NamedTuple):
    """As written."""

    grid: str
    block: str
    shared: str = "0"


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

    def judge(self, host: Constants, devices: list[Constants]) -> tuple[Launch, ...]:
        launches = self.inspection.launches
        attributes = Attributes(host, set(self.namesakes))
        on_device = tuple(launch for launch in launches if launch.kind == "device")
        device_sites = [dict(zip(map(id, on_device), launch_sites(on_device, d), strict=True)) for d in devices]
        flows = {constants: Reachability(constants) for constants in (host, *devices)}
        judged = []
        for launch, site in zip(launches, launch_sites(launches, host), strict=True):
            passes = [(host, site)]
            if launch.kind == "device":
                passes = [(device, sites[id(launch)]) for device, sites in zip(devices, device_sites, strict=True)]
            results = {self._judged(launch, node, flows[constants], attributes) for constants, node in passes if node}
            differs = replace(launch, reason="Its configuration differs between the compiler's passes.")
            judged.append(results.pop() if len(results) == 1 else differs)
        return tuple(judged)

    def _judged(self, launch: Launch, site: Node, flow: Reachability, attributes: Attributes) -> Launch:
        constants = flow.constants
        if len(launch.configuration) == 1 or not self.tile_code.isdisjoint(launch.symbols):
            return replace(launch, reason="It launches a tile kernel, whose threads the tile compiler chooses.")
        texts = _configuration(launch)
        if texts is None:
            return replace(launch, reason=f"`{launch.callee}` takes its configuration from a structure.")
        if not self.special.isdisjoint(launch.symbols):
            return replace(launch, reason="The kernel's own attributes change what its configuration means.")
        shared = constants.integer(texts.shared, site, SIZE)
        geometry = Geometry(
            tuple(constants.dim3(texts.grid, site)),
            tuple(constants.dim3(texts.block, site)),
            shared if shared is not None and shared < 1 << 32 else None,  # the driver takes 32 bits of it
        )
        given = [constants.evaluate(argument, site) for argument in launch.arguments if launch.kind != "api"]
        values = tuple(value.value if isinstance(value, Number) else None for value in given)
        launch = replace(launch, geometry=geometry, argument_values=values)
        if flow.is_never_reached(site):
            return replace(launch, reason="It is never reached: a constant condition rules it out.")
        if not launch.has_code:
            return replace(launch, reason=_NO_CODE)
        rulings = tuple(self._iter_rulings(launch, geometry, site, attributes, _missing(geometry, texts)))
        if all(ruling.verdict == rulings[0].verdict for ruling in rulings):
            return replace(launch, verdict=rulings[0].verdict, reason=_shared_reason(rulings), rulings=rulings)
        return replace(launch, reason=_gravest_reason(rulings), rulings=rulings)

    def _iter_rulings(
        self, launch: Launch, geometry: Geometry, site: Node, attributes: Attributes, missing: str
    ) -> Iterator[Ruling]:
        for null in launch.null_launches:
            reason = f"{null.cause} So the runtime knows no such kernel." if launch.kind == "api" else null.reason
            yield Ruling("fails", reason, null.advice, symbol=null.function)
        if launch.null_launches and not launch.symbols:
            return
        if refusal := check_shape(geometry):
            yield Ruling("fails", *refusal)
            return
        name = launch.kernel or ""
        kernels = [(a, self.builds[s][a]) for a in self.archs for s in launch.symbols if a in self.builds[s]]
        if not kernels or name in self.foreign:
            yield Ruling("unknown", missing or "The kernel's own limits are not known in this file.")
            return
        if launch.kind != "device" and launch.is_resolved:
            yield from self._iter_absences(launch)
        settings = {Setting(is_unknown=True)}
        if launch.kind != "device":
            callee = launch.arguments[0] if launch.kind == "api" else launch.callee
            settings = attributes.settings_at(site, callee, name, is_only_one=len(self.namesakes[name]) == 1)
        is_exposed = bool(geometry.shared_bytes) and attributes.may_be_set_elsewhere(name)
        for arch, kernel in kernels:
            outcome = check_kernel(
                geometry, kernel, arch, settings, is_exposed=is_exposed, is_linked=not self.is_relocatable
            )
            if isinstance(outcome, Refusal) and outcome.is_for_arch and _asks_about_the_gpu(site.function):
                outcome = f"{outcome.reason} The code asks what the GPU has, and may never launch it there."
            if isinstance(outcome, Refusal):
                yield Ruling("fails", *outcome, arch, kernel.symbol)
                continue
            doubt = missing or outcome
            if launch.callee == "cudaLaunchCooperativeKernel":
                doubt = doubt or "A cooperative grid must be resident all at once, which depends on the GPU's size."
            yield Ruling("unknown" if doubt else "ok", doubt, arch=arch, symbol=kernel.symbol)

    def _iter_absences(self, launch: Launch) -> Iterator[Ruling]:
        """The host has one stub for all architectures, but each has a pass of its own."""
        for symbol in launch.symbols:
            builds = self.builds[symbol]
            for arch in (arch for arch in self.archs if builds and arch not in builds):
                reason = (
                    f"The host launches `{next(iter(builds.values())).title}`, which the pass for {arch} never made."
                )
                advice = "Keep the kernel and its template arguments the same for every value of `__CUDA_ARCH__`."
                yield Ruling("fails", reason, advice, True, arch, symbol)


def _has_special_launch(directives: str) -> bool:
    has_open_cluster = ".explicitcluster" in directives and ".reqnctapercluster" not in directives
    return has_open_cluster or ".reqntid" in directives or ".blocksareclusters" in directives


def _configuration(launch: Launch) -> _Configuration | None:
    if launch.kind != "api":
        return _Configuration(*launch.configuration[:3]) if len(launch.configuration) >= 2 else None
    if launch.callee not in _TAKE_A_CONFIGURATION or len(launch.arguments) < 3:
        return None
    _kernel, grid, block, *rest = launch.arguments
    return _Configuration(grid, block, *rest[1:2])  # the kernel's arguments come before the shared memory


def _missing(geometry: Geometry, texts: _Configuration) -> str:
    parts = {
        f"the grid (`{texts.grid}`)": geometry.grid,
        f"the block (`{texts.block}`)": geometry.block,
        f"the shared memory (`{texts.shared}`)": (geometry.shared_bytes,),
    }
    unknown = [part for part, values in parts.items() if None in values]
    return f"No constant value follows for {' or '.join(unknown)}." if unknown else ""


def _shared_reason(rulings: tuple[Ruling, ...]) -> str:
    if rulings[0].verdict != "ok":
        return rulings[0].reason
    return f"It is within the limits of {', '.join(dict.fromkeys(str(ruling.arch) for ruling in rulings))}."


def _gravest_reason(rulings: tuple[Ruling, ...]) -> str:
    failure = next((ruling for ruling in rulings if ruling.verdict == "fails"), None)
    if failure is None:
        return next(ruling.reason for ruling in rulings if ruling.verdict == "unknown")
    is_one_kernel = len({ruling.symbol for ruling in rulings}) == 1
    what = "GPU" if is_one_kernel else "kernel or the GPU" if failure.arch else "instantiation"
    return f"It depends on the {what}. {failure.reason}"


@lru_cache(maxsize=1)  # the launches of a function come one after another
def _asks_about_the_gpu(function: Node | None) -> bool:
    return bool(_DEVICE_QUERY.search(text_of(function)))
