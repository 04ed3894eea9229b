"""One call as an event: what it moves, on which stream, and whether the host waits in it."""

from msgspec.structs import replace

from inspector.analysis.host.origins import Calls, Origins
from inspector.analysis.host.runtime_calls import DIRECTIONS, RuntimeCall, runtime_call
from inspector.formats.scalars import SIZE
from inspector.model.timeline import DEFAULT_STREAM, Direction, Enclosure, Event
from inspector.reference.runtime import Placement, Rule, copy_rule, rule_named, set_rule
from inspector.source.calls import is_null, operand_of, uncast, variable_of
from inspector.source.syntax import chevrons_of, declared_name, text_of
from inspector.source.tree import Node
from inspector.source.values import to_integer

_STREAM_HANDLES = {"0x1": DEFAULT_STREAM, "0x2": "cudaStreamPerThread"}  # what the runtime's macros expand to
_SIDES: dict[Placement | None, str] = {"pageable": "host", "pinned": "host", "device": "device"}
_BETWEEN: dict[tuple[str | None, str | None], Direction] = {
    ("host", "device"): "host_to_device",
    ("device", "host"): "device_to_host",
    ("device", "device"): "device_to_device",
    ("host", "host"): "host_to_host",
}


class EventReader:
    def __init__(self, origins: Origins) -> None:
        self.origins, self.constants, self.scopes = origins, origins.constants, origins.scopes

    def event(self, call: Node, calls: Calls, within: tuple[Enclosure, ...]) -> Event:
        known = runtime_call(call, self.scopes)
        return self._runtime_event(known, calls, within) if known else self._launch(call, calls, within)

    def unfollowed(self, call: Node, within: tuple[Enclosure, ...], reason: str) -> Event:
        name = text_of(call.child_by_field_name("function"))
        return Event(self.scopes.syntax.locate(call.start_byte), "other", name, None, reason, within)

    def _launch(self, call: Node, calls: Calls, within: tuple[Enclosure, ...]) -> Event:
        syntax, chevrons, rule = self.scopes.syntax, chevrons_of(call) or call, rule_named("launch")
        kernel = text_of(call.child_by_field_name("function"))
        written = f"{kernel.partition('<')[0].strip()}<<<{', '.join(syntax.configuration(call)[:2])}>>>"
        stream = self._stream(next(iter(chevrons.named_children[3:]), None), calls)
        at = syntax.locate(chevrons.start_byte)
        return Event(at, "launch", written, rule.waits, rule.reason, within, kernel, stream=stream)

    def _runtime_event(self, call: RuntimeCall, calls: Calls, within: tuple[Enclosure, ...]) -> Event:
        kind, arguments = call.function.kind, call.arguments
        direction = self._direction(call, calls) if kind == "copy" else None
        rule = self._rule(call, direction, calls)
        event = Event(
            at=self.scopes.syntax.locate(call.node.start_byte),
            kind=kind,
            call=call.name,
            waits=rule.waits,
            reason=rule.reason,
            within=within,
            subject=self._name(call.argument("pointer", "handle", "to", "to_object"), calls),
            source=self._name(call.argument("from", "from_object"), calls),
            direction=direction,
            memory=call.function.memory if kind == "allocate" else None,
        )
        if "configuration" in arguments:
            event = replace(event, stream=f"stream of {self._name(arguments['configuration'], calls)}")
        elif "stream" in call.function.roles or (kind in ("copy", "set") and direction != "host_to_host"):
            event = replace(event, stream=self._stream(arguments.get("stream"), calls))
        if factors := [arguments[role] for role in ("bytes", "width", "height") if role in arguments]:
            text = " * ".join(f"({text_of(factor)})" for factor in factors)
            size = to_integer(self.constants.evaluate(text, call.node, self.origins.values(call.node, calls)), SIZE)
            event = replace(event, bytes=size, size_text=" × ".join(self._name(each, calls) for each in factors))
        return event

    def _direction(self, call: RuntimeCall, calls: Calls) -> Direction | None:
        given = call.arguments.get("direction")
        if given is None:
            return call.function.direction
        if direction := DIRECTIONS.get(text_of(self._resolved(given, calls))):
            return direction
        if text_of(given) != "cudaMemcpyDefault":
            return None
        return _BETWEEN.get(
            (_SIDES.get(self._memory(call, "from", calls)), _SIDES.get(self._memory(call, "to", calls)))
        )

    def _rule(self, call: RuntimeCall, direction: Direction | None, calls: Calls) -> Rule:
        if call.function.rule:
            return rule_named(call.function.rule)
        if call.function.kind == "set":
            return set_rule(self._memory(call, "to", calls))
        on_host = self._memory(call, "from" if direction == "host_to_device" else "to", calls)
        return copy_rule(direction, on_host, is_async="stream" in call.function.roles)

    def _memory(self, call: RuntimeCall, role: str, calls: Calls) -> Placement | None:
        if f"{role}_object" in call.arguments:  # a symbol or an array
            return "device"
        origin = self.origins.of(call.arguments[role], calls) if role in call.arguments else None
        return origin.memory if origin else None

    def _stream(self, node: Node | None, calls: Calls) -> str:
        if node is None or is_null(self._resolved(node, calls)):
            return DEFAULT_STREAM
        name, stream = self._name(node, calls), self._resolved(node, calls)
        variable = variable_of(stream, self.scopes)
        if calls and variable and variable.is_local and stream.function != calls[0].function:  # a helper's own
            owner = stream.function and stream.function.child_by_field_name("declarator")
            return f"{name} of {text_of(declared_name(owner))}"
        return _STREAM_HANDLES.get(name, name)

    def _name(self, node: Node | None, calls: Calls) -> str:
        """As the outermost function calls it."""
        if node is None:
            return ""
        node = self._resolved(node, calls)
        return text_of(self._resolved(operand_of(node, "&") or node, calls))

    def _resolved(self, node: Node, calls: Calls) -> Node:
        node = uncast(node)
        while calls and (passed := self.origins.passed(node, calls[-1])):
            node, calls = uncast(passed), calls[:-1]
        return node
