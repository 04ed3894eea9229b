"""Replaces what was inferred about a file's launches with what a run of the program observed."""

from collections import defaultdict
from collections.abc import Sequence
from math import prod

from msgspec.structs import replace

from inspector.analysis.device.occupancy import occupancy_of
from inspector.ir.expr import constant
from inspector.model.device_findings import DeviceFinding
from inspector.model.findings import Finding
from inspector.model.program import Inspection
from inspector.model.quantity import Quantity
from inspector.model.run import ArgumentValue, Run, RunLaunch
from inspector.model.source import (
    Allocation,
    Geometry,
    Invocation,
    KernelVerdict,
    Launch,
    Location,
    PassedValue,
    Verdict,
)

_MOST_VARIANTS = 4  # of one launch's sizes and arguments. The rest appear only on the run's timeline


def with_run(inspection: Inspection, run: Run) -> Inspection:
    symbols = {kernel.symbol for kernel in inspection.kernels}
    files = {file.name: file for file in inspection.files}
    sites = list(inspection.launches)
    observed: defaultdict[int, list[RunLaunch]] = defaultdict(list)
    for launch in dict.fromkeys(run.launches):
        at = launch.at
        if at is None or at.file not in files or launch.symbol not in symbols:
            continue
        index = next((n for n, site in enumerate(sites) if _is_site_of(site, launch, at)), len(sites))
        if index == len(sites):  # a library launched it, on behalf of this line
            typed = "".join(line.text for line in files[at.file].lines[at.line - 1 : at.line])
            sites.append(Launch(at, "api", launch.kernel, "cudaLaunchKernel", (), (), typed.strip()))
        observed[index].append(launch)
    launches = (_with_observed(site, observed[n], inspection, run) for n, site in enumerate(sites))
    checked = set() if run.stopped else {launch.symbol for launch in run.launches if not launch.rejection}
    unseen = (
        finding
        for finding in inspection.findings
        if not any(_repeats(finding, each) for each in run.findings)
        and not (isinstance(finding, DeviceFinding) and finding.assumed and checked.issuperset(finding.symbols))
    )
    checks = tuple(check for check in inspection.checks if check.symbol not in checked)
    return replace(inspection, run=run, launches=tuple(launches), findings=(*run.findings, *unseen), checks=checks)


def _is_site_of(site: Launch, launch: RunLaunch, at: Location) -> bool:
    is_on_its_lines = site.at.file == at.file and abs(at.line - site.at.line) <= site.typed.count("\n")
    return is_on_its_lines and (launch.symbol in site.symbols or not site.symbols)


def _repeats(finding: Finding, other: Finding) -> bool:
    return finding.kind == other.kind and not set(finding.locations).isdisjoint(other.locations)


def _with_observed(site: Launch, launches: Sequence[RunLaunch], inspection: Inspection, run: Run) -> Launch:
    if not launches:
        return replace(site, reason="The run did not reach it.")
    launches = sorted(launches, key=lambda launch: launch.rejection is None)[:_MOST_VARIANTS]
    verdicts = tuple(_verdict(launch, inspection, run) for launch in launches)
    return replace(
        site,
        symbols=tuple(dict.fromkeys(launch.symbol for launch in launches)),
        is_resolved=True,
        verdict=verdicts[0].verdict,
        reason="",
        condition=None,
        geometry=verdicts[0].geometry,
        rulings=verdicts,
        invocations=tuple(map(_invocation, launches)),
    )


def _verdict(launch: RunLaunch, inspection: Inspection, run: Run) -> KernelVerdict:
    kernels = (kernel for target in inspection.targets if target.arch == run.arch for kernel in target.kernels)
    kernel = next((kernel for kernel in kernels if kernel.symbol == launch.symbol), None)
    occupancy = occupancy_of(kernel, run.arch) if kernel and run.arch and not launch.rejection else None
    blocks = occupancy.resident(prod(launch.block), launch.dynamic_shared_bytes).blocks if occupancy else None
    verdict: Verdict = "fails" if launch.rejection else "ok"
    geometry = Geometry(launch.grid, launch.block, launch.dynamic_shared_bytes)
    return KernelVerdict(verdict, "", launch.rejection, run.arch, launch.symbol, blocks, geometry)


def _invocation(launch: RunLaunch) -> Invocation:
    grid, block = (tuple(map(_quantity, sizes)) for sizes in (launch.grid, launch.block))
    shared, arguments = _quantity(launch.dynamic_shared_bytes), tuple(map(_passed, launch.arguments))
    return Invocation((launch.symbol,), grid, block, shared, arguments, is_refused=launch.rejection is not None)


def _passed(argument: ArgumentValue) -> PassedValue:
    if (buffer := argument.buffer) and buffer.at:
        allocation = Allocation(buffer.at, buffer.size, "", int(argument.value or 0) - argument.buffer_offset)
        return PassedValue(None, allocation, _quantity(buffer.size), _quantity(argument.buffer_offset))
    if argument.value is None:
        return PassedValue()
    return PassedValue(_quantity(int.from_bytes(argument.data, "little")))


def _quantity(value: int) -> Quantity:
    return Quantity(constant(value, 64))
