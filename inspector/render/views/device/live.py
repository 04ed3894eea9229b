"""The live registers of a kernel's SASS, and their peak."""

from collections.abc import Iterator, Sequence

from inspector.analysis.device.listing import ListedFunction
from inspector.model.architecture import Arch
from inspector.render.blocks import Listing, ListingRow, Mark
from inspector.render.words import count, join, line_text


def live_sentence(listed: ListedFunction, rows: Sequence[ListingRow], main_file: str | None) -> str:
    peak = _peak_row(rows)
    if peak is None:
        if unknown := listed.unknown_opcodes:
            return f"Live registers are unknown: cuinspect cannot decode {join(unknown)}. nvdisasm -plr shows them."
        return ""
    text = f"Register pressure peaks at {count(peak.live or 0, 'live register')}, first at {peak.address:#06x}"
    text += f" ({line_text(peak.origin[0], main_file)})." if peak.origin else "."
    if listed.instructions[rows.index(peak)].is_call:
        text += " At a call, every register that the callee may overwrite counts as live."
    return text


def peak_marks(listing: Listing, arch: Arch) -> Iterator[Mark]:
    """Marks the peak's source line and, if that line was inlined, the call in the kernel."""
    if peak := _peak_row(listing.rows):
        for at in dict.fromkeys((*peak.origin[:1], *peak.origin[-1:])):
            yield Mark(at, f"▲ {peak.live} live", listing.remark, "device", symbol=listing.symbol, arch=arch)


def _peak_row(rows: Sequence[ListingRow]) -> ListingRow | None:
    return max((row for row in rows if row.live), key=lambda row: row.live or 0, default=None)
