"""A kernel's parameter, or what it points to, that the host and the device lay out differently."""

import re
from collections.abc import Iterator, Sequence

from inspector.model.layouts import CrossingType, Difference, LayoutRisk, Member, Types
from inspector.model.source import Finding


def iter_layout_differences(types: Types, risks: Sequence[LayoutRisk]) -> Iterator[Finding]:
    """Only for kernels that have a risk, since for the others a report makes no probe."""
    for found in types.crossing:
        own = [risk for risk in risks if not risk.kernels.isdisjoint(found.kernels)]
        if own and found.difference and found.host and found.device:
            risk = _likeliest(own, found, found.difference)
            sizes = f"has {_bytes(found.host.size)} on the host and {found.device.size:,} on the device"
            if found.host.size == found.device.size:
                what = "a member of another type" if found.difference.is_of_meaning else "its members in other places"
                sizes = f"has {what} on the host than on the device"
            archs = ", ".join(map(str, found.archs))
            yield Finding(
                "layout_differs",
                found.at or risk.at,
                f"`{found.name}`, which crosses as {found.uses[0]}, {sizes} ({archs}).",
                f"{first_difference_sentence(found.difference)} The cause: {risk.cause}.".lstrip(),
                risk.advice,
                found.kernels,
            )


def first_difference_sentence(difference: Difference) -> str:
    if not difference.path:
        return ""
    host, device = (
        member.meaning if member and difference.is_of_meaning else _place(member)
        for member in (difference.host, difference.device)
    )
    places = f"{host} on the host, and {device} on the device"
    return f"The first member that differs is `{difference.path}`: {places}."


def _place(member: Member | None) -> str:
    if member is None:
        return "absent"
    if member.bits:
        return f"{member.bits[1]} bits from bit {member.bits[0]}"
    at = f"at offset {member.offset:,}"
    return at if member.size is None else f"{_bytes(member.size)} {at}"


def _bytes(size: int) -> str:
    return "1 byte" if size == 1 else f"{size:,} bytes"


def _likeliest(risks: list[LayoutRisk], found: CrossingType, difference: Difference) -> LayoutRisk:
    """A declaration that the differing member's type leads to, or the type itself; else what affects every type."""
    member_types = (member.type for member in (difference.host, difference.device) if member)
    of_member, of_type = (set(re.findall(r"\w+", text)) for text in (" ".join(member_types), found.name))

    def distance(risk: LayoutRisk) -> int:
        if risk.holders is None:
            return 3
        return 0 if risk.holders & of_member else 1 if risk.name in of_type else 2 if risk.holders & of_type else 4

    return min(risks, key=distance)
