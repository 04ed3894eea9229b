"""Sentences about a type that the host and the device lay out differently."""

from inspector.model.layouts import Difference, LayoutRisk, Member
from inspector.render.words import count


def first_difference_sentence(difference: Difference | None) -> str:
    if difference is None or not difference.path:
        return ""
    host, device = (
        member.meaning if member and difference.is_of_meaning else _position(member)
        for member in (difference.host, difference.device)
    )
    return f"The first member that differs is `{difference.path}`: {host} on the host, and {device} on the device."


def _position(member: Member | None) -> str:
    if member is None:
        return "absent"
    if member.bits:
        return f"{member.bits[1]} bits from bit {member.bits[0]}"
    offset = f"at offset {member.offset:,}"
    return offset if member.size is None else f"{count(member.size, 'byte')} {offset}"


def risk_cause(risk: LayoutRisk) -> str:
    return {
        "definition": f"the host and device passes see different definitions of `{risk.name}` ({risk.at}), "
        "as with `#ifdef __CUDA_ARCH__`",
        "flag": f"the host compiler gets `{risk.name}`, and the device compiler does not",
        "pack": "only one of the two passes sees a `#pragma pack`",
    }[risk.kind]


def risk_advice(risk: LayoutRisk) -> str:
    return {
        "definition": "Use one definition for host and device, and test `__CUDA_ARCH__` only inside function bodies.",
        "flag": f"Remove `{risk.name}`, or get the same effect in the source, as with `enum E : char` or `alignas`.",
        "pack": "Use the same packing in both passes.",
    }[risk.kind]
