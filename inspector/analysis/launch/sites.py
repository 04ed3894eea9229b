"""Launch sites, each tied to its rewrite and to the kernels that it can mean."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from msgspec.structs import replace

from inspector.analysis.launch.callees import CalleeFinder, Callees
from inspector.analysis.source.evidence import HostEvidence
from inspector.analysis.source.positions import LONGEST_STATEMENT, PUSH_CONFIGURATION, compiled_positions
from inspector.formats.brackets import bracket_end, iter_top_level
from inspector.formats.gimple import Edge, Position
from inspector.model.record import Record
from inspector.model.source import Function, HostFate, Launch, Location
from inspector.source.calls import uncast
from inspector.source.outline import Definition, Key, Outline
from inspector.source.scopes import Scopes
from inspector.source.syntax import chevrons_of, text_of, unqualified
from inspector.source.tree import Node

PUSH = f"({PUSH_CONFIGURATION}("
# The place of the kernel among each function's arguments.
_API_LAUNCHES = {
    "cudaLaunchKernel": 0,
    "cudaLaunchCooperativeKernel": 0,
    "cudaLaunchKernelEx": 1,
    "cudaLaunchKernelExC": 1,
}
_LONGEST_SHARED_LINE = 1000  # characters: quoted for each of its launches, a longer one would swamp the page


class _Site(Record):
    call: Node
    function: Node
    callee: str
    named: Node  # what stands for the kernel
    chevrons: Node | None  # None in a call of the runtime
    arguments: Sequence[Node]


class _Rewrite(Record):
    """A launch as the host compiler got it."""

    start: int  # in its line
    text: str


class LaunchFinder:
    def __init__(
        self, sources: dict[str, str], functions: dict[Key, Function], callees: CalleeFinder, host: HostEvidence
    ) -> None:
        self.lines = {name: text.split("\n") for name, text in sources.items()}
        self.functions = functions
        self.callees = callees
        self.host = host
        self._rewrites = cache(self._find_rewrites)
        self._columns = cache(self._find_columns)

    def find(self, outlines: list[Outline]) -> tuple[Launch, ...]:
        names = {f.name or "" for f in self.functions.values() if f.space == "kernel"} | self.callees.names
        names |= {d.name for outline in outlines for d in outline.declarations if d.space == "kernel"}
        launches: dict[tuple[Location, int], Launch] = {}
        for outline in outlines:
            counts: Counter[Location] = Counter()
            for launch in self._iter_launches(outline, names):
                counts[launch.at] += 1
                launches.setdefault((launch.at, counts[launch.at]), launch)
        order = {name: index for index, name in enumerate(self.lines)}
        return tuple(sorted(launches.values(), key=lambda launch: (order[launch.at.file], launch.at.line)))

    def _iter_launches(self, outline: Outline, names: set[str]) -> Iterator[Launch]:
        syntax = outline.syntax
        sites = list(filter(None, map(_site, syntax.find("call_expression"))))
        starts = [syntax.locate(site.call.start_byte) for site in sites]
        neighbours = Counter(starts)
        pushes: Counter[Location] = Counter()
        on_host = [
            site for site in sites if outline.arch is None and not self._is_on_device(outline.enclosing(site.call))
        ]
        positions = self._find_positions(on_host, outline)
        for site, start in zip(sites, starts, strict=True):
            rewrite = None
            if site.chevrons and outline.arch is None and not self._is_on_device(outline.enclosing(site.call)):
                rewrite = next(iter(self._rewrites(start)[pushes[start] : pushes[start] + 1]), None)
                pushes[start] += 1
            launch = self._launch(site, outline, names, rewrite, is_alone=neighbours[start] == 1)
            yield replace(launch, compiled_at=positions.get(site.call, ()))

    def _find_positions(self, sites: list[_Site], outline: Outline) -> dict[Node, tuple[Position, ...]]:
        calls: defaultdict[str, list[Node]] = defaultdict(list)
        for site in sites:
            calls[PUSH_CONFIGURATION if site.chevrons else unqualified(site.function)].append(site.call)
        found = (compiled_positions(own, name, outline.syntax, self.host) for name, own in calls.items())
        return {call: positions for each in found for call, positions in each.items()}

    def _launch(
        self, site: _Site, outline: Outline, names: set[str], rewrite: _Rewrite | None, *, is_alone: bool
    ) -> Launch:
        """`is_alone`: no other launch starts on its line."""
        syntax, call = outline.syntax, site.call
        is_variable = _is_variable(site.named, outline.scopes)
        kernel = unqualified(site.named) if unqualified(site.named) in names and not is_variable else None
        # Only if the front end accepted it must what is no kernel be a pointer to one.
        is_indirect = kernel is None and (is_variable or bool(self.host.rows))
        outer = outline.enclosing(call)
        start, end = syntax.locate(call.start_byte), syntax.locate(call.end_byte - 1)
        callees = self.callees.by_name(kernel or "")
        is_made = None
        if outline.arch is None and not self._is_on_device(outer):
            lines = [Location(start.file, line) for line in range(start.line, end.line + 1)]
            span = None if is_alone or rewrite is None else self._columns(start).get(rewrite.start)
            if kernel:
                called = self._called(kernel, lines, span) if site.chevrons else set()
                followed = self.callees.follow(
                    {edge.callee for edge in called}, is_shared=not is_alone and span is None
                )
                callees = followed or self._eliminated(kernel, site, outer, outline.scopes)
            first_call = PUSH_CONFIGURATION if site.chevrons else unqualified(site.function)
            # The front end may reprint a call on an earlier line of its statement.
            if self.host.calls.callees and (rewrite or first_call in self.host.rows.get(start, "")):
                is_made = bool(self._called(first_call, lines, span))
        return Launch(
            at=syntax.locate((site.chevrons or call).start_byte),
            kind=_kind(site, on_device=self._is_on_device(outer), is_indirect=is_indirect),
            kernel=kernel,
            callee=site.callee,
            configuration=syntax.configuration(call),
            arguments=tuple(map(text_of, site.arguments)),
            typed=self._typed(start, end.line) if is_alone or self._is_short(start) else syntax.written(call),
            rewritten=rewrite.text if rewrite else None,
            symbols=callees.symbols,
            null_launches=callees.null_launches,
            is_resolved=callees.is_resolved,
            has_code=outer is None or _has_code(outer, self.functions[outer.key], is_made=is_made),
        )

    def _is_on_device(self, outer: Definition | None) -> bool:
        return outer is not None and self.functions[outer.key].space in ("device", "kernel")

    def _called(self, name: str, lines: list[Location], span: range | None) -> set[Edge]:
        """A launch's calls of the host's functions of that name. `span` has its columns, if it shares its line."""
        if span is None:
            return {edge for at in lines for edges in self.host.calls_of(name, at).values() for edge in edges}
        calls = self.host.calls_of(name, lines[0])
        return {edge for column in span for edge in calls.get(column, ())}

    def _eliminated(self, kernel: str, site: _Site, outer: Definition | None, scopes: Scopes) -> Callees:
        return self.callees.by_elimination(
            kernel,
            through_stub=site.chevrons is not None,
            is_only_use=len(scopes.mentions(kernel)) == scopes.count_declarations(kernel) + 1,
            is_in_template=outer is not None and _is_generic(outer),
        )

    def _is_short(self, at: Location) -> bool:
        return sum(map(len, self.lines[at.file][at.line - 1 : at.line])) <= _LONGEST_SHARED_LINE

    def _typed(self, start: Location, last_line: int) -> str:
        lines = self.lines[start.file]
        text = "\n".join(lines[start.line - 1 : last_line])
        # The preprocessor puts all of a macro's call on its first line.
        for line in lines[last_line : last_line + LONGEST_STATEMENT]:
            if text.count("(") <= text.count(")"):
                break
            text += "\n" + line
        indent = len(text) - len(text.lstrip())
        return re.sub(rf"(?m)^[ \t]{{0,{indent}}}", "", text)

    def _find_rewrites(self, at: Location) -> list[_Rewrite]:
        rows = [self.host.rows.get(Location(at.file, at.line + n), "") for n in range(LONGEST_STATEMENT)]
        text = " ".join(filter(None, rows))
        return [_rewrite(text, push.start()) for push in re.finditer(re.escape(PUSH), rows[0])]

    def _find_columns(self, at: Location) -> dict[int, range]:
        """For each rewrite of a line, its columns. None are given unless gcc's columns fit the line as we have it."""
        row, rewrites = self.host.rows[at], self._rewrites(at)
        openings = {rewrite.start + len(PUSH) for rewrite in rewrites}
        pushes = self.host.calls_of(PUSH_CONFIGURATION, at).keys()
        if not pushes or not pushes <= openings or rewrites[-1].start + len(rewrites[-1].text) > len(row) + 1:
            return {}
        return {rewrite.start: range(rewrite.start, rewrite.start + len(rewrite.text)) for rewrite in rewrites}


