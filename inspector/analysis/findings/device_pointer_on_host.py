"""Host code that reads or writes through a pointer to device memory."""

from collections.abc import Iterator

from inspector.analysis.host.execution.events import MemoryAccess
from inspector.analysis.host.facts import HostFacts
from inspector.model.findings import DevicePointerOnHost, Finding


def iter_device_pointers_on_host(host: HostFacts) -> Iterator[Finding]:
    for access in host.iter_events():
        if isinstance(access, MemoryAccess) and access.pointer.object.kind == "device":
            allocation = host.excerpts.allocation(access.pointer.object)
            assert allocation
            yield DevicePointerOnHost(allocation, access.is_write, access.function, at=access.at)
