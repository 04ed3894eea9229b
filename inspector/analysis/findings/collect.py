"""Runs the analysis of each kind of finding, and merges duplicates."""

from collections.abc import Hashable, Iterable

from msgspec.structs import replace

from inspector.analysis.findings.bad_copy import iter_bad_copies
from inspector.analysis.findings.device_pointer_on_host import iter_device_pointers_on_host
from inspector.analysis.findings.double_literal import iter_double_literals
from inspector.analysis.findings.empty_kernel import iter_empty_kernels
from inspector.analysis.findings.host_pointer import iter_host_pointers
from inspector.analysis.findings.launch_fails import iter_failures
from inspector.analysis.findings.local_array import iter_arrays_in_memory
from inspector.analysis.findings.local_copy import iter_local_copies
from inspector.analysis.findings.missing_sync import iter_missing_syncs
from inspector.analysis.findings.narrowed_argument import iter_narrowings
from inspector.analysis.findings.register_spill import iter_spills
from inspector.analysis.findings.unused_kernel import iter_unused_kernels
from inspector.analysis.findings.use_after_free import iter_uses_after_free
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.launches import LaunchAnalysis
from inspector.analysis.host.memory_use import MemoryUses
from inspector.model.findings import Finding
from inspector.model.program import Inspection
from inspector.source.outline import Outline


def collect_findings(
    inspection: Inspection, outlines: list[Outline], host: HostFacts, launches: LaunchAnalysis
) -> tuple[Finding, ...]:
    """The inspection has the findings of the simulated launches so far. The most serious kinds come first."""
    devices = {outline.arch: outline.scopes for outline in outlines if outline.arch}
    uses = MemoryUses(inspection, host, launches)
    targets = [(t, devices[t.ptx.arch]) for t in inspection.targets if t.ptx and t.ptx.arch in devices]
    findings = [
        *(finding for launch in inspection.launches for finding in iter_failures(launch)),
        *inspection.findings,
        *iter_empty_kernels(inspection),
        *iter_host_pointers(inspection, host),
        *iter_bad_copies(host),
        *iter_device_pointers_on_host(host),
        *iter_uses_after_free(host, uses),
        *iter_missing_syncs(host, uses),
        *iter_narrowings(inspection, host, launches),
        *(finding for target in inspection.targets for finding in iter_spills(inspection, target)),
        *(finding for target, device in targets for finding in iter_arrays_in_memory(inspection, target, device)),
        *(finding for target, device in targets for finding in iter_local_copies(target, device)),
        *(finding for target, device in targets for finding in iter_double_literals(target, device)),
        *iter_unused_kernels(inspection, [outline.scopes for outline in outlines]),
    ]
    return merge_duplicates(findings)


def merge_duplicates(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Keeps the first of each group of duplicates, with the kernels of the whole group."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.kind, finding.at, finding.key), []).append(finding)
    return tuple(
        replace(group[0], symbols=tuple(sorted({symbol for finding in group for symbol in finding.symbols})))
        for group in groups.values()
    )
