"""Pageable host memory that is given to a kernel which reads or writes through it."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origins
from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.launch.verdicts import launch_sites
from inspector.analysis.threads.places import Thread, extents
from inspector.cxx.calls import arguments_of
from inspector.cxx.reachability import Reachability
from inspector.ir.addressing import dereferences
from inspector.ir.evaluator import inputs
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Budget, Pointer
from inspector.ir.evaluator.values import WARP_SIZE
from inspector.model.findings import Finding, HostPointer
from inspector.model.program import Inspection, Target
from inspector.model.source import Launch

_ASKS_FOR_HMM = ("pageableMemoryAccess", "cudaDevAttrPageableMemoryAccess")
_BUDGET = Budget(steps=6_000, turns=6)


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
    if target.ptx is None:
        return False
    evaluator, launched = Evaluator(target.ptx), {entry.symbol for entry in target.ptx.entries} & set(site.symbols)
    return any(
        launch.site is site and _goes_through(evaluator, launch, index)
        for kernel in target.kernels
        if kernel.symbol in launched
        for launch in concrete_launches(inspection, kernel, evaluator.function(kernel.symbol))
    )


def _goes_through(evaluator: Evaluator, launch: ConcreteLaunch, index: int) -> bool:
    """Whether the numbers that the launch passes let its first, middle or last thread use that argument."""
    uses = dereferences(evaluator.function(launch.symbol), index)
    arguments = [
        Pointer(f"argument {n}") if each.kind == "pointer" else each.known_integer
        for n, each in enumerate(launch.arguments)
    ]
    followed = inputs.Launch(launch.grid, launch.block, arguments, may_overlap=True)
    sizes = extents(launch)
    for place in ([0, 0, 0], [size // 2 for size in sizes], [size - 1 for size in sizes]) if uses else ():
        block, number = Thread.at(place, launch)
        for access in evaluator.run(launch.symbol, followed, block, [number], _BUDGET).accesses:
            address = access.address(number % WARP_SIZE)
            region = evaluator.addresses.locate(address)[0] if address >= 0 else None
            if access.operation in uses and (region is None or region.name == f"argument {index}"):
                return True
    return False
