"""For each host function, its calls of CUDA in order, with those of the helpers that it calls."""

from collections.abc import Iterator
from itertools import islice

from inspector.analysis.host.events import EventReader
from inspector.analysis.host.helpers import Helpers
from inspector.analysis.host.origins import Calls, Origins
from inspector.analysis.host.runtime_calls import runtime_call
from inspector.formats.graph import reachable
from inspector.model.timeline import Enclosure, Event, Timeline
from inspector.source.control import Control, contains, gives_up, heading_of, iter_controls
from inspector.source.outline import Outline
from inspector.source.syntax import chevrons_of, text_of
from inspector.source.tree import Node

MOST_EVENTS = 500  # of one function: helpers that call helpers multiply them
_DEEPEST = 12
_QUERIES = ("cudaEventQuery", "cudaStreamQuery")
_LIBRARY_OWNERS = ("device_vector", "universal_vector")  # of the GPU's memory, which their destructors free


def find_timelines(outline: Outline, origins: Origins) -> tuple[Timeline, ...]:
    walker = _Walker(outline, origins)
    timelines = []
    for definition in walker.helpers.definitions:
        function = definition.function
        if function.name and definition.node in walker.gpu_users:
            events = tuple(islice(walker.iter_events(definition.node, (), ()), MOST_EVENTS + 1))
            is_cut = len(events) > MOST_EVENTS
            unwaited = () if is_cut else _unwaited(events)
            timelines.append(Timeline(function.title, function.at, events[:MOST_EVENTS], is_cut, unwaited))
    return tuple(timeline for timeline in timelines if timeline.events)


def _unwaited(events: tuple[Event, ...]) -> tuple[Event, ...]:
    last = max((index for index, event in enumerate(events) if event.kind == "launch"), default=len(events))
    return () if any(event.waits or _is_polling(event) for event in events[last:]) else events[last:]


def _is_polling(event: Event) -> bool:
    return event.call in _QUERIES and any(each.kind == "loop" for each in event.within)


class _Walker:
    def __init__(self, outline: Outline, origins: Origins) -> None:
        self.syntax, self.scopes = outline.syntax, outline.scopes
        self.helpers = Helpers(outline)
        self.reader = EventReader(origins)
        self.gpu_users = self._find_gpu_users()
        names = (each.function.name or "" for each in self.helpers.definitions if each.node in self.gpu_users)
        self._owners = {*_LIBRARY_OWNERS, *(name[1:] for name in names if name.startswith("~"))}

    def _find_gpu_users(self) -> set[Node]:
        direct, callers = [], dict[Node, list[Node]]()
        for function in (definition.node for definition in self.helpers.definitions):
            for call in self.helpers.calls_in(function):
                if self._is_event(call):
                    direct.append(function)
                for callee in self.helpers.callees(call):
                    callers.setdefault(callee, []).append(function)
        return set(reachable(direct, lambda function: callers.get(function, ())))

    def _is_event(self, call: Node) -> bool:
        """What a check does on its way to `exit` or `throw`, such as a reset, would follow every checked call."""
        if (known := runtime_call(call, self.scopes)) is None:
            return chevrons_of(call) is not None
        return known.function.kind != "other" or not any(
            control.kind == "branch" and gives_up(control.part) for control in iter_controls(call)
        )

    def iter_events(self, function: Node, calls: Calls, around: tuple[Enclosure, ...]) -> Iterator[Event]:
        for call in self.helpers.calls_in(function):
            callees = self.helpers.callees(call)
            if not self._is_event(call) and self.gpu_users.isdisjoint(callees):
                continue
            controls = [each for each in iter_controls(call) if _is_inside(each.statement, function)]
            within = (*around, *map(self._enclosure, reversed(controls)))
            if not callees:
                yield self.reader.event(call, calls, within)
            elif len(callees) > 1:
                yield self.reader.unfollowed(call, within, f"one of {len(callees)} functions of this name")
            elif len(calls) > _DEEPEST or any(contains(callees[0], caller) for caller in (*calls, call)):
                yield self.reader.unfollowed(call, within, "recursive, or nested too deeply")
            else:
                name = text_of(call.child_by_field_name("function"))
                entry = Enclosure("call", self.syntax.locate(call.start_byte), f"{name}()", call.end_byte)
                yield from self.iter_events(callees[0], (*calls, call), (*within, entry))
        for variable, owner in self.helpers.iter_objects(function):
            if owner in self._owners:
                at, name = self.syntax.locate(function.end_byte - 1), f"{text_of(variable)}.~{owner}"
                yield Event(at, "other", name, None, "may wait: destructors are not analysed", around)

    def _enclosure(self, control: Control) -> Enclosure:
        start = control.statement.start_byte
        position = (
            start if control.kind == "loop" or control.statement.type == "case_statement" else control.part.start_byte
        )
        return Enclosure(
            control.kind, self.syntax.locate(start), heading_of(control).replace("__null ", "NULL"), position
        )


def _is_inside(statement: Node, function: Node) -> bool:
    return statement != function and contains(function, statement)
