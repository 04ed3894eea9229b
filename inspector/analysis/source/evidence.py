"""What the compiler's files testify about functions, arranged for look-up."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache

from inspector.formats.gimple import Dump, Edge
from inspector.formats.names import parse_name, without_module_prefix
from inspector.formats.nvcc.device_front_end import parse_front_end, reachable_from_kernels
from inspector.formats.nvcc.preprocessed import host_rows
from inspector.model.architecture import Arch
from inspector.model.capture import Capture
from inspector.model.code import PtxModule, is_user_line
from inspector.model.source import Inlining, Location
from inspector.source.outline import Definition

WRAPPER = "__wrapper__device_stub_"
_STUB = "__device_stub_"


class HostEvidence:
    def __init__(self, capture: Capture) -> None:
        self.rows = host_rows(capture.host_code or "")
        self.calls = Dump(capture.host_gimple or "")
        self.symbols: Sequence[str] | None = None  # where there is no object
        self.imports: frozenset[str] = frozenset()
        if capture.host_symbols:
            self.symbols, self.imports = capture.host_symbols.functions, capture.host_symbols.imports
        self.direct_launchers = capture.host_direct_launchers
        functions = (*(self.symbols or ()), *self.calls.bodies, *self.direct_launchers)
        self.wrappers = {s for s in functions if WRAPPER in s and "." not in s and self.name_of(s).startswith(WRAPPER)}
        self._calls_by_name = cache(self._sort_calls)

    @staticmethod
    def name_of(symbol: str) -> str:
        return parse_name(symbol).base

    def calls_of(self, name: str, at: Location) -> dict[int, set[Edge]]:
        """A line's calls of the functions of that name, by column."""
        return self._calls_by_name(at).get(name, {})

    def next_hops(self, function: str) -> list[str]:
        """On the way from a kernel's host function to its stub."""
        callees = self.calls.callees.get(function, ())
        return sorted(callee for callee in callees if self.name_of(callee).startswith((WRAPPER, _STUB)))

    def _sort_calls(self, at: Location) -> dict[str, dict[int, set[Edge]]]:
        calls: dict[str, dict[int, set[Edge]]] = {}
        for edge in sorted(self.calls.called_at.get(at, ())):
            calls.setdefault(self.name_of(edge.callee), {}).setdefault(edge.column, set()).add(edge)
        return calls

    def hides(self, definition: Definition) -> bool:
        """Whether the host compiler got the placeholder that stands in for a device body."""
        function = definition.function
        lines = range(function.at.line, definition.body_line + 1)
        text = "".join(self.rows.get(Location(function.at.file, line), "") for line in lines)
        name = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", function.name or "")))
        return bool(name and re.search(rf"(?<![\w~]){name}\s*(?:<[^;{{]*>\s*)?\([^;{{]*\{{int volatile ___ ", text))


class DeviceEvidence:
    def __init__(self, arch: Arch, front_end: str, ptx: PtxModule, user_files: Collection[str]) -> None:
        self.arch = arch
        self.ptx = ptx
        self.kept = parse_front_end(front_end)
        self.reachable = reachable_from_kernels(self.kept)
        self.tile_code = {symbol for symbol, entity in self.kept.items() if entity.is_tile_code}
        self.users: defaultdict[str, list[str]] = defaultdict(list)
        for user, entity in self.kept.items():
            for symbol in entity.uses & self.kept.keys():
                self.users[symbol].append(user)
        self.emitted = {without_module_prefix(function.symbol): function for function in ptx.functions}
        self.emitted |= {function.symbol: function for function in ptx.functions}
        self.inlinings = _inlinings(ptx, user_files)


def _inlinings(ptx: PtxModule, user_files: Collection[str]) -> dict[str, list[Inlining]]:
    found: defaultdict[str, list[Inlining]] = defaultdict(list)
    for function in ptx.functions:
        for origin in dict.fromkeys(instruction.origin for instruction in function.instructions):
            for depth, frame in enumerate(origin[:-1], start=1):
                # A functor's direct caller may be deep in a library; name the nearest one that the user wrote.
                caller = next((outer for outer in origin[depth:] if is_user_line(outer.at, user_files)), None)
                name = parse_name((caller and caller.function) or function.symbol)
                into = "a lambda" if name.is_lambda else name.base
                if frame.function:
                    found[without_module_prefix(frame.function)].append(Inlining(into, caller.at if caller else None))
    return found
