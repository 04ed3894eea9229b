"""Adds up what a launch does, for each source line and for the kernel."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from inspector.analysis.accesses.costs import PERIOD, SECTOR
from inspector.analysis.accesses.footprint import Footprint
from inspector.analysis.accesses.recording import Recording, Requests
from inspector.analysis.accesses.trace import Accessed, Guarded, Issued, Rows
from inspector.ir.operations import Operation
from inspector.lift.mix import flops_of, work_of
from inspector.model.architecture import WARP_SIZE
from inspector.model.profile import METRICS, Amount, Metric, Pipe, Profile, Totals
from inspector.model.source import Location

_GLOBAL: tuple[Metric, Metric] = ("global_sectors", "excess_sectors")
_SHARED: tuple[Metric, Metric] = ("shared_wavefronts", "excess_wavefronts")
_BYTES: dict[Metric, tuple[str, ...]] = {"bytes_read": ("load", "atomic"), "bytes_written": ("store", "atomic")}
# What an instruction that is not simulated may add to.
_UNSUPPORTED: dict[str, tuple[Metric, ...]] = {
    "async_copy": (*_GLOBAL, *_BYTES),
    "texture": (*_GLOBAL, *_BYTES),
    "call": METRICS,
}


class _Tally:
    """A count is a range where run-time values decide what executes."""

    def __init__(self) -> None:
        self.least: defaultdict[Metric, float] = defaultdict(float)
        self.most: defaultdict[Metric, float] = defaultdict(float)
        self.accesses: list[Accessed] = []

    def add(self, metric: Metric, least: float, most: float) -> None:
        self.least[metric] += least
        self.most[metric] += most


class _Counter:
    def __init__(self, recording: Recording, footprint: Footprint) -> None:
        self._recording, self._footprint = recording, footprint
        self._lines: defaultdict[Location | None, _Tally] = defaultdict(_Tally)
        self._flops: defaultdict[Pipe, float] = defaultdict(float)
        self._unbounded_lines = {recording.lines.line_of(operation) for operation in recording.unbounded}

    def profile(self, *, is_exact: bool) -> Profile:
        recording = self._recording
        for key, rows in recording.rows.items():
            if isinstance(key, Issued):
                self._count_issued(key, rows)
            elif isinstance(key, Guarded):
                self._count_guarded(key, rows)
            else:
                self._tally(key.operation, key.callers).accesses.append(key)
        for requests in recording.requests.values():
            self._count_requests(requests)
        self._open_what_was_not_simulated()
        lines = {at: self._totals([tally]) for at, tally in self._lines.items() if at}
        flops = {pipe: round(count) for pipe, count in self._flops.items() if count}
        return Profile(self._totals(list(self._lines.values())), lines, flops, is_exact and self._footprint.is_exact)

    def _tally(self, operation: Operation, callers: Sequence[Operation] = ()) -> _Tally:
        return self._lines[self._recording.lines.line_of(operation, callers)]

    def _add(self, key: Issued | Guarded, operation: Operation, metric: Metric, count: float) -> None:
        self._tally(operation, key.callers).add(metric, count * key.is_certain, count)

    def _add_flops(self, key: Issued | Guarded, operation: Operation, threads: float) -> None:
        if flops := flops_of(operation):
            self._add(key, operation, "flops", flops.per_thread * threads)
            self._flops[flops.pipe] += flops.per_thread * threads * key.is_certain

    def _count_issued(self, key: Issued, rows: Rows) -> None:
        counts = self._recording.counts_of(rows)
        warps, threads = float(counts.sum()), float(np.bitwise_count(rows.values) @ counts)
        for operation in key.operations:
            self._add(key, operation, "warp_instructions", warps)
            if not operation.guard:
                self._add_flops(key, operation, threads)

    def _count_guarded(self, key: Guarded, rows: Rows) -> None:
        operation, counts, (passed, active) = key.operation, self._recording.counts_of(rows), rows.values.T
        self._add_flops(key, operation, float(np.bitwise_count(passed) @ counts))
        if operation.targets and operation.opcode.base != "EXIT":
            diverges = np.bitwise_count(active) > 1 if key.may_diverge else (passed != 0) & (passed != active)
            self._add(key, operation, "divergent_branches", float(diverges @ counts))

    def _count_requests(self, requests: Requests) -> None:
        key, tally = requests.key, self._lines[requests.key.site.at]
        (cost, excess), unit = (_GLOBAL, SECTOR) if key.site.space == "global" else (_SHARED, PERIOD)
        known = self._typical(requests) if key.unknown == "skipped" and not key.rule else requests
        scale = requests.count / known.count if known.count else 0
        actual, ideal = known.costs if key.unknown != "misaligned" else np.zeros((2, known.counts.size))
        for metric, each in ((cost, actual), (excess, np.maximum(actual - ideal, 0))):
            total = scale * float(each @ known.counts)
            tally.add(metric, total * key.is_certain, total)
        # No request costs less than 1, or more than each of its lanes would alone.
        uncosted = requests.count - scale * float((actual > 0) @ known.counts)
        if uncosted > 0.5:
            most = uncosted * WARP_SIZE * -(-key.site.bytes // unit)
            for cost, excess in (_GLOBAL, _SHARED) if key.site.space == "generic" else [(cost, excess)]:  # noqa: B020
                tally.add(cost, uncosted * (key.is_certain and key.site.space != "generic"), most)
                tally.add(excess, 0, most)

    def _typical(self, requests: Requests) -> Requests:
        """A loop's last iterations may have addresses that only the skipped ones would have told."""
        statement, recorded = requests.key.site.statement, self._recording.requests
        others = (each for key, each in recorded.items() if key.rule and key.site.statement == statement)
        return max(others, key=lambda each: each.count, default=requests)

    def _open_what_was_not_simulated(self) -> None:
        recording = self._recording
        for at in self._unbounded_lines:
            tally = self._lines[at]
            kinds = {access.kind for access in tally.accesses if access.space != "shared"}
            touched = [metric for metric, own in _BYTES.items() if kinds.intersection(own)]
            tally.most.update(dict.fromkeys([*filter(tally.most.get, tally.most), *touched], math.inf))
        for operation in (operation for outcome in recording.outcomes for operation in outcome.unsupported):
            self._tally(operation).most.update(dict.fromkeys(_UNSUPPORTED.get(work_of(operation), ()), math.inf))
        for tally in self._lines.values():
            if any(outcome.stop for outcome in recording.outcomes):
                tally.most.update(dict.fromkeys(METRICS, math.inf))
            if recording.simulation.level == "ptx":
                tally.least["warp_instructions"], tally.most["warp_instructions"] = 0, math.inf

    def _totals(self, tallies: Sequence[_Tally]) -> Totals:
        least, most = Counter[Metric](), Counter[Metric]()
        for tally in tallies:
            least.update(tally.least)
            most.update(tally.most)
        totals = {m: Amount(round(least[m]), round(most[m]) if most[m] < math.inf else None) for m in METRICS}
        for metric, kinds in _BYTES.items():
            accesses = [each for tally in tallies for each in tally.accesses if each.kind in kinds]
            totals[metric] = self._distinct_bytes(accesses, is_bounded=most[metric] < math.inf)
        return totals

    def _distinct_bytes(self, accesses: list[Accessed], *, is_bounded: bool) -> Amount:
        accesses = [each for each in accesses if each.space != "shared"]
        certain = [each for each in accesses if each.is_certain or each.unknown == "skipped"]
        least = self._footprint.bytes_of(certain)
        if not is_bounded or not all(each.region for each in accesses):
            return Amount(least, None)
        return Amount(least, least if certain == accesses else max(least, self._footprint.bytes_of(accesses)))


def count_totals(recording: Recording, footprint: Footprint, *, is_exact: bool) -> Profile:
    return _Counter(recording, footprint).profile(is_exact=is_exact)
