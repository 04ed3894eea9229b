"""Pageable host memory that is given to a kernel which reads or writes through it."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origins
from inspector.analysis.launch.concrete import concrete_launches
from inspector.analysis.launch.verdicts import launch_sites
from inspector.analysis.session import Session
from inspector.analysis.simulation.launches import ptx_function
from inspector.analysis.simulation.pointer_use import may_dereference
from inspector.model.findings import Finding, HostPointer
from inspector.model.program import Inspection, Target
from inspector.model.source import Launch
from inspector.source.calls import arguments_of
from inspector.source.reachability import Reachability

_ASKS_FOR_HMM = ("pageableMemoryAccess", "cudaDevAttrPageableMemoryAccess")


def iter_host_pointers(inspection: Inspection, origins: Origins) -> Iterator[Finding]:
    if any(map(origins.scopes.mentions, _ASKS_FOR_HMM)):
        return
    target = next((target for target in inspection.targets if target.ptx), None)
    flow = Reachability(origins.constants)
    for launch, site in zip(inspection.launches, launch_sites(inspection.launches, origins.constants), strict=True):
        if target is None or site is None or launch.kind != "host" or not launch.has_code:
            continue
        if any(argument.endswith("...") for argument in launch.arguments):
            continue
        for index, argument in enumerate(arguments_of(site)):
            origin = origins.of(argument)
            if not origin or not (origin.memory == "pageable" or origin.is_symbol) or flow.is_never_reached(site):
                continue
            if _is_used(inspection, target, launch, index):
                kernel = launch.kernel or launch.callee
                yield HostPointer(kernel, launch.arguments[index], origin.summary, at=launch.at, symbols=launch.symbols)


def _is_used(inspection: Inspection, target: Target, site: Launch, index: int) -> bool:
    session = Session.of(inspection)
    return any(
        launch.site is site and may_dereference(session, target, kernel, launch, index)
        for kernel in target.kernels
        if kernel.symbol in site.symbols and (function := ptx_function(session, target, kernel))
        for launch in concrete_launches(inspection, kernel, function)
    )
