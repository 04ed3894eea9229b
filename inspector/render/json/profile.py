"""The `profile` key of the JSON output."""

from inspector.analysis.accesses.roofline import arithmetic_intensity, roofline_of
from inspector.model.profile import Profile, Totals
from inspector.model.program import Inspection
from inspector.reference.peaks import Peaks
from inspector.render.views.device.profile import shown_profiles
from inspector.render.views.device.roofline import named_gpu


def profile_json(inspection: Inspection) -> list[dict[str, object]]:
    return [
        {
            "name": kernel.name,
            "symbol": kernel.symbol,
            "arch": str(target.arch),
            "file": shown.at and shown.at.file,
            "line": shown.at and shown.at.line,
            "grid": shown.grid,
            "block": shown.block,
            "exact": shown.profile.is_exact,
            **_counts(shown.profile.totals),
            "arithmetic_intensity": arithmetic_intensity(shown.profile),
            "roofline": _roofline(shown.profile, named_gpu(inspection, target).peaks),
            "lines": [{"file": at.file, "line": at.line, **_counts(own)} for at, own in shown.profile.ranked_lines],
            "assumed": shown.assumed,
        }
        for target in inspection.targets
        for kernel in target.kernels
        for shown in shown_profiles(inspection, target, kernel)
    ]


def _counts(totals: Totals) -> dict[str, object]:
    ranges = {metric: list(amount) for metric, amount in totals.items() if amount.value is None}
    return {**{metric: amount.value for metric, amount in totals.items()}, "ranges": ranges}


def _roofline(profile: Profile, peaks: Peaks | None) -> dict[str, object] | None:
    if peaks is None:
        return None
    roofline = roofline_of(profile, peaks)
    return {
        "gpu": peaks.name,
        "memory_seconds": roofline.memory_seconds,
        "arithmetic_seconds": roofline.arithmetic_seconds,
    }
