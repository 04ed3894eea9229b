"""A launch's arithmetic intensity, and its place on a GPU's roofline."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.accesses.roofline import Roofline, arithmetic_intensity, moved_bytes, roofline_of
from inspector.model.profile import Pipe, Profile
from inspector.model.program import Inspection, Target
from inspector.reference.gpus import parse_arch
from inspector.reference.peaks import Peaks, peaks_of
from inspector.render.blocks import Block, Picture, Text
from inspector.render.shapes import Box, Label, Line, Shape
from inspector.render.words import sentences

_PIPES: dict[Pipe, str] = {
    "fp16": "FP16",
    "fp32": "FP32",
    "fp64": "FP64",
    "tensor4": "FP4 tensor cores",
    "tensor8": "FP8 tensor cores",
    "tensor16": "FP16 tensor cores",
    "tensor32": "TF32 tensor cores",
    "tensor64": "FP64 tensor cores",
}
_WIDTH, _HEIGHT = 420, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, _WIDTH - 16, 44, _HEIGHT - 40


class NamedGpu(NamedTuple):
    peaks: Peaks | None
    remark: str


def named_gpu(inspection: Inspection, target: Target) -> NamedGpu:
    names = [name for name in inspection.assumptions.gpus if parse_arch(name).number == target.arch.number]
    if peaks := next(filter(None, map(peaks_of, names)), None):
        return NamedGpu(peaks, "A time is a bound from published peaks, with data starting in DRAM, not a prediction.")
    if names:
        return NamedGpu(
            None, f"There is no roofline, because cuinspect does not have the peak rates of the {names[0]}."
        )
    return NamedGpu(None, "For a roofline and a lower bound on time, name a GPU, as in `-a A100`.")


def iter_roofline(profile: Profile, peaks: Peaks | None) -> Iterator[Block]:
    intensity, moved = arithmetic_intensity(profile), moved_bytes(profile)
    stated = "" if not intensity else f"Arithmetic intensity: {_rounded(intensity)} FLOPs per byte."
    roofline = roofline_of(profile, peaks) if peaks and (moved or profile.flops) else None
    if stated or roofline:
        yield Text(sentences(stated, _bounds(profile, roofline) if roofline else ""))
    if roofline and roofline.pipe and moved and intensity:
        yield _picture(roofline, roofline.pipe, profile.flops[roofline.pipe] / moved)


def _bounds(profile: Profile, roofline: Roofline) -> str:
    peaks, pipe, memory, arithmetic = (
        roofline.peaks,
        roofline.pipe,
        roofline.memory_seconds,
        roofline.arithmetic_seconds,
    )
    bounds = [f"{_scaled(moved_bytes(profile), 'B')} at {peaks.bytes_per_second / 1e9:,.0f} GB/s takes {_time(memory)}"]
    if pipe:
        rate = f"{_rounded(peaks.flops_per_second[pipe] / 1e12)} TFLOP/s ({_PIPES[pipe]})"
        bounds.append(f"{_scaled(profile.flops[pipe], 'FLOP')} at {rate} takes {_time(arithmetic)}")
    return f"On the {peaks.name} it takes at least {_time(max(memory, arithmetic))}: {', and '.join(bounds)}."


def _rounded(number: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{number:,.0f}" if number >= 100 or not number else f"{float(f'{number:.3g}'):.12f}".rstrip("0").rstrip(".")


def _scaled(number: float, unit: str) -> str:
    power = min(4, int(math.log10(max(number, 1)) // 3))
    return f"{_rounded(number / 1000**power)} {('', 'k', 'M', 'G', 'T')[power]}{unit}"


def _time(seconds: float) -> str:
    scale, unit = next((each for each in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= each[0]), (1e-9, "ns"))
    return f"{_rounded(seconds / scale)} {unit}"


def _picture(roofline: Roofline, pipe: Pipe, intensity: float) -> Picture:
    """Both axes are logarithmic."""
    peak = roofline.peaks.flops_per_second[pipe]
    ridge = peak / roofline.peaks.bytes_per_second
    first, last = math.floor(math.log10(min(intensity, ridge / 3))), math.ceil(math.log10(max(intensity, ridge * 3)))
    rise = math.log10(ridge) - first

    def point(value: float) -> tuple[float, float]:
        """On the roof."""
        decades = math.log10(value) - first
        x, y = _LEFT + (_RIGHT - _LEFT) * decades / (last - first), _BOTTOM - (_BOTTOM - _TOP) * min(1, decades / rise)
        return round(x, 1), round(y, 1)

    x, y = point(intensity)
    is_memory_bound = intensity < ridge
    label = f"{'memory' if is_memory_bound else 'compute'} roof: {_scaled(min(1, intensity / ridge) * peak, 'FLOP/s')}"
    shapes: list[Shape] = [
        Line(((_LEFT, _TOP - 16), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM))),
        Line((point(10**first), point(ridge), point(10**last)), "host"),
        Line(((x, _BOTTOM), (x, y)), "device", is_dashed=True),
        Box(x - 4, y - 4, 8, 8, "device", "solid", hint=f"{_rounded(intensity)} FLOPs per byte"),
        Label(x + 10, y + 12, label, "device") if is_memory_bound else Label(_RIGHT, y - 14, label, "device", "end"),
        Label(_RIGHT, _TOP - (14 if is_memory_bound else 30), f"{_PIPES[pipe]} peak", "host", "end"),
        Label(4, _TOP - 30, "FLOP/s", "muted"),
        Label((_LEFT + _RIGHT) / 2, _BOTTOM + 30, "FLOPs per byte", "muted", "middle"),
    ]
    ticks = (10.0**power for power in range(first, last + 1, 1 + (last - first) // 7))
    shapes += (Label(point(tick)[0], _BOTTOM + 12, f"{tick:g}", "muted", "middle") for tick in ticks)
    return Picture(f"Roofline of the {roofline.peaks.name}", _WIDTH, _HEIGHT, tuple(shapes))
