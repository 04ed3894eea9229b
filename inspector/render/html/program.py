"""What the report's script knows of the program. It names kernels and launches by index, and lines by key."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from msgspec import Struct

from inspector.lift.ptx.references import References
from inspector.model.architecture import Arch
from inspector.model.findings import Finding, LaunchFails
from inspector.model.program import Inspection
from inspector.model.source import Launch, Location
from inspector.render.html.listings import CodePane, iter_listings
from inspector.render.html.source import SourcePane
from inspector.render.views.names import short_names
from inspector.render.words import shorten

_LONGEST_NAME = 80


class Subject(Struct, rename="camel", omit_defaults=True):
    """What the panes show at one time: a kernel, or a function that no kernel calls."""

    symbol: str
    name: str
    title: str
    base: str
    is_kernel: bool
    callees: list[str]
    weights: dict[str, dict[int, int]]  # for each architecture, its instructions by line
    at: int | None = None
    lines: list[int] | None = None  # the first and the last of its definition


class LaunchSite(Struct, rename="camel", omit_defaults=True):
    kernels: list[int]
    has_stub: bool
    rewritten: str | None
    at: int | None
    lines: list[int] | None = None


@dataclass
class Choice:
    """One entry of the launch chooser: a launch with one of its kernels, or either alone."""

    label: str
    launch: int | None
    kernel: int | None


class Program:
    def __init__(self, inspection: Inspection, source: SourcePane, code: Mapping[Arch, list[CodePane]]) -> None:
        self.inspection = inspection
        self.source = source
        self.names = short_names(inspection.kernels)
        self.subjects = list(self._iter_subjects(code))
        self.numbers = {subject.symbol: number for number, subject in enumerate(self.subjects)}
        self._files = {file.name: file for file in inspection.files}
        self.launches = list(map(self._site, inspection.launches))

    def data(self) -> dict[str, object]:
        first = next(iter(self.choices()), Choice("", None, None))
        kernel = first.kernel if first.kernel is not None or not self.subjects else 0
        archs = [{"name": str(t.arch), "pass": str(t.ptx.arch if t.ptx else t.arch)} for t in self.inspection.targets]
        return {
            "archs": archs,
            "files": [
                {"name": f.name, "start": f.start, "spans": [(f.start + s[0], f.start + s[-1]) for s in f.spans]}
                for f in self.source.files
            ],
            "kernels": self.subjects,
            "launches": self.launches,
            "opening": {"arch": archs[0]["name"] if archs else None, "kernel": kernel, "launch": first.launch},
            "firstError": next(iter(self.source.keys_of(error.at for error in self.inspection.errors)), None),
        }

    def choices(self) -> list[Choice]:
        """Launches through a stub come first, and those of no kernel last."""
        choices = []
        for index, (launch, site) in enumerate(zip(self.inspection.launches, self.launches, strict=True)):
            name = launch.at.file.rpartition("/")[2]
            where = f"line {launch.at.line}" if launch.at.file == self.inspection.name else f"{name}:{launch.at.line}"
            choices += [Choice(f"{self.subjects[kernel].name}, {where}", index, kernel) for kernel in site.kernels]
            if not site.kernels and site.at:
                choices.append(
                    Choice(f"{shorten(launch.kernel or launch.callee, _LONGEST_NAME)}, {where}", index, None)
                )
        choices.sort(key=lambda choice: (choice.kernel is None, not self.launches[choice.launch or 0].has_stub))
        launched = {choice.kernel for choice in choices}
        others = (number for number, subject in enumerate(self.subjects) if subject.is_kernel)
        return choices + [
            Choice(self.subjects[number].name, None, number) for number in others if number not in launched
        ]

    def address_of(self, finding: Finding) -> str | None:
        """Its own launch and kernel, where a line has several."""
        if not (finding.at and self.source.key_of(finding.at)):
            return None
        fields: dict[str, object] = {"file": finding.at.file, "line": finding.at.line}
        symbols: Iterable[str | None] = finding.symbols
        here = [(index, launch) for index, launch in enumerate(self.inspection.launches) if launch.at == finding.at]
        if here:
            fields["launch"], _ = max(here, key=lambda pair: _likeness(pair[1], finding))
        if isinstance(finding, LaunchFails):
            symbols = (finding.verdict.symbol, *symbols)
        if symbol := next(filter(self.numbers.__contains__, symbols), None):
            fields["kernel"] = symbol
        return f"#{urlencode(fields)}"

    def _iter_subjects(self, code: Mapping[Arch, list[CodePane]]) -> Iterator[Subject]:
        kernels = {kernel.symbol: kernel for kernel in self.inspection.kernels}
        definitions = {s: f for f in self.inspection.functions for fate in f.device for s in fate.symbols}
        titles = {listing.symbol: listing.title for panes in code.values() for listing in iter_listings(panes)}
        modules = [References(target.ptx) for target in self.inspection.targets if target.ptx]

        def subject(symbol: str) -> Subject:
            kernel, function = kernels.get(symbol), definitions.get(symbol)
            reached = {name for module in modules for name in module.reached_from([symbol]) if name in titles}
            callees = sorted(reached - kernels.keys() - {symbol})
            at = function.at if function else kernel.at if kernel else None
            title = kernel.title if kernel else titles[symbol]
            return Subject(
                symbol=symbol,
                name=self.names.get(symbol) or shorten(title, _LONGEST_NAME),
                title=title,
                base=kernel.name if kernel else title,
                is_kernel=kernel is not None,
                callees=callees,
                weights={str(arch): _weights(panes, [symbol, *callees]) for arch, panes in code.items()},
                at=self.source.key_of(at),
                lines=self._span(function.at.file, function.first_line, function.last_line) if function else None,
            )

        subjects = list(map(subject, kernels))
        yield from subjects
        shown = {symbol for each in subjects for symbol in (each.symbol, *each.callees)}
        yield from (subject(symbol) for symbol in titles if symbol and symbol not in shown)

    def _site(self, launch: Launch) -> LaunchSite:
        """`at` is the line of the chevrons, which may be any of the typed ones."""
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
    """Counted in the SASS, if there is any. A line that gave only PTX is there with none."""
    weights: dict[int, int] = {}
    for pane in panes:
        if found := [pane.routines[symbol].weights for symbol in symbols if symbol in pane.routines]:
            weights = dict.fromkeys(weights, 0) | sum(found, Counter())
    return weights


def _likeness(launch: Launch, finding: Finding) -> tuple[bool, bool]:
    is_of_kernel = not set(launch.related_symbols).isdisjoint(finding.symbols)
    return is_of_kernel, isinstance(finding, LaunchFails) and finding.verdict in launch.rulings
