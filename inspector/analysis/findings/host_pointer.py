"""Pageable host memory that is given to a kernel which reads or writes through it."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origin, Origins
from inspector.analysis.launch.verdicts import launch_sites
from inspector.cxx.calls import arguments_of
from inspector.cxx.reachability import Reachability
from inspector.ir.addressing import is_dereferenced
from inspector.ir.function import function_of
from inspector.model.program import Inspection
from inspector.model.source import Finding, Launch

_ASKS_FOR_HMM = ("pageableMemoryAccess", "cudaDevAttrPageableMemoryAccess")


def iter_host_pointers(inspection: Inspection, origins: Origins) -> Iterator[Finding]:
    if any(map(origins.scopes.mentions, _ASKS_FOR_HMM)):
        return
    entries = {entry.symbol: entry for t in inspection.targets if t.ptx for entry in t.ptx.entries}
    flow = Reachability(origins.constants)
    for launch, site in zip(inspection.launches, launch_sites(inspection.launches, origins.constants), strict=True):
        if site is None or launch.kind != "host" or not launch.has_code:
            continue
        launched = [entries[symbol] for symbol in launch.symbols if symbol in entries]
        if not launched or any(argument.endswith("...") for argument in launch.arguments):
            continue
        for index, argument in enumerate(arguments_of(site)):
            origin = origins.of(argument)
            if origin and (origin.memory == "pageable" or origin.is_symbol) and not flow.is_never_reached(site):
                holds = any if launch.is_resolved else all
                if holds(is_dereferenced(function_of(entry), index) for entry in launched):
                    yield (_symbol_finding if origin.is_symbol else _finding)(launch, launch.arguments[index], origin)


def _symbol_finding(launch: Launch, argument: str, origin: Origin) -> Finding:
    return Finding(
        "host_pointer",
        launch.at,
        f"In host code `{argument}` is no address on the GPU, and the kernel `{launch.kernel}` uses it as one.",
        f"It is {origin.described}. The host has only a stand-in for that, in its own memory.",
        "Let the kernel name the variable itself, or pass what `cudaGetSymbolAddress` gives.",
        launch.symbols,
    )


def _finding(launch: Launch, argument: str, origin: Origin) -> Finding:
    return Finding(
        "host_pointer",
        launch.at,
        f"`{argument}` points to host memory, which the kernel `{launch.kernel}` cannot reach "
        "unless the system has HMM or ATS.",
        f"It is {origin.described}, and the kernel uses it as an address. Without HMM or ATS, which let a GPU use "
        "any host pointer, the next call that waits returns `cudaErrorIllegalAddress`.",
        "Give the kernel memory from `cudaMalloc`, filled with `cudaMemcpy`, or memory from `cudaMallocManaged`.",
        launch.symbols,
    )
