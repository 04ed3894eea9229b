"""Whether the GPU accepts each launch. `ok` and `fails` are said only where they follow."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace
from tree_sitter import Node

from inspector.analysis.attributes import Attributes, Setting
from inspector.analysis.constants import Constants
from inspector.analysis.launch_limits import Refusal, check_kernel, check_shape
from inspector.analysis.reachability import is_never_reached
from inspector.analysis.scopes import outermost_function
from inspector.formats.cxx import text_of
from inspector.formats.names import parse_name
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Geometry, Launch, Location, Ruling
from inspector.reference.arithmetic import SIZE

# The places of grid, block and shared memory among each function's arguments.
_API_CONFIGURATION = {"cudaLaunchKernel": (1, 2, 4), "cudaLaunchCooperativeKernel": (1, 2, 4)}
_DEVICE_QUERY = re.compile(r"cudaGetDeviceProperties|cudaDeviceProp|cudaDeviceGetAttribute|cudaFuncGetAttributes")


def launch_sites(launches: tuple[Launch, ...], constants: Constants) -> list[Node | None]:
    """Each launch's call in one preprocessor pass, or None where that pass does not have it."""
    syntax = constants.scopes.syntax
    calls: defaultdict[tuple[Location, tuple[str, ...]], list[Node]] = defaultdict(list)
    places = {launch.at for launch in launches}
    for call in syntax.find("call_expression") if launches else ():
        chevrons = next((child for child in call.children if child.type == "kernel_call_syntax"), None)
        at, arguments = syntax.locate((chevrons or call).start_byte), call.child_by_field_name("arguments")
        if at in places and arguments:
            parts = (*(chevrons.named_children if chevrons else ()), *arguments.named_children)
            calls[at, tuple(map(text_of, parts))].append(call)
    found = (calls[launch.at, (*launch.configuration, *launch.arguments)] for launch in launches)
    return [nodes.pop(0) if nodes else None for nodes in found]


