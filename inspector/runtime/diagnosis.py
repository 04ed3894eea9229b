"""Checks one simulated launch, and explains why it stopped if it did."""

from msgspec.structs import replace

from inspector.analysis.checks.checker import Checker
from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.untouched import Reach, possible_lengths
from inspector.analysis.threads.places import element_bytes, thread_index
from inspector.model.capture import Note
from inspector.model.device_findings import Uninitialized
from inspector.model.findings import Finding
from inspector.model.run import Buffer, Work
from inspector.model.run_findings import Deadlock, InvalidAddress, KernelAborted, StackOverflow, UseAfterFree
from inspector.model.source import Allocation
from inspector.runtime.context import Context
from inspector.runtime.errors import RunStoppedError, unsupported
from inspector.runtime.memory import DeviceMemory
from inspector.runtime.uninitialized import holds_only_padding
from inspector.runtime.watching import LiveLaunch
from inspector.sim.events import Access, Observer
from inspector.sim.launch import (
    DeadlockError,
    IllegalAddressError,
    KernelFaultError,
    MisalignedAddressError,
    StackOverflowError,
    StopError,
    UnsupportedError,
)

_NEAR = 1 << 32  # bytes from a pointer argument, within which an address is blamed on it
# The kinds of finding that say more about a fault than the fault does.
_CAUSES: dict[type[StopError], set[str]] = {
    IllegalAddressError: {"index_overflow", "out_of_bounds", "uninitialized"},
    MisalignedAddressError: {"misaligned"},
    DeadlockError: {"bad_mask", "divergent_barrier"},
}


class _StrayAccesses(Observer):
    """The accesses to global memory that the program does not have."""

    def __init__(self, memory: DeviceMemory) -> None:
        self._memory = memory
        self.wild: Access | None = None  # one that is far from every allocation
        self.freed: dict[Buffer, Access] = {}

    def on_access(self, access: Access) -> None:
        if access.region is None:
            self.wild = access if access.space == "global" else self.wild
        elif (allocation := self._memory.by_region.get(access.region)) and allocation.is_freed:
            self.freed.setdefault(allocation.buffer, access)


