"""The executed host code of one compile, with all that is needed to read its traces."""

from collections.abc import Iterator, Mapping

from inspector.analysis.host.execution.events import Event
from inspector.analysis.host.execution.excerpts import Excerpts
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.tracing import Traces
from inspector.analysis.host.given import GivenValues
from inspector.analysis.host.ordering import Handle
from inspector.analysis.launch.callees import Callees
from inspector.analysis.launch.parameters import kernel_parameters
from inspector.analysis.source.evidence import HostEvidence
from inspector.model.capture import Capture
from inspector.model.program import Inspection
from inspector.source.outline import Outline


class HostFacts:
    def __init__(
        self,
        inspection: Inspection,
        capture: Capture,
        outline: Outline,
        evidence: HostEvidence,
        kernels: Mapping[str, Callees],
        deadline: float,
    ) -> None:
        """`kernels` says where each kernel's host function leads. `deadline` is by `time.monotonic`."""
        self.kernels = kernels
        self.scopes = outline.scopes
        self.excerpts = Excerpts(outline, evidence)
        entries = {kernel.symbol: kernel for kernel in inspection.kernels}
        parameters = {
            function: next((kernel_parameters(entries[s]) for s in callees.related_symbols if s in entries), [])
            for function, callees in kernels.items()
        }
        prototypes = [each for each in outline.declarations if each.is_function]
        self.program = HostProgram(
            capture,
            evidence.calls,
            self.excerpts,
            parameters,
            declared_functions={each.name for each in prototypes},
            declared_kernels={each.name for each in prototypes if each.space == "kernel"},
        )
        self.traces = Traces(self.program, deadline)
        self.given = GivenValues(inspection.assumptions, self.traces.values)
        self.default_stream: Handle = "per-thread" if self.program.has_per_thread_streams else "legacy"
        # With registered memory, or with HMM or ATS, a pageable address may be valid on the device.
        asks_for_hmm = any(map(self.scopes.mentions, ("pageableMemoryAccess", "cudaDevAttrPageableMemoryAccess")))
        self.may_use_any_host_memory = asks_for_hmm or "cudaHostRegister" in self.program.imports

    def iter_events(self) -> Iterator[Event]:
        """Yields every way in which a call of CUDA can run, as far as the user's assumptions allow."""
        for trace in self.traces.covering:
            yield from (event for event in trace.events if self.given.is_reached(event.guard))
