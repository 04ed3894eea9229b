"""A copy or memset whose pointers do not suit it, or that overruns its source or destination."""

from collections.abc import Iterator

from inspector.analysis.host.execution.calls import user_site
from inspector.analysis.host.execution.events import RuntimeCall
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.runtime_calls import Operand, bytes_of, iter_operands, number_of, stated_direction
from inspector.model.findings import CopyOperand, CopyTooLong, Finding, InvalidCopyOperand, WrongCopyDirection
from inspector.model.source import Location
from inspector.source.calls import uncast
from inspector.source.syntax import text_of

_OTHER_SIDE = {"host": "device", "device": "pageable"}  # the memory that an end said to be on a side cannot be


def iter_bad_copies(host: HostFacts) -> Iterator[Finding]:
    for call in host.iter_events():
        if not isinstance(call, RuntimeCall) or call.function.kind not in ("copy", "set") or not call.position:
            continue
        if bytes_of(call, host.given) != 0 and (finding := _CopyCheck(call, call.position.at, host).finding()):
            yield finding


class _CopyCheck:
    def __init__(self, call: RuntimeCall, at: Location, host: HostFacts) -> None:
        self._call, self._at, self._host = call, at, host
        self._operands = list(iter_operands(call, host.given))

    def finding(self) -> Finding | None:
        return self._invalid_operand() or self._wrong_direction() or self._too_long()

    def _invalid_operand(self) -> Finding | None:
        call = self._call
        for role in ("to", "from"):
            if number_of(call, role, self._host.given) == 0:
                return InvalidCopyOperand(call.name, self._described(role), "null", at=self._at)
        width = number_of(call, "width", self._host.given)
        for operand in self._operands:
            target, described = operand.pointer.object, self._described(operand.role)
            if operand.role.endswith("symbol"):
                if target.kind == "device" or (target.kind == "pageable" and not target.symbol):
                    return InvalidCopyOperand(call.name, described, "not_symbol", at=self._at)
            elif target.kind == "shadow":
                return InvalidCopyOperand(call.name, described, "shadow", at=self._at)
            elif target.kind == "pageable" and call.function.kind == "set" and not self._host.may_use_any_host_memory:
                return InvalidCopyOperand(call.name, described, "pageable", at=self._at)
            if width and operand.pitch is not None and operand.pitch < width and self._needs_pitch(operand):
                return InvalidCopyOperand(call.name, described, "pitch", (width, operand.pitch), at=self._at)
        return None

    def _needs_pitch(self, operand: Operand) -> bool:
        """For a single row, the runtime accepts any pitch in a memset, and a pitch of 0 in a copy."""
        has_several_rows = (number_of(self._call, "height", self._host.given) or 0) > 1
        return has_several_rows or (self._call.function.kind == "copy" and operand.pitch != 0)

    def _wrong_direction(self) -> Finding | None:
        if (direction := stated_direction(self._call)) is None:
            return None
        sides = dict(zip(("from", "to"), direction.split("_to_"), strict=True))
        wrong = [
            each for each in self._operands if each.pointer.object.kind == _OTHER_SIDE.get(sides.get(each.role, ""))
        ]
        if not wrong:
            return None
        addressed = next((each.pointer.object.name for each in wrong if each.pointer.object.is_pointer), None)
        operands = tuple(self._described(each.role) for each in wrong)
        return WrongCopyDirection(self._call.name, direction, operands, addressed, at=self._at)

    def _too_long(self) -> Finding | None:
        for operand in self._operands:
            room = self._room(operand)
            if operand.length and room is not None and operand.length > room:
                described, given = self._described(operand.role), self._host.given.assumptions.values
                return CopyTooLong(self._call.name, described, operand.length, max(room, 0), given, at=self._at)
        return None

    def _room(self, operand: Operand) -> int | None:
        size = operand.pointer.object.size
        total = self._host.given.quantity(size, self._call.guard).value if size else None
        return None if total is None else total - (operand.start or 0)

    def _described(self, role: str) -> CopyOperand:
        excerpts, pointer = self._host.excerpts, self._call.pointer(role)
        written = excerpts.arguments(user_site(self._call.stack)).get(role)
        text = text_of(written and uncast(written)) or (pointer.object.name if pointer else "")
        allocation = excerpts.allocation(pointer.object) if pointer else None
        return CopyOperand("source" if role.startswith("from") else "destination", text, allocation)
