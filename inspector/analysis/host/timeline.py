"""For each host function, its calls of CUDA in order, with those of the functions that it calls."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from inspector.analysis.host.execution import events as traced
from inspector.analysis.host.execution.calls import CallSite, api_name, user_site
from inspector.analysis.host.execution.events import KernelCall, RuntimeCall, Trace, UnknownCall
from inspector.analysis.host.execution.excerpts import object_name
from inspector.analysis.host.execution.values import Pointer, Value
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.launches import LaunchAnalysis
from inspector.analysis.host.ordering import Ordering, may_wait, stream_of
from inspector.analysis.host.runtime_calls import bytes_of, direction_of, rule_of, uses_stream
from inspector.formats.names import parse_name
from inspector.ir.printer import format_expression
from inspector.model.program import Inspection
from inspector.model.source import Function, Location
from inspector.model.timeline import DEFAULT_STREAM, LEGACY_STREAM, PER_THREAD_STREAM, Enclosure, Event, Timeline
from inspector.reference.runtime import rule_named, runtime_function
from inspector.source.calls import operand_of, uncast
from inspector.source.control import Control, heading_of, iter_controls
from inspector.source.syntax import chevrons_of, text_of
from inspector.source.tree import Node

MOST_EVENTS = 500  # of one function: helpers that call helpers multiply them

_T = TypeVar("_T")
_STREAM_MACROS = {"((cudaStream_t)0x1)": "cudaStreamLegacy", "((cudaStream_t)0x2)": "cudaStreamPerThread"}
_SUBJECTS, _SOURCES = ("pointer", "handle", "to", "to_symbol", "to_array"), ("from", "from_symbol", "from_array")


def find_timelines(inspection: Inspection, host: HostFacts, launches: LaunchAnalysis) -> tuple[Timeline, ...]:
    builder = _Builder(inspection, host, launches)
    roots: defaultdict[str | None, list[tuple[str, Location | None]]] = defaultdict(list)
    for symbol in host.traces.roots:
        roots[parse_name(symbol).base].append((symbol, host.program.dump.place(symbol)))
    timelines: dict[Timeline, str] = {}
    for function in inspection.functions:
        symbols = [symbol for symbol, at in roots[function.name] if at and function.holds(at)]
        own = {builder.timeline(function, host.traces.of(symbol)): symbol for symbol in symbols}
        if len(own) > 1:  # instantiations that differ
            own = {replace(timeline, function=parse_name(symbol).title): symbol for timeline, symbol in own.items()}
        timelines |= own
    return tuple(timeline for timeline in timelines if timeline.events)


class _Builder:
    def __init__(self, inspection: Inspection, host: HostFacts, launches: LaunchAnalysis) -> None:
        self._host = host
        self._excerpts = host.excerpts
        self._launches = launches
        self._sites = {position: launch for launch in inspection.launches for position in launch.compiled_at}
        self._controls = cache(self._find_controls)
        self._entry = cache(self._find_entry)

    def timeline(self, function: Function, trace: Trace) -> Timeline:
        """The executions of one call, in all the iterations of its loops, become one event."""
        events = [event for event in trace.events if _is_shown(event) and self._host.given.is_reached(event.guard)]
        groups: defaultdict[Hashable, list[traced.Event]] = defaultdict(list)
        for event in sorted(events, key=lambda event: _order(event, trace)):
            groups[_identity(event)].append(event)
        shown = {key: self._event(groups[key], trace, function) for key in list(groups)[:MOST_EVENTS]}
        is_cut = len(groups) > MOST_EVENTS
        unwaited = () if is_cut else dict.fromkeys(map(_identity, self._unwaited(events, shown)))
        return Timeline(
            function.title, function.at, tuple(shown.values()), is_cut, tuple(map(shown.__getitem__, unwaited))
        )

    def _unwaited(self, events: list[traced.Event], shown: dict[Hashable, Event]) -> list[traced.Event]:
        """The last launch that nothing is sure to wait for, and the later calls that may."""
        for index in Ordering(events, self._host.default_stream, doubt_waits=False).iter_unfinished():
            own = shown[_identity(events[index])]
            if own.kind == "launch" and not own.fails:
                return [events[index], *filter(may_wait, events[index + 1 :])]
        return []

    def _event(self, runs: list[traced.Event], trace: Trace, function: Function) -> Event:
        first = runs[0]
        at = first.position.at if first.position else Location(function.at.file, function.last_line)
        within = tuple(self._iter_enclosures(first))
        if calls := [run for run in runs if isinstance(run, RuntimeCall)]:
            return self._runtime_event(calls, at, within)
        if launches := [run for run in runs if isinstance(run, KernelCall)]:
            return self._launch_event(launches, trace, at, within)
        assert isinstance(first, UnknownCall)
        reason = "may block: it is recursive, or called too often to analyse"
        if not first.is_defined:
            reason = f"may block: {'another file defines it' if first.name else 'the called function is not known'}"
        return Event(at, "other", first.name or object_name(first.stack[-1]) or "(pointer)", None, reason, within)

    def _launch_event(self, runs: list[KernelCall], trace: Trace, at: Location, within: tuple[Enclosure, ...]) -> Event:
        first, rule = runs[0], rule_named("launch")
        launch = self._sites.get(first.position) if first.position else None
        kernel = parse_name(first.function).title if first.function else launch.callee if launch else "a kernel"
        call = _written_name(first) or first.api or f"{kernel.partition('<')[0]}<<<…>>>"
        node = self._excerpts.call(first.user_calls[-1]) if first.user_calls else None
        written = self._excerpts.arguments(user_site(first.stack)).get("stream")
        if launch and node and (chevrons := chevrons_of(node)):
            configuration = ", ".join(_STREAM_MACROS.get(text, text) for text in launch.configuration)
            call = f"{launch.callee.partition('<')[0].strip()}<<<{configuration}>>>"
            written = next(iter(chevrons.named_children[3:]), None)
        fails = launch is not None and all(self._launches.invocation(launch, trace, run).is_refused for run in runs)
        stream = None if fails else self._stream(runs, [run.stream for run in runs], written)
        reason = "returns an error, and the kernel does not run" if fails else rule.reason
        return Event(
            launch.at if launch else at, "launch", call, False, reason, within, kernel, stream=stream, fails=fails
        )

    def _runtime_event(self, runs: list[RuntimeCall], at: Location, within: tuple[Enclosure, ...]) -> Event:
        first, site = runs[0], user_site(runs[0].stack)
        kind, written = first.function.kind, self._excerpts.arguments(site)
        node = site and self._excerpts.call(site)
        rule = _common(map(rule_of, runs)) or rule_named("unlisted")

        def name(*roles: str) -> str:
            role = next((role for role in roles if role in first.arguments), "")
            text, held = _bare_text(written.get(role)), _common(_name_of(run.arguments.get(role)) for run in runs)
            # A helper's parameters are called what the outermost function calls them.
            return (held or text) if len(first.user_calls) > 1 else (text or held or "")

        streams = [run.arguments.get("stream") for run in runs]
        return Event(
            at=self._excerpts.syntax.locate(node.start_byte) if node else at,
            kind=kind,
            call=_written_name(first) or first.name,
            waits=rule.waits,
            reason=rule.reason,
            within=within,
            subject=name(*_SUBJECTS),
            source=name(*_SOURCES),
            stream=self._stream(runs, streams, written.get("stream")) if uses_stream(first) else None,
            bytes=_common(bytes_of(run, self._host.given) for run in runs),
            size_text=_size_text(runs, written),
            direction=_common(map(direction_of, runs)) if kind == "copy" else None,
            memory=first.function.memory if kind == "allocate" else None,
        )

    def _stream(self, runs: Sequence[traced.Event], values: Sequence[Value | None], written: Node | None) -> str:
        default = self._host.default_stream
        match _common(stream_of(run, default) for run in runs):
            case "legacy":
                return DEFAULT_STREAM if default == "legacy" else LEGACY_STREAM
            case "per-thread":
                return PER_THREAD_STREAM
        return _common(map(_name_of, values)) or _bare_text(written) or "unknown stream"

    def _iter_enclosures(self, event: traced.Event) -> Iterator[Enclosure]:
        for site in event.user_calls:
            yield from self._controls(site)
            if site is not event.stack[-1] and not runtime_function(api_name(site.callee)):
                yield self._entry(site)

    def _find_controls(self, site: CallSite) -> list[Enclosure]:
        node = self._excerpts.nearby(site)
        return [self._enclosure(control) for control in reversed(list(iter_controls(node)))] if node else []

    def _enclosure(self, control: Control) -> Enclosure:
        statement = control.statement
        is_whole = control.kind == "loop" or statement.type == "case_statement"
        at, heading = self._excerpts.syntax.locate(statement.start_byte), heading_of(control).replace("__null ", "NULL")
        return Enclosure(control.kind, at, heading, (statement if is_whole else control.part).start_byte)

    def _find_entry(self, site: CallSite) -> Enclosure:
        assert site.call.at
        name, holder, node = parse_name(site.callee), object_name(site), self._excerpts.call(site)
        heading = ".".join(filter(None, (holder if name.scope else "", name.base)))
        if node or name.is_lambda:
            heading = text_of(node.child_by_field_name("function")) if node else holder or "lambda"
        return Enclosure("call", site.call.at.at, f"{heading}()", site.call.order)


def _is_shown(event: traced.Event) -> bool:
    """The queries that a library makes are left out."""
    if isinstance(event, RuntimeCall):
        is_query = event.function.kind == "other" and rule_of(event).waits is False and not uses_stream(event)
        return not is_query or _written_name(event) is not None
    return isinstance(event, KernelCall | UnknownCall)


def _identity(event: traced.Event) -> Hashable:
    return event.stack, event.function if isinstance(event, KernelCall) else None


def _order(event: traced.Event, trace: Trace) -> list[int]:
    """The constructors of global variables run before `main`."""
    return [event.stack[0].caller.symbol == trace.root, *(site.call.order for site in event.stack)]


def _written_name(event: traced.Event) -> str | None:
    """The runtime function that the user called. Its C++ overload may forward to another."""
    site = user_site(event.stack)
    return api_name(site.callee) if site and runtime_function(api_name(site.callee)) else None


def _common(values: Iterable[_T | None]) -> _T | None:
    first, *others = values
    return first if all(other == first for other in others) else None


def _name_of(value: Value | None) -> str:
    return value.object.name if isinstance(value, Pointer) and not value.path and value.position == 0 else ""


def _bare_text(argument: Node | None) -> str:
    """Without its casts and its `&`."""
    return text_of(argument and (operand_of(uncast(argument), "&") or uncast(argument)))


def _size_text(runs: list[RuntimeCall], written: dict[str, Node]) -> str:
    size = _common(run.number("bytes") for run in runs)
    computed = size and format_expression(size)
    text = " × ".join(text_of(written[role]) for role in ("bytes", "width", "height") if role in written)
    return (computed or text) if len(runs[0].user_calls) > 1 else (text or computed or "")
