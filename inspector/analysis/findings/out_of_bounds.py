"""A thread that reads or writes outside an allocation or an array."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.session import Session
from inspector.analysis.simulation.blocks import run_telling_blocks
from inspector.analysis.simulation.launches import Simulation, ptx_function, without_picked_arguments
from inspector.analysis.threads.places import Thread, element_bytes
from inspector.formats.names import parse_name
from inspector.ir.function import Function
from inspector.ir.operations import Special
from inspector.model.findings import Finding, OutOfBounds
from inspector.model.program import Inspection
from inspector.sim.observers.bounds import BoundsChecker, Overrun


def iter_overruns(inspection: Inspection) -> Iterator[Finding]:
    """In the PTX of the first architecture."""
    session, target = Session.of(inspection), next((target for target in inspection.targets if target.ptx), None)
    launched = {symbol for site in inspection.launches if site.is_resolved for symbol in site.symbols}
    if target is None:
        return
    for kernel in (kernel for kernel in target.kernels if kernel.symbol in launched):
        function = ptx_function(session, target, kernel)
        for launch in concrete_launches(inspection, kernel, function):
            if function and launch.site and launch.site.is_resolved and _can_be_checked(launch, function):
                simulation, bounds = (
                    Simulation(session, target, kernel, _known_part(launch)),
                    BoundsChecker(),
                )
                run_telling_blocks(simulation, lambda bounds=bounds: [bounds])  # type: ignore[misc]
                overruns = [each for each in bounds.overruns.values() if each.region and each.region.space != "local"]
                if overruns:
                    yield _finding(simulation, min(overruns, key=lambda each: each.distance))


def _known_part(launch: ConcreteLaunch) -> ConcreteLaunch:
    """A pointer of unknown origin stays unknown, since it may be null."""
    launch = without_picked_arguments(launch)
    arguments = (
        replace(a, kind="integer") if a.kind == "pointer" and not a.allocation else a for a in launch.arguments
    )
    return replace(
        launch, grid=(1, 1, 1) if launch.grid_origin == "picked" else launch.grid, arguments=tuple(arguments)
    )


def _can_be_checked(launch: ConcreteLaunch, code: Function) -> bool:
    """Nothing that was picked may count. Of a grid that was, only the first block is sure to exist."""
    reads_grid = any(isinstance(s, Special) and "%nctaid" in s.name for o in code.operations for s in o.sources)
    return launch.block_origin != "picked" and not (launch.grid_origin == "picked" and reads_grid)


def _finding(simulation: Simulation, overrun: Overrun) -> Finding:
    launch, kernel, region = simulation.concrete, simulation.kernel, overrun.region
    assert region and region.size is not None
    index, argument = simulation.argument_of.get(region), simulation.pointers.get(region)
    is_count = overrun.size > 1 and any(each.value == region.size for each in launch.arguments)
    return OutOfBounds(
        kernel=kernel.name,
        thread=Thread.of(overrun.thread, launch).indices(launch),
        access=overrun.kind,
        access_at=simulation.line_of(overrun.operation, overrun.callers),
        array=parse_name(region.name).base if region.is_variable else region.name or None,
        space=region.space,
        offset=overrun.offset,
        width=overrun.size,
        array_bytes=region.size,
        element_bytes=None if index is None else element_bytes(kernel, index),
        allocation=argument.allocation if argument else None,
        pointer_offset=(argument.offset or 0) if argument else 0,
        size_is_element_count=argument is not None and is_count,
        called_from=launch.calls[-1] if launch.calls else None,
        given=simulation.session.inspection.assumptions,
        at=launch.at,
        symbols=(kernel.symbol,),
    )
