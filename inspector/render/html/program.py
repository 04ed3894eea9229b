"""The data that the report's script reads. It refers to kernels and launches by index, and to lines by key."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from msgspec import Struct

from inspector.analysis.device.listing import reached_symbols
from inspector.model.architecture import Arch
from inspector.model.findings import Finding, LaunchFails
from inspector.model.program import Inspection
from inspector.model.source import Launch, Location
from inspector.render.html.listings import CodePane, iter_listings
from inspector.render.html.source import SourcePane
from inspector.render.views.names import short_names
from inspector.render.words import shorten

_MAX_NAME_LENGTH = 80


class RootFunction(Struct, rename="camel", omit_defaults=True):
    """A kernel, or a device function that no kernel calls. The panes show one at a time, with its callees."""

    symbol: str
    name: str
    title: str
    base: str
    is_kernel: bool
    callees: list[str]
    weights: dict[str, dict[int, int]]  # instruction counts by architecture and line key
    at: int | None = None
    lines: list[int] | None = None  # the keys of the first and last lines of its definition


class LaunchSite(Struct, rename="camel", omit_defaults=True):
    kernels: list[int]
    has_stub: bool
    rewritten: str | None
    at: int | None
    lines: list[int] | None = None


@dataclass
class LaunchOption:
    """An entry in the launch menu: a launch and one of its kernels, or only one of the two."""

    label: str
    launch: int | None
    kernel: int | None


class Program:
    def __init__(self, inspection: Inspection, source: SourcePane, code: Mapping[Arch, list[CodePane]]) -> None:
        self.inspection = inspection
        self.source = source
        self.names = short_names(inspection.kernels)
        self.roots = list(self._iter_roots(code))
        self.numbers = {root.symbol: number for number, root in enumerate(self.roots)}
        self._files = {file.name: file for file in inspection.files}
        self.launches = list(map(self._site, inspection.launches))

    def data(self, opening_symbol: str | None) -> dict[str, object]:
        """The page opens on the kernel `opening_symbol` if there is one, and otherwise on the first launch."""
        choices = self.choices()
        preferred = [choice for choice in choices if opening_symbol and choice.kernel == self.numbers[opening_symbol]]
        first = next(iter(preferred or choices), LaunchOption("", None, None))
        kernel = first.kernel if first.kernel is not None or not self.roots else 0
        archs = [{"name": str(t.arch), "pass": str(t.ptx.arch if t.ptx else t.arch)} for t in self.inspection.targets]
        return {
            "archs": archs,
            "files": [
                {"name": f.name, "start": f.start, "spans": [(f.start + s[0], f.start + s[-1]) for s in f.spans]}
                for f in self.source.files
            ],
            "kernels": self.roots,
            "launches": self.launches,
            "opening": {"arch": archs[0]["name"] if archs else None, "kernel": kernel, "launch": first.launch},
            "firstError": next(iter(self.source.keys_of(error.at for error in self.inspection.errors)), None),
        }

    def choices(self) -> list[LaunchOption]:
        """Host launches come first, then other launches, and last the kernels that are never launched."""
        choices = []
        for index, (launch, site) in enumerate(zip(self.inspection.launches, self.launches, strict=True)):
            name = launch.at.file.rpartition("/")[2]
            where = f"line {launch.at.line}" if launch.at.file == self.inspection.name else f"{name}:{launch.at.line}"
            choices += [LaunchOption(f"{self.roots[kernel].name}, {where}", index, kernel) for kernel in site.kernels]
            if not site.kernels and site.at:
                choices.append(
                    LaunchOption(f"{shorten(launch.kernel or launch.callee, _MAX_NAME_LENGTH)}, {where}", index, None)
                )
        choices.sort(key=lambda choice: (choice.kernel is None, not self.launches[choice.launch or 0].has_stub))
        launched = {choice.kernel for choice in choices}
        others = (number for number, root in enumerate(self.roots) if root.is_kernel)
        return choices + [
            LaunchOption(self.roots[number].name, None, number) for number in others if number not in launched
        ]

    def address_of(self, finding: Finding) -> str | None:
        """A link to the finding's line, and to its launch and kernel, since a line can have several."""
        if not (finding.at and self.source.key_of(finding.at)):
            return None
        fields: dict[str, object] = {"file": finding.at.file, "line": finding.at.line}
        symbols: Iterable[str | None] = finding.symbols
        here = [(index, launch) for index, launch in enumerate(self.inspection.launches) if launch.at == finding.at]
        if here:
            fields["launch"], _ = max(here, key=lambda pair: _match_score(pair[1], finding))
        if isinstance(finding, LaunchFails):
            symbols = (finding.verdict.symbol, *symbols)
        if symbol := next(filter(self.numbers.__contains__, symbols), None):
            fields["kernel"] = symbol
        return f"#{urlencode(fields)}"

    def _iter_roots(self, code: Mapping[Arch, list[CodePane]]) -> Iterator[RootFunction]:
        kernels = {kernel.symbol: kernel for kernel in self.inspection.kernels}
        definitions = {s: f for f in self.inspection.functions for fate in f.device for s in fate.symbols}
        titles = {listing.symbol: listing.title for panes in code.values() for listing in iter_listings(panes)}
        uses = reached_symbols(self.inspection)

        def root(symbol: str) -> RootFunction:
            kernel, function = kernels.get(symbol), definitions.get(symbol)
            reached = uses.get(symbol, set()) & titles.keys()
            callees = sorted(reached - kernels.keys() - {symbol})
            at = function.at if function else kernel.at if kernel else None
            title = kernel.title if kernel else titles[symbol]
            return RootFunction(
                symbol=symbol,
                name=self.names.get(symbol) or shorten(title, _MAX_NAME_LENGTH),
                title=title,
                base=kernel.name if kernel else title,
                is_kernel=kernel is not None,
                callees=callees,
                weights={str(arch): _weights(panes, [symbol, *callees]) for arch, panes in code.items()},
                at=self.source.key_of(at),
                lines=self._span(function.at.file, function.first_line, function.last_line) if function else None,
            )

        roots = list(map(root, kernels))
        yield from roots
        shown = {symbol for each in roots for symbol in (each.symbol, *each.callees)}
        yield from (root(symbol) for symbol in titles if symbol and symbol not in shown)

    def _site(self, launch: Launch) -> LaunchSite:
        """`launch.at` is the line with `<<<`, which can be any line of a multi-line launch."""
        at, typed = launch.at, [text.strip() for text in launch.typed.split("\n")]
        own = "".join(line.text for line in self._files[at.file].lines[at.line - 1 : at.line]).strip()
        first = at.line - (typed.index(own) if own in typed else 0)
        return LaunchSite(
            kernels=[self.numbers[symbol] for symbol in launch.symbols if launch.has_code and symbol in self.numbers],
            has_stub=launch.kind == "host",
            rewritten=launch.rewritten if len(typed) > 1 else None,
            at=self.source.key_of(at),
            lines=self._span(at.file, first, first + len(typed) - 1),
        )

    def _span(self, file: str, first: int, last: int) -> list[int] | None:
        keys = self.source.keys_of(Location(file, line) for line in range(first, last + 1))
        return [keys[0], keys[-1]] if keys else None


def _weights(panes: list[CodePane], symbols: list[str]) -> dict[int, int]:
    """Instructions per line, counted in the SASS if there is any. A line that has only PTX then counts 0."""
    weights: dict[int, int] = {}
    for pane in panes:
        if found := [pane.routines[symbol].weights for symbol in symbols if symbol in pane.routines]:
            weights = dict.fromkeys(weights, 0) | sum(found, Counter())
    return weights


def _match_score(launch: Launch, finding: Finding) -> tuple[bool, bool]:
    is_of_kernel = not set(launch.related_symbols).isdisjoint(finding.symbols)
    return is_of_kernel, isinstance(finding, LaunchFails) and finding.verdict in launch.rulings