class Judge:
    def __init__(self, inspection: Inspection, imports: frozenset[str], *, is_relocatable: bool) -> None:
        self.inspection = inspection
        self.is_relocatable = is_relocatable
        # `-arch=sm_90a` also leaves PTX for sm_90, but that GPU runs the cubin.
        assembled = {target.arch.number for target in inspection.targets if target.has_cubin}
        targets = [t for t in inspection.targets if t.has_cubin or t.arch.number not in assembled]
        self.kernels = {(t.arch, kernel.symbol): kernel for t in targets for kernel in t.kernels}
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
        judged = []
        for launch, site in zip(launches, launch_sites(launches, host), strict=True):
            passes = [(host, site)]
            if launch.kind == "device":
                passes = [(device, sites[id(launch)]) for device, sites in zip(devices, device_sites, strict=True)]
            results = {self._judged(launch, node, constants, attributes) for constants, node in passes if node}
            differs = replace(launch, reason="Its configuration differs between the compiler's passes.")
            judged.append(results.pop() if len(results) == 1 else differs)
        return tuple(judged)

    def _judged(self, launch: Launch, site: Node, constants: Constants, attributes: Attributes) -> Launch:
        texts = _configuration(launch)
        if texts is None:
            return replace(launch, reason=f"`{launch.callee}` takes its configuration from a structure.")
        if not self.special.isdisjoint(launch.symbols):
            return replace(launch, reason="The kernel's own attributes change what its configuration means.")
        shared = constants.integer(texts[2], site, SIZE)
        geometry = Geometry(
            tuple(constants.dim3(texts[0], site)),
            tuple(constants.dim3(texts[1], site)),
            shared if shared is not None and shared < 1 << 32 else None,  # the driver takes 32 bits of it
        )
        launch = replace(launch, geometry=geometry)
        if is_never_reached(site, constants):
            return replace(launch, reason="It is never reached: a constant condition rules it out.")
        rulings = tuple(self._iter_rulings(launch, geometry, site, attributes, _missing(geometry, texts)))
        verdicts = {ruling.verdict for ruling in rulings}
        if len(verdicts) == 1:
            return replace(launch, verdict=rulings[0].verdict, reason=_summary(rulings), rulings=rulings)
        failing = [ruling for ruling in rulings if ruling.verdict == "fails"]
        reason = next((ruling for ruling in failing or rulings if ruling.verdict != "ok"), rulings[0]).reason
        is_by_arch = len({ruling.symbol for ruling in rulings}) == 1
        lead = f"It depends on the {'GPU' if is_by_arch else 'kernel or the GPU'}. " if failing else ""
        return replace(launch, reason=lead + reason, rulings=rulings)

    def _iter_rulings(
        self, launch: Launch, geometry: Geometry, site: Node, attributes: Attributes, missing: str
    ) -> Iterator[Ruling]:
        if refusal := check_shape(geometry):
            yield Ruling("fails", *refusal)
            return
        name = launch.kernel or ""
        kernels = [(arch, kernel) for (arch, symbol), kernel in self.kernels.items() if symbol in launch.symbols]
        if not kernels or name in self.foreign:
            yield Ruling("unknown", missing or "The kernel's own limits are not known in this file.")
            return
        settings = {Setting(is_unknown=True)}
        if launch.kind != "device":
            callee = launch.arguments[0] if launch.kind == "api" else launch.callee
            settings = attributes.settings_at(site, callee, name, is_only_one=len(self.namesakes[name]) == 1)
        is_exposed = bool(geometry.shared_bytes) and attributes.may_be_set_elsewhere(name)
        for arch, kernel in kernels:
            outcome = check_kernel(
                geometry, kernel, arch, settings, is_exposed=is_exposed, is_linked=not self.is_relocatable
            )
            if isinstance(outcome, Refusal) and outcome.is_for_arch and _is_chosen_by_device(site):
                outcome = f"{outcome.reason} The code asks what the GPU has, and may never launch it there."
            if isinstance(outcome, Refusal):
                yield Ruling("fails", *outcome, arch, kernel.symbol)
                continue
            doubt = missing or outcome
            if launch.callee == "cudaLaunchCooperativeKernel":
                doubt = doubt or "A cooperative grid must be resident all at once, which depends on the GPU's size."
            yield Ruling("unknown" if doubt else "ok", doubt, arch=arch, symbol=kernel.symbol)


def _has_special_launch(directives: str) -> bool:
    has_open_cluster = ".explicitcluster" in directives and ".reqnctapercluster" not in directives
    return has_open_cluster or ".reqntid" in directives or ".blocksareclusters" in directives


def _configuration(launch: Launch) -> tuple[str, ...] | None:
    """The expressions for grid, block and shared memory."""
    if launch.kind != "api":
        return (*launch.configuration, "0")[:3] if len(launch.configuration) >= 2 else None
    places = _API_CONFIGURATION.get(launch.callee)
    if places is None or len(launch.arguments) < 3:
        return None
    return tuple(launch.arguments[place] if place < len(launch.arguments) else "0" for place in places)


def _missing(geometry: Geometry, texts: tuple[str, ...]) -> str:
    parts = zip(
        ("grid", "block", "shared memory"),
        (geometry.grid, geometry.block, (geometry.shared_bytes,)),
        texts,
        strict=True,
    )
    unknown = [f"the {part} (`{text}`)" for part, values, text in parts if None in values]
    return f"No constant value follows for {' or '.join(unknown)}." if unknown else ""


def _summary(rulings: tuple[Ruling, ...]) -> str:
    if rulings[0].verdict != "ok":
        return rulings[0].reason
    return f"It is within the limits of {', '.join(dict.fromkeys(str(ruling.arch) for ruling in rulings))}."


def _is_chosen_by_device(site: Node) -> bool:
    return bool(_DEVICE_QUERY.search(text_of(outermost_function(site))))