def _rewrite(text: str, start: int) -> _Rewrite:
    # Template arguments may hold commas, so the statement ends at `;` or at a bracket that is not its own.
    end = len(text)
    for position, mark in iter_top_level(text, bracket_end(text, start)):
        end = position
        if mark == ";":
            break
    return _Rewrite(start, text[start:end].strip() + ";")


def _has_code(outer: Definition, function: Function, *, is_made: bool | None) -> bool:
    """`is_made`: whether the host's call graph has the launch, or None where it cannot tell.

    A plain inline function that nothing calls has no code either, but it would if it were called, so it counts.
    """
    is_on_device = function.space != "host" and any(fate.symbols for fate in function.device)
    if is_made or is_on_device:
        return True
    if function.space in ("device", "kernel"):
        return not (_is_generic(outer) and function.device)
    if is_made is None:
        return function.host != HostFate("uninstantiated")
    return not _is_generic(outer) and (function.host is None or function.host.kind != "compiled")


def _is_generic(definition: Definition) -> bool:
    """A template, or a function or lambda with an `auto` parameter, or part of one."""
    function = definition.function
    has_auto = any(re.search(r"\bauto\b", parameter.type) for parameter in function.parameters)
    return function.is_template or has_auto or (definition.parent is not None and _is_generic(definition.parent))


