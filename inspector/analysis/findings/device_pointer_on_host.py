"""Host code that reads or writes through a pointer to device memory."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origins
from inspector.analysis.host.runtime_calls import is_host_code, iter_runtime_calls
from inspector.model.findings import DevicePointerOnHost, Finding
from inspector.source.accesses import iter_accessed_pointers
from inspector.source.outline import Outline
from inspector.source.reachability import Reachability
from inspector.source.syntax import text_of


def iter_device_pointers_on_host(outline: Outline, origins: Origins) -> Iterator[Finding]:
    if not any(call.function.memory == "device" for call in iter_runtime_calls(outline)):
        return
    flow = Reachability(origins.constants)
    for pointer, access in iter_accessed_pointers(outline.scopes, lambda node: is_host_code(node, outline)):
        origin = origins.of(pointer)
        if origin and origin.memory == "device" and not origin.is_symbol and not flow.is_never_reached(access):
            at = outline.syntax.locate(access.start_byte)
            yield DevicePointerOnHost(text_of(pointer), text_of(access), origin.summary, at=at)
