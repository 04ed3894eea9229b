"""Finds the source text behind the host compiler's calls, so that results can quote what the user wrote."""

from functools import cache

from inspector.analysis.host.execution.calls import CallSite, api_name
from inspector.analysis.host.execution.values import MemoryObject
from inspector.analysis.source.evidence import HostEvidence
from inspector.analysis.source.positions import PUSH_CONFIGURATION, compiled_positions
from inspector.formats.gimple import Position
from inspector.formats.names import parse_name
from inspector.ir.expr import Expr
from inspector.ir.printer import format_expression
from inspector.lift.host.statements import HostRegister, Place, Variable
from inspector.model.source import Allocation, Location
from inspector.reference.runtime import runtime_function
from inspector.source.calls import arguments_of, call_of
from inspector.source.outline import Outline
from inspector.source.syntax import chevrons_of, text_of
from inspector.source.tree import Node, nearest

_SIZE_ARGUMENTS = {"malloc": 0, "aligned_alloc": 1, "realloc": 1, "posix_memalign": 2}


class Excerpts:
    def __init__(self, outline: Outline, host: HostEvidence) -> None:
        self.syntax = outline.syntax
        self._scopes = outline.scopes
        self._host = host
        self._calls_named = cache(self._find_calls)
        self._declaration = cache(self._find_declaration)

    def call(self, site: CallSite) -> Node | None:
        """None unless the source calls the function by its name."""
        return self._calls_named(parse_name(site.callee).base).get(site.call.at) if site.call.at else None

    def nearby(self, site: CallSite) -> Node | None:
        """The call, or else the object or pointer that it goes through, or else the end of its line."""
        if (call := self.call(site)) or not site.call.at:
            return call
        at = site.call.at.at
        mentions = (node for node in self._scopes.mentions(object_name(site)) if self._line_of(node) == at)
        named = sorted(mentions, key=lambda node: call_of(node) is None)
        return named[0] if named else self.syntax.last_node_on(at)

    def arguments(self, site: CallSite | None) -> dict[str, Node]:
        """The arguments of a call of the runtime, by role."""
        call, function = (self.call(site), runtime_function(api_name(site.callee))) if site else (None, None)
        if site is None or call is None or function is None:
            return {}
        nodes, positions = arguments_of(call), function.positions(len(site.call.arguments))
        return {role: nodes[index] for role, index in positions.items() if index < len(nodes)}

    def allocation(self, target: MemoryObject) -> Allocation | None:
        """None for memory of unknown origin."""
        if target.kind in ("unknown", "function", "stream", "event"):
            return None
        site, size = target.site, target.size
        at = site.call.at.at if site and site.call.at else self._declaration(target.name, target.owner)
        text = self._size_text(site) or (size and format_expression(size)) or ""
        maker = _library_maker(site) or target.maker
        return Allocation(at, size.value if size else None, text, target.serial, target.kind, maker, target.name)

    def _size_text(self, site: CallSite | None) -> str:
        index = _SIZE_ARGUMENTS.get(site.callee) if site else None
        if site and index is not None and (call := self.call(site)):
            return text_of(arguments_of(call)[index])
        return text_of(self.arguments(site).get("bytes"))

    def _line_of(self, node: Node) -> Location:
        return self.syntax.locate(node.start_byte)

    def _find_calls(self, name: str) -> dict[Position, Node]:
        if name == PUSH_CONFIGURATION:
            calls = [call for call in self.syntax.find("call_expression") if chevrons_of(call)]
        else:
            calls = list(filter(None, map(call_of, self._scopes.mentions(name))))
        compiled = compiled_positions(calls, name, self.syntax, self._host)
        return {position: call for call, positions in compiled.items() for position in positions}

    def _find_declaration(self, name: str, owner: str) -> Location | None:
        """GIMPLE gives a variable no line, so it has one only if its function, or the file, declares the name once."""
        end = self._host.calls.place(owner)

        def is_own(function: Node | None) -> bool:
            if function is None or end is None:
                return end is None
            first, last = self._line_of(function), self.syntax.locate(function.end_byte - 1)
            return first.file == end.file and first.line <= end.line <= last.line

        bindings = (each for each in self._scopes.bindings(name) if each.is_local == bool(owner))
        own = [each for each in bindings if is_own(nearest(each.name, "function_definition"))]
        return self._line_of(own[0].name) if len(own) == 1 else None


def object_name(site: CallSite) -> str:
    """The variable that holds the called pointer, or the object or lambda whose member is called."""
    for operand in (site.call.callee, *site.call.arguments[:1]):
        holder = operand.attribute if isinstance(operand, Expr) else None
        if isinstance(holder, HostRegister) and holder.variable:
            return holder.variable
        if isinstance(holder, Place) and isinstance(holder.base, Variable) and holder.base.is_local:
            return holder.base.name
    return ""


def _library_maker(site: CallSite | None) -> str | None:
    """The container or the runtime function that the user called, which may have allocated through another."""
    name = parse_name(site.callee) if site else None
    if site is None or name is None or site.callee.startswith(("_Zn", "__builtin")):
        return None
    if len(name.scope) > 1:
        return f"{name.scope[0]}::{name.scope[-1].partition('<')[0]}"
    return api_name(site.callee)