def _site(call: Node) -> _Site | None:
    """None unless the call is a launch."""
    callee, argument_list = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    if not callee or not argument_list:
        return None
    arguments = argument_list.named_children
    if chevrons := chevrons_of(call):
        return _Site(call, callee, text_of(callee), _unwrapped(callee), chevrons, arguments)
    function = unqualified(callee).removesuffix("_ptsz")
    place = _API_LAUNCHES.get(function)
    if place is None or place >= len(arguments):
        return None
    return _Site(call, callee, function, _unwrapped(arguments[place]), None, arguments)


def _unwrapped(node: Node) -> Node:
    """The name under casts, parentheses, `&` and `*`."""
    while (node := uncast(node)).type == "pointer_expression":
        node = node.named_children[-1]
    return node


def _is_variable(name: Node, scopes: Scopes) -> bool:
    """Whether a parameter, a local or a member of that name is declared around it."""
    return any(
        b.scope.type == "field_declaration_list" or (b.is_local and b.name.end_byte <= name.start_byte)
        for b in scopes.bindings(text_of(name).partition("<")[0])
        if b.scope.start_byte <= name.start_byte < b.scope.end_byte
        and (b.parameters is None or b.shape[-1:] == ["pointer"])
        and b.owner.type != "using_declaration"
    )


def _kind(site: _Site, *, on_device: bool, is_indirect: bool) -> Literal["host", "device", "indirect", "api"]:
    if site.chevrons is None:
        return "api"
    if on_device:
        return "device"
    return "indirect" if is_indirect else "host"
