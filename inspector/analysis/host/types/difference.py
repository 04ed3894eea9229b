"""Where two layouts of one type first disagree."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.model.layouts import Difference, Layout, Member


def first_difference(host: Layout, device: Layout) -> Difference | None:
    """A member of one side alone is no difference while it moves nothing, as in a union."""
    found = sorted(_iter_differences(host.members, device.members, "", (0, 0)), key=_position)
    if host.size == device.size and not any(each.host and each.device for each in found):
        return None
    return found[0] if found else Difference("")


def paired_members(host: Layout | None, device: Layout | None) -> list[tuple[Member, Member | None, Member | None]]:
    """Each member by offset: as either side has it, as the host has it, and as the device has it."""
    ours, theirs = (_by_name(layout.members if layout else (), 0) for layout in (host, device))
    pairs = [(either, ours.get(key), theirs.get(key)) for key, either in (ours | theirs).items()]
    return sorted(pairs, key=lambda pair: pair[0].offset)


def _iter_differences(
    host: Sequence[Member], device: Sequence[Member], prefix: str, starts: tuple[int, int]
) -> Iterator[Difference]:
    sides = [_by_name(members, start) for members, start in zip((host, device), starts, strict=True)]
    for key in sides[1] | sides[0]:
        ours, theirs = sides[0].get(key), sides[1].get(key)
        path = prefix + key[0]
        if ours is None or theirs is None or ours.offset != theirs.offset:
            yield Difference(path, ours, theirs)
            continue
        inner = list(_iter_differences(ours.parts, theirs.parts, f"{path}.", (ours.offset, theirs.offset)))
        yield from inner
        if (ours.size, ours.bits) != (theirs.size, theirs.bits) and None not in (ours.size, theirs.size):
            yield Difference(path, ours, theirs)
        elif ours.meaning and theirs.meaning and ours.meaning != theirs.meaning:
            yield Difference(path, ours, theirs, is_of_meaning=True)


def _by_name(members: Sequence[Member], start: int) -> dict[tuple[str, int], Member]:
    """Bases may repeat a name."""
    named: dict[tuple[str, int], Member] = {}
    for member in members:
        ordinal = sum(name == member.name for name, _ in named)
        named[member.name, ordinal] = replace(member, offset=start + member.offset)
    return named


def _position(difference: Difference) -> tuple[int, int, bool]:
    """At one offset, a member that a side lacks is why another has moved. A class's cause lies within it."""
    members = list(filter(None, (difference.host, difference.device)))
    is_explained = len(members) == 2 and members[0].offset == members[1].offset and bool(members[0].parts)
    offsets = [member.offset + ((member.size or 0) if is_explained else 0) for member in members]
    return max(offsets) if not is_explained else min(offsets), -difference.path.count("."), len(members) == 2
