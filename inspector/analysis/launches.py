"""Launch sites, each tied to its rewrite and to the kernels that it can mean."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec.structs import replace

from inspector.analysis.evidence import HostEvidence
from inspector.analysis.outline import Key, Outline
from inspector.analysis.scopes import Scopes
from inspector.formats.brackets import bracket_end, iter_top_level
from inspector.formats.cxx import chevrons_of, text_of, unqualified
from inspector.formats.kernel_names import kernel_names
from inspector.formats.syntax_tree import Node
from inspector.model.program import Kernel, Stub
from inspector.model.record import Record
from inspector.model.source import Function, Launch, Location

PUSH = "(__cudaPushCallConfiguration("
# The place of the kernel among each function's arguments.
_API_LAUNCHES = {
    "cudaLaunchKernel": 0,
    "cudaLaunchCooperativeKernel": 0,
    "cudaLaunchKernelEx": 1,
    "cudaLaunchKernelExC": 1,
}
_LONGEST_STATEMENT = 60  # lines


class _Site(Record):
    callee: str
    named: Node  # what stands for the kernel
    chevrons: Node | None  # None in a call of the runtime
    arguments: list[Node]


class LaunchFinder:
    def __init__(
        self,
        sources: dict[str, str],
        functions: dict[Key, Function],
        kernels: list[Kernel],
        host: HostEvidence,
        stubs: Iterable[Stub],
    ) -> None:
        self.lines = {name: text.split("\n") for name, text in sources.items()}
        self.functions = functions
        self.host = host
        self.entries = {stub.name: stub.symbol for stub in stubs}
        self.namesakes: defaultdict[str, list[str]] = defaultdict(list)
        # A tile kernel has a stub, but no PTX.
        for symbol in dict.fromkeys([*(kernel.symbol for kernel in kernels), *self.entries.values()]):
            self.namesakes[kernel_names(symbol).name].append(symbol)

    def find(self, outlines: list[Outline]) -> tuple[Launch, ...]:
        names = {f.name or "" for f in self.functions.values() if f.space == "kernel"} | set(self.namesakes)
        names |= {d.name for outline in outlines for d in outline.declarations if d.space == "kernel"}
        launches: dict[tuple[Location, int], Launch] = {}
        for outline in outlines:
            counts: Counter[Location] = Counter()
            found = list(self._iter_launches(outline, names))
            sharing = Counter((launch.at, launch.kernel) for launch in found)
            for launch in found:
                if sharing[launch.at, launch.kernel] > 1 and len(launch.symbols) > 1:  # calls are known by line
                    launch = replace(launch, is_resolved=False)
                counts[launch.at] += 1
                launches.setdefault((launch.at, counts[launch.at]), launch)
        order = list(self.lines)
        return tuple(sorted(launches.values(), key=lambda launch: (order.index(launch.at.file), launch.at.line)))

    def _iter_launches(self, outline: Outline, names: set[str]) -> Iterator[Launch]:
        syntax = outline.syntax
        pushes: Counter[Location] = Counter()
        for call in syntax.find("call_expression"):
            if (site := _site(call)) is None:
                continue
            name = unqualified(site.named)
            is_variable = _is_variable(text_of(site.named).partition("<")[0], call, outline.scopes)
            kernel = name if name in names and not is_variable else None
            # Only if the front end accepted it must what is no kernel be a pointer to one.
            is_indirect = kernel is None and (is_variable or bool(self.host.rows))
            outer = outline.enclosing(call)
            on_device = outer is not None and self.functions[outer.key].space in ("device", "kernel")
            start, end = syntax.locate(call.start_byte), syntax.locate(call.end_byte - 1)
            rewritten = None
            if site.chevrons and not on_device and outline.arch is None:
                rewritten = self._rewritten(start, pushes[start])
                pushes[start] += 1
            symbols, is_resolved = self._symbols(kernel or "", start.file, range(start.line, end.line + 1))
            yield Launch(
                at=syntax.locate((site.chevrons or call).start_byte),
                kind=_kind(site, on_device=on_device, is_indirect=is_indirect),
                kernel=kernel,
                callee=site.callee,
                configuration=syntax.configuration(call),
                arguments=tuple(map(text_of, site.arguments)),
                typed=self._typed(start, end.line),
                rewritten=rewritten,
                symbols=symbols,
                is_resolved=is_resolved,
            )

    def _typed(self, start: Location, last_line: int) -> str:
        lines = self.lines[start.file]
        text = "\n".join(lines[start.line - 1 : last_line])
        # The preprocessor puts all of a macro's call on its first line.
        for line in lines[last_line : last_line + _LONGEST_STATEMENT]:
            if text.count("(") <= text.count(")"):
                break
            text += "\n" + line
        indent = len(text) - len(text.lstrip())
        return re.sub(rf"(?m)^[ \t]{{0,{indent}}}", "", text)

    def _rewritten(self, start: Location, index: int) -> str | None:
        rows = [self.host.rows.get(Location(start.file, start.line + n), "") for n in range(_LONGEST_STATEMENT)]
        starts = [match.start() for match in re.finditer(re.escape(PUSH), rows[0])]
        if index >= len(starts):
            return None
        text = " ".join(filter(None, rows))[starts[index] :]
        # Template arguments may hold commas, so the statement ends at `;` or at a bracket that is not its own.
        end = len(text)
        for position, mark in iter_top_level(text, bracket_end(text, 0)):
            end = position
            if mark == ";":
                break
        return text[:end].strip() + ";"

    def _symbols(self, name: str, file: str, lines: range) -> tuple[tuple[str, ...], bool]:
        """The entries that a launch means, and whether each of them is certain."""
        candidates = self.namesakes[name]
        called = {self.entries.get(stub) for stub in self.host.stubs_called(name, file, lines)}
        certain = [symbol for symbol in candidates if symbol in called]
        return tuple(certain or candidates), bool(certain) or len(candidates) == 1


def _site(call: Node) -> _Site | None:
    """None unless the call is a launch."""
    callee, argument_list = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    if not callee or not argument_list:
        return None
    arguments = argument_list.named_children
    if chevrons := chevrons_of(call):
        return _Site(text_of(callee), _unwrap(callee), chevrons, arguments)
    function = unqualified(callee).removesuffix("_ptsz")
    place = _API_LAUNCHES.get(function)
    if place is None or place >= len(arguments):
        return None
    return _Site(function, _unwrap(arguments[place]), None, arguments)


def _kind(site: _Site, *, on_device: bool, is_indirect: bool) -> Literal["host", "device", "indirect", "api"]:
    if site.chevrons is None:
        return "api"
    if on_device:
        return "device"
    return "indirect" if is_indirect else "host"


def _unwrap(node: Node) -> Node:
    """The name under casts, parentheses, `&` and `*`."""
    while True:
        if node.type in ("parenthesized_expression", "pointer_expression", "cast_expression"):
            node = node.named_children[-1]
        elif node.type == "call_expression" and re.match(r"(?:reinterpret|static)_cast\b", text_of(node)):
            node = (node.named_children[-1].named_children or node.named_children)[0]
        else:
            return node


def _is_variable(name: str, use: Node, scopes: Scopes) -> bool:
    """Whether a parameter, a local or a member hides the kernel of that name."""
    return any(
        binding.scope.type == "field_declaration_list" or (binding.is_local and binding.name.end_byte <= use.start_byte)
        for binding in scopes.bindings(name)
        if binding.scope.start_byte <= use.start_byte < binding.scope.end_byte
        and binding.parameters is None
        and binding.owner.type != "using_declaration"
    )