class Diagnosis:
    def __init__(self, context: Context, live: LiveLaunch) -> None:
        self._context, self._live = context, live
        self._checker, self._reach, self._stray = Checker(), Reach(), _StrayAccesses(context.memory)
        self.observers = [*self._checker.observers, self._reach, self._stray]

    def conclude(self, stop: StopError | None, *, may_wait_for_others: bool) -> str | None:
        """Reports the findings, and returns the error of a kernel that faulted. Any other stop ends the run."""
        self._report_freed()
        kinds = self._report_checks()
        if stop is None:
            self._note_untouched()
            return None
        if not isinstance(stop, KernelFaultError):
            raise self._why_stopped(stop)
        is_explained = not kinds.isdisjoint(_CAUSES.get(type(stop), ()))
        is_deadlock = isinstance(stop, DeadlockError)
        if is_deadlock and may_wait_for_others and not is_explained:
            doubt = "If they wait for the host or for another stream, it is the simulator that cannot run this."
            raise RunStoppedError(
                Note(f"The run stopped at a deadlock in {self._where(stop)}: no thread can go on.", doubt)
            )
        if not is_explained:
            self._context.report(replace(self._explain(stop), symbols=(self._live.kernel.symbol,)))
        if is_deadlock:
            raise RunStoppedError(Note(f"The run stopped at a deadlock in {self._where(stop)}."))
        return stop.error

    def _report_freed(self) -> None:
        context, work = self._context, Work(self._live.kernel.title, True, self._live.record.at, "")
        for buffer, access in self._stray.freed.items():
            context.has_wrong_results = True
            context.report(UseAfterFree(buffer, work, context.line_of(access.operation, access.callers), at=work.at))

    def _report_checks(self) -> set[str]:
        """Returns the kinds of the findings. A loop of launches has its mistakes described only once."""
        context, live, observations = self._context, self._live, self._checker.observations
        if not observations:
            return set()
        key = live.record.at, frozenset((type(each), *(w.operation for w in each.witnesses)) for each in observations)
        if key not in context.described:
            buffers = ((region, each.buffer) for region, each in context.memory.by_region.items())
            allocations = {region: Allocation(each.at, each.size, "") for region, each in buffers if each.at}
            checked = CheckedLaunch(live.image, live.kernel, live.launch, context.sources, live.record.at, allocations)
            findings = [each for each in self._checker.findings(checked) if not self._is_padding(each)]
            context.described[key] = {finding.kind for finding in findings}
            context.has_wrong_results |= bool(findings)
            for finding in findings:
                context.report(finding)
        return context.described[key]

    def _is_padding(self, finding: Finding) -> bool:
        """A struct that is stored whole takes its padding along."""
        if not isinstance(finding, Uninitialized) or finding.use != "store":
            return False
        return all(map(holds_only_padding, filter(None, map(self._live.memory.by_region.get, self._reach.ends))))

    def _note_untouched(self) -> None:
        """For an array whose length the kernel is given, and which even the last thread of the grid still writes."""
        live, reach, notes = self._live, self._reach, self._context.untouched_notes
        for region, end in reach.ends.items():
            if region in notes and end > notes[region][0]:
                del notes[region]
        arguments = live.record.arguments
        lengths = possible_lengths(each.value for each in arguments if isinstance(each.value, int) and not each.buffer)
        for index, argument in enumerate(arguments):
            found = live.memory.find(int(argument.value or 0)) if argument.buffer else None
            if not found or argument.buffer_offset or not reach.of_last_thread.get(found.region):
                continue
            element, end = element_bytes(live.kernel, index), reach.ends[found.region]
            if element and argument.name and end < found.size and found.size / element in lengths:
                first, length = -(-end // element), found.size // element
                text = f"No thread of `{live.kernel.title}` touches `{argument.name}` from index {first:,} on"
                notes[found.region] = end, Note(f"{text}, though it has {length:,} elements. Is the grid large enough?")

    def _explain(self, fault: KernelFaultError) -> Finding:
        launch, wild = self._live.record, self._stray.wild
        title, access_at = self._live.kernel.title, self._context.line_of(fault.operation, fault.callers)
        if isinstance(fault, DeadlockError):
            return Deadlock(title, access_at, at=access_at or launch.at)
        if isinstance(fault, StackOverflowError):
            limit = self._context.limits["cudaLimitStackSize"]
            return StackOverflow(title, access_at, len(fault.callers) + 1, fault.size, limit, at=launch.at)
        if wild is None:
            return KernelAborted(title, access_at, fault.error, at=launch.at)
        address = int(wild.offsets[0]) % 2**64
        pointers = {int(each.value or 0): each.name for each in launch.arguments if (each.type or "").endswith("*")}
        nearest = max((start for start in pointers if 0 <= address - start < _NEAR), default=None)
        thread = thread_index(wild.layout.identify(wild.threads[0]), self._live.launch)
        parameter = None if nearest is None else pointers[nearest]
        return InvalidAddress(title, access_at, thread, address, parameter, at=launch.at)

    def _why_stopped(self, stop: StopError) -> RunStoppedError:
        if isinstance(stop, UnsupportedError):
            return unsupported(stop.what, self._context.line_of(stop.operation, stop.callers))
        if self._context.watchdog.has_expired():
            return RunStoppedError(self._context.watchdog.note(self._where(stop)))
        return RunStoppedError(Note(f"The run stopped in {self._where(stop)}: its calls are nested too deeply."))

    def _where(self, stop: StopError) -> str:
        at = self._context.line_of(stop.operation, stop.callers)
        return f"`{self._live.kernel.title}`" + (f" at {at}" if at else "")
