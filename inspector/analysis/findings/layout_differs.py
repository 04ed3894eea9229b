"""A kernel's parameter, or what it points to, that the host and the device lay out differently."""

import re
from collections.abc import Iterator, Sequence

from inspector.model.findings import Finding, LayoutDiffers
from inspector.model.layouts import CrossingType, Difference, LayoutRisk, Types


def iter_layout_differences(types: Types, risks: Sequence[LayoutRisk]) -> Iterator[Finding]:
    """Only kernels with a risk count, because a default report probes the layouts of no others."""
    for found in types.crossing:
        own = [risk for risk in risks if not risk.kernels.isdisjoint(found.kernels)]
        if own and found.difference and found.host and found.device:
            risk = _likeliest(own, found, found.difference)
            yield LayoutDiffers(found, risk, at=found.at or risk.at, symbols=found.kernels)


def _likeliest(risks: list[LayoutRisk], found: CrossingType, difference: Difference) -> LayoutRisk:
    """Prefers a risk in the differing member's type, then one in the type itself, then one that affects all types."""
    member_types = (member.type for member in (difference.host, difference.device) if member)
    of_member, of_type = (set(re.findall(r"\w+", text)) for text in (" ".join(member_types), found.name))

    def distance(risk: LayoutRisk) -> int:
        if risk.holders is None:
            return 3
        if risk.holders & of_member:
            return 0
        if risk.name in of_type:
            return 1
        return 2 if risk.holders & of_type else 4

    return min(risks, key=distance)
