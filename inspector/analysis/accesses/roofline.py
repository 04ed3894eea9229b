"""The lower bounds that a GPU's peak rates set on the time of a launch."""

from inspector.model.profile import Pipe, Profile
from inspector.model.record import Record
from inspector.reference.peaks import Peaks


class Roofline(Record):
    peaks: Peaks
    memory_seconds: float  # if every distinct byte moves once between DRAM and the chip
    arithmetic_seconds: float
    pipe: Pipe | None  # the one that takes longest; None without FLOPs on a unit whose rate is known


def moved_bytes(profile: Profile) -> int:
    return profile.totals["bytes_read"].least + profile.totals["bytes_written"].least


def arithmetic_intensity(profile: Profile) -> float | None:
    """In FLOPs per distinct byte."""
    flops, read, written = (profile.totals[metric].value for metric in ("flops", "bytes_read", "bytes_written"))
    return None if flops is None or read is None or written is None or not read + written else flops / (read + written)


def roofline_of(profile: Profile, peaks: Peaks) -> Roofline:
    """The units work at the same time, so the slowest one sets the bound."""
    rates = peaks.flops_per_second
    seconds = {pipe: flops / rates[pipe] for pipe, flops in profile.flops.items() if pipe in rates}
    pipe = max(seconds, key=seconds.__getitem__, default=None)
    return Roofline(peaks, moved_bytes(profile) / peaks.bytes_per_second, seconds[pipe] if pipe else 0, pipe)
