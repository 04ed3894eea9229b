"""Launch sites, each tied to its rewrite and to the kernels that it can mean."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from tree_sitter import Node

from inspector.analysis.evidence import HostEvidence
from inspector.analysis.outline import Key, Outline
from inspector.formats.brackets import bracket_end, iter_top_level
from inspector.formats.cxx import declared_name, iter_ancestors, split_qualified, text_of
from inspector.model.program import Kernel, Stub
from inspector.model.source import Function, Launch, Location

_PUSH = "(__cudaPushCallConfiguration("
# The place of the kernel among each function's arguments.
_API_LAUNCHES = {
    "cudaLaunchKernel": 0,
    "cudaLaunchCooperativeKernel": 0,
    "cudaLaunchKernelEx": 1,
    "cudaLaunchKernelExC": 1,
}
_LONGEST_STATEMENT = 60  # lines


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
        self.kernels: defaultdict[str, list[Kernel]] = defaultdict(list)
        for kernel in kernels:
            self.kernels[kernel.name].append(kernel)

    def find(self, outlines: list[Outline]) -> tuple[Launch, ...]:
        names = {f.name or "" for f in self.functions.values() if f.space == "kernel"} | set(self.kernels)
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
            callee, argument_list = (
                call.child_by_field_name("function"),
                call.child_by_field_name("arguments"),
            )
            chevrons = next((child for child in call.children if child.type == "kernel_call_syntax"), None)
            if not callee or not argument_list:
                continue
            arguments = argument_list.named_children
            api = None if chevrons else text_of(split_qualified(callee)[1]).removesuffix("_ptsz")
            if api is not None and _API_LAUNCHES.get(api, len(arguments)) >= len(arguments):
                continue
            named = _unwrap(arguments[_API_LAUNCHES[api]] if api else callee)
            name = text_of(split_qualified(named)[1])
            kernel = name if name in names and not _is_local(text_of(named).partition("<")[0], call) else None
            outer = outline.enclosing(call)
            on_device = outer is not None and self.functions[outer.key].space in ("device", "kernel")
            start, end = syntax.locate(call.start_byte), syntax.locate(call.end_byte - 1)
            rewritten = None
            if chevrons and not on_device and outline.arch is None:
                rewritten = self._rewritten(start, pushes[start])
                pushes[start] += 1
            symbols, is_resolved = self._symbols(kernel or "", start.file, range(start.line, end.line + 1))
            yield Launch(
                at=syntax.locate((chevrons or call).start_byte),
                kind="api" if api else "device" if on_device else "host" if kernel else "indirect",
                kernel=kernel,
                callee=api or text_of(callee),
                configuration=tuple(map(text_of, chevrons.named_children)) if chevrons else (),
                arguments=tuple(map(text_of, arguments)),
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
        starts = [match.start() for match in re.finditer(re.escape(_PUSH), rows[0])]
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
        candidates = [kernel.symbol for kernel in self.kernels[name]]
        called = {self.entries.get(stub) for stub in self.host.stubs_called(name, file, lines)}
        certain = [symbol for symbol in candidates if symbol in called]
        return tuple(certain or candidates), bool(certain) or len(candidates) == 1


def _unwrap(node: Node) -> Node:
    """The name under casts, parentheses, `&` and `*`."""
    while True:
        if node.type in ("parenthesized_expression", "pointer_expression", "cast_expression"):
            node = node.named_children[-1]
        elif node.type == "call_expression" and re.match(r"(?:reinterpret|static)_cast\b", text_of(node)):
            node = (node.named_children[-1].named_children or node.named_children)[0]
        else:
            return node


def _is_local(name: str, use: Node) -> bool:
    """Whether a parameter or a local variable hides the kernel of that name."""
    for scope in iter_ancestors(use):
        declarations = list(scope.named_children) if scope.type == "compound_statement" else []
        owner = scope.child_by_field_name("declarator") or (scope if scope.type == "template_declaration" else None)
        if owner and (parameters := owner.child_by_field_name("parameters")):
            declarations += parameters.named_children
        for declaration in declarations:
            if declaration.end_byte <= use.start_byte and any(
                text_of(declared_name(declarator)) == name
                for declarator in declaration.children_by_field_name("declarator")
            ):
                return True
    return False
