"""Host code that reads or writes through a pointer to device memory."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origins
from inspector.analysis.host.runtime_calls import is_host_code, iter_runtime_calls
from inspector.cxx.accesses import iter_accessed_pointers
from inspector.cxx.outline import Outline
from inspector.cxx.reachability import Reachability
from inspector.cxx.syntax import text_of
from inspector.model.source import Finding


def iter_device_pointers_on_host(outline: Outline, origins: Origins) -> Iterator[Finding]:
    if not any(call.function.memory == "device" for call in iter_runtime_calls(outline)):
        return
    flow = Reachability(origins.constants)
    for pointer, access in iter_accessed_pointers(outline.scopes, lambda node: is_host_code(node, outline)):
        origin = origins.of(pointer)
        if origin and origin.memory == "device" and not origin.is_symbol and not flow.is_never_reached(access):
            yield Finding(
                "device_pointer_on_host",
                outline.syntax.locate(access.start_byte),
                f"The host uses `{text_of(pointer)}` as if it pointed to host memory.",
                f"It is {origin.described}. The CPU cannot reach that, so `{text_of(access)}` crashes the program.",
                "Copy the data with `cudaMemcpy` and use the copy, or allocate it with `cudaMallocManaged`.",
            )
