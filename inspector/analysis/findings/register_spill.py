"""A kernel that has more live values than registers."""

from collections.abc import Iterator

from inspector.formats.names import parse_name
from inspector.model.findings import Finding, RegisterSpill
from inspector.model.program import Target


def iter_spills(target: Target) -> Iterator[Finding]:
    if target.is_debug_build:
        return
    for kernel in target.kernels:
        if kernel.spill_stores or kernel.spill_loads:
            yield RegisterSpill(
                kernel=kernel.title,
                arch=target.arch,
                registers=kernel.registers,
                store_bytes=kernel.spill_stores or 0,
                load_bytes=kernel.spill_loads or 0,
                callees=tuple(parse_name(symbol).base for symbol in kernel.spilling_callees),
                at=kernel.at,
                symbols=(kernel.symbol,),
            )
