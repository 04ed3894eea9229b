"""The types that one architecture's code shares with the host, each paired with the host's."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.host.types.difference import first_difference
from inspector.analysis.host.types.side import Side
from inspector.model.architecture import Arch
from inspector.model.layouts import ClassKind, CrossingType, Layout
from inspector.model.probes import DebugType

_KINDS: dict[str, ClassKind] = {"struct": "struct", "union": "union", "enum": "enum", "number": "number"}


class Crossing(NamedTuple):
    """One way in which a type crosses. A key is None where that side's type is not known."""

    host: int | None
    device: int | None
    use: str
    kernel: str | None = None  # if it is a parameter, or what one points to
    align: int | None = None  # on the device, where the PTX gives it
    is_device_only: bool = False
    spelling: str = ""  # by which it was probed


class CrossingTypes:
    def __init__(self, host: Side, device: Side, arch: Arch, files: Collection[str]) -> None:
        self.host, self.device, self.arch, self.files = host, device, arch, files
        self._found: defaultdict[tuple[int | None, int | None], list[Crossing]] = defaultdict(list)

    def add(self, crossing: Crossing) -> None:
        """With the types of its members."""
        pending = [crossing]
        for each in pending:  # which grows on the way
            key = (self.host.core(each.host), self.device.core(each.device))
            if self._described(key).kind in _KINDS:
                if key not in self._found:
                    pending += self._iter_inner(key, each)
                self._found[key].append(each)

    def __iter__(self) -> Iterator[CrossingType]:
        """The user's own, and a library's only if the sides disagree on it."""
        for key, crossings in self._found.items():
            found = self._crossing_type(key, crossings)
            if (found.at and found.at.file in self.files) or (found.difference and found.kernels):
                yield found

    def _described(self, key: tuple[int | None, int | None]) -> DebugType:
        return self.host[key[0]] if key[1] is None else self.device[key[1]]

    def _name(self, key: tuple[int | None, int | None]) -> str:
        """Only the host's names have their scopes."""
        is_named = self.host[key[0]].name and key[0] is not None and not self.device.is_lambda(key[1])
        return self.host.spelling(key[0]) if is_named or key[1] is None else self.device.spelling(key[1])

    def _iter_inner(self, key: tuple[int | None, int | None], outer: Crossing) -> Iterator[Crossing]:
        if outer.is_device_only:
            return
        on_host = [member for member, _ in self.host.iter_members(key[0])]
        on_device = [member for member, _ in self.device.iter_members(key[1])]
        names = [member.name for member in (on_device if self.device.is_lambda(key[1]) else on_host)]
        hosts = dict(zip(names, (member.type for member in on_host), strict=False))
        devices = {member.name: member.type for member in on_device}
        at = self._described(key).at
        for name in (name for name in (devices if key[1] is not None else hosts) if key[0] is None or name in hosts):
            use = f"member `{name}` of `{self._name(key)}`" if at and at.file in self.files else outer.use
            yield Crossing(hosts.get(name), devices.get(name), use)

    def _crossing_type(self, key: tuple[int | None, int | None], crossings: list[Crossing]) -> CrossingType:
        described, is_lambda = self._described(key), self.device.is_lambda(key[1])
        host, device = self.host.layout(key[0]), self.device.layout(key[1])
        if device and device.align is None:
            device = replace(device, align=next((each.align for each in crossings if each.align), None))
        if is_lambda and host and device:
            host = _as_captures(host, device)
        difference = first_difference(host, device) if host and device else None
        # An alias that the sides resolve differently has no other name on both.
        is_alias = difference and self.host.spelling(key[0]).rpartition("::")[2] != self.device.spelling(key[1])
        alias = next((each.spelling for each in crossings if each.spelling.isidentifier()), "") if is_alias else ""
        return CrossingType(
            name=alias or self._name(key),
            kind="lambda" if is_lambda else _KINDS[described.kind],
            at=None if alias else described.at,
            uses=tuple(dict.fromkeys(each.use for each in crossings)),
            host=host,
            device=device,
            archs=(self.arch,),
            kernels=tuple(dict.fromkeys(each.kernel for each in crossings if each.kernel)),
            difference=difference,
            is_device_only=all(each.is_device_only for each in crossings),
        )


def _as_captures(wrapper: Layout, closure: Layout) -> Layout:
    """The host has a wrapper of nvcc's in the lambda's place, with the captures in order as `f1`, `f2` and so on."""
    names = [member.name for member in closure.members]
    members = (replace(m, name=names[n]) if n < len(names) else m for n, m in enumerate(wrapper.members))
    return replace(wrapper, members=tuple(members))
