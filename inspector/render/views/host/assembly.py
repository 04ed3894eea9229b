"""The host compiler's assembly for the user's functions and the stubs."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from inspector.formats.names import demangle, parse_name
from inspector.model.probes import AssemblyRow, HostFunction
from inspector.model.program import Inspection
from inspector.model.source import Function
from inspector.render.blocks import Block, Group, Listing, ListingRow, Text
from inspector.render.views.absence import not_probed
from inspector.render.views.device.code import ListingBuilder
from inspector.render.words import count, quoted, shorten

_MANGLED = re.compile(r"\b_Z\w+")
_STUB = "__device_stub_"
_LONGEST_NAME = 90
_CALLS = {
    "__cudaPushCallConfiguration": "saves the launch configuration",
    "__cudaPopCallConfiguration": "reads the launch configuration back",
    "__cudaGetKernel": "looks up the kernel, on its first launch",
    "__cudaLaunchKernel": "submits the launch to the runtime",
    "cudaLaunchKernel": "submits the launch to the runtime",
    "__cudaRegisterFatBinary": "registers the device code, before `main`",
    "__cudaRegisterFunction": "maps a host function to a kernel's name",
}


def host_view(inspection: Inspection) -> list[Block]:
    if (assembly := inspection.host_assembly) is None:
        return [not_probed(inspection, "host")]
    if assembly.failure:
        return [Text(f"The host assembly is not available: {assembly.failure}", "warning")]
    lister = _HostLister(inspection)
    libraries = [function for function in assembly.functions if lister.is_library_code(function)]
    shown = lister.chosen([function for function in assembly.functions if not lister.is_library_code(function)])
    groups: list[Block] = [lister.group(function, folded=index > 0) for index, function in enumerate(shown)]
    if libraries:
        headers = quoted(function.file.rpartition("/")[2] for function in libraries)
        groups.append(Text(f"Not shown: {count(len(libraries), 'function')} from {headers}.", "muted"))
    level = f"`{assembly.optimisation}`" if assembly.optimisation else "no optimisation (add `-- -O2` to turn it on)"
    return [*groups, Text(f"Compiled by {assembly.compiler or 'the host compiler'}, with {level}.", "muted")]


class _HostLister:
    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self.files = inspection.user_files
        self.sources = {symbol: f for f in inspection.functions if f.host for symbol in f.host.symbols}
        self.stubs = {stub.name: stub.symbol for stub in inspection.host.stubs} if inspection.host else {}

    def is_library_code(self, function: HostFunction) -> bool:
        """Whether it is host code from a header outside the source's folder."""
        source = self.sources.get(function.symbol)
        return function.file.startswith(("/", "~", "..")) and (source is None or source.space == "host")

    def chosen(self, functions: list[HostFunction]) -> list[HostFunction]:
        """Orders the functions: main file, headers, generated code. Drops the stubs that `-k` did not select."""

        def rank(function: HostFunction) -> tuple[bool, bool]:
            return function.file != self.inspection.name, function.file not in self.files

        names = {function.symbol: parse_name(function.symbol).base for function in functions}
        kept = (f for f in functions if names[f.symbol] in self.stubs or not names[f.symbol].startswith(_STUB))
        return sorted(kept, key=rank)

    def group(self, function: HostFunction, *, folded: bool) -> Group:
        source = self.sources.get(function.symbol.partition(".")[0])
        title = _readable(function.symbol)
        beside = list(self._iter_gpu_code(source)) if source and source.space == "host_device" else []
        listing = Listing(
            "asm", "on the CPU", function.symbol if beside else None, tuple(map(self._row, function.rows))
        )
        return Group(f"`{title}`{_role(source, title)}", (listing, *beside), folded=folded and not beside)

    def _row(self, row: AssemblyRow) -> ListingRow:
        if row.text.endswith(":"):
            return ListingRow(row.text)
        text = _MANGLED.sub(lambda symbol: _readable(symbol[0]), row.text)
        callee = re.sub(r"(?:_helper|_ptsz|@PLT|<.*|\(.*)+$", "", text.split(maxsplit=1)[-1])
        note = _CALLS.get(callee, "") if row.string is None else f'"{shorten(row.string, 60)}"'
        return ListingRow(f"    {text}", (row.at,) if row.at and row.at.file in self.files else (), note)

    def _iter_gpu_code(self, source: Function) -> Iterator[Listing]:
        """The source function's instructions, from the first PTX function that contains any."""

        def is_own(row: ListingRow) -> bool:
            return any(
                at.file == source.at.file and source.first_line <= at.line <= source.last_line for at in row.origin
            )

        for target in self.inspection.targets[:1]:
            for listing in self._ptx:
                if rows := tuple(replace(row, flow="") for row in listing.rows if is_own(row)):
                    title = f"on the GPU ({target.arch}): its PTX in {shorten(listing.title, _LONGEST_NAME)}"
                    yield replace(listing, title=title, rows=rows, mix=())
                    return

    @cached_property
    def _ptx(self) -> list[Listing]:
        return ListingBuilder(self.inspection, self.inspection.targets[0]).ptx()


def _readable(symbol: str) -> str:
    """The demangled name, without its parameters if they make it too long."""
    base, dot, part = symbol.partition(".")
    name = demangle(base)
    return (name if len(name) <= _LONGEST_NAME else shorten(parse_name(base).title, _LONGEST_NAME)) + dot + part


def _role(source: Function | None, title: str) -> str:
    if _STUB in title:
        return ": a launch stub"
    if source is None or source.host is None:
        return ""
    roles = {
        "stub": ": the kernel's host function, which calls the stub",
        "placeholder": ": a placeholder for a device function",
    }
    return roles.get(source.host.kind, ": compiled for host and device" if source.space == "host_device" else "")
