"""The live registers of a kernel's SASS, and their peak."""

from collections.abc import Iterator, Sequence

from inspector.ir.function import Function
from inspector.lift.sass.liveness import live_registers, unknown_opcodes
from inspector.model.architecture import Arch
from inspector.model.program import Target
from inspector.render.blocks import Listing, ListingRow, Mark
from inspector.render.words import count, join


def live_counts(function: Function, target: Target) -> dict[int, int]:
    """Empty for a function that is no kernel, since the cubin does not say how many registers it has."""
    registers = {kernel.symbol: kernel.registers for kernel in target.kernels if kernel.registers}
    if function.routine.symbol not in registers or unknown_opcodes(function):
        return {}
    return live_registers(function, registers[function.routine.symbol], max(registers.values()))


def live_sentence(function: Function, rows: Sequence[ListingRow], main: str | None) -> str:
    peak = _peak_row(rows)
    if peak is None:
        unknown = unknown_opcodes(function)
        return (
            f"Live registers are not known here, because of {join(unknown)}. nvdisasm -plr has them." if unknown else ""
        )
    places = (f", from line {at.line}" if at.file == main else f", from {at}" for at in peak.origin)
    is_call = any(o.instruction.position == peak.address and o.opcode.base == "CALL" for o in function.operations)
    call = " A call counts every register that it is allowed to change." if is_call else ""
    return (
        f"The peak is {count(peak.live or 0, 'live register')}, first at {peak.address:#06x}{next(places, '')}.{call}"
    )


def peak_marks(listing: Listing, arch: Arch) -> Iterator[Mark]:
    """At the instruction's own line, and at the kernel's line that it was inlined into."""
    if peak := _peak_row(listing.rows):
        for at in dict.fromkeys((*peak.origin[:1], *peak.origin[-1:])):
            yield Mark(at, f"▲ {peak.live} live", listing.remark, "device", symbol=listing.symbol, arch=arch)


def _peak_row(rows: Sequence[ListingRow]) -> ListingRow | None:
    return max((row for row in rows if row.live), key=lambda row: row.live or 0, default=None)
