"""A kernel that has more live values than registers."""

from collections.abc import Iterator

from inspector.formats.names import parse_name
from inspector.model.program import Target
from inspector.model.source import Finding


def iter_spills(target: Target) -> Iterator[Finding]:
    for kernel in () if target.is_debug_build else target.kernels:
        if kernel.spill_stores or kernel.spill_loads:
            names = dict.fromkeys(parse_name(symbol).base for symbol in kernel.spilling_callees)
            callees = ", ".join(f"`{name}`" for name in names)
            yield Finding(
                "register_spill",
                kernel.at,
                f"`{kernel.title}` spills registers to local memory.",
                f"On {target.arch}, ptxas reports {kernel.spill_stores:,} bytes of spill stores and "
                f"{kernel.spill_loads:,} of spill loads, with {kernel.registers} registers a thread."
                + (f" That counts the spills of {callees}, which it calls." if callees else ""),
                "Keep fewer values alive at once, or loosen any `__launch_bounds__` or `-maxrregcount`.",
                (kernel.symbol,),
            )
