"""Data for the page's linked panes: source, PTX and SASS."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from markupsafe import Markup

from inspector.model.architecture import Arch
from inspector.model.program import Inspection, Target
from inspector.model.source import Diagnostic, Location, SourceLine
from inspector.render.blocks import Listing, ListingRow, Source, Text
from inspector.render.html.markup import coloured_lines
from inspector.render.views.absence import absent
from inspector.render.views.code import Lister, missing_sass
from inspector.render.views.split import gutter_mark, sources
from inspector.render.words import count


@dataclass
class SourceRow:
    key: int
    number: int
    line: SourceLine
    mark: str
    code: Markup
    diagnostics: list[Diagnostic]
    weights: list[tuple[Arch, int]]  # its share of the instructions, in percent of the busiest line's


@dataclass
class Chunk:
    text: str
    keys: list[int]  # every source line that its rows come from
    rows: list[list[object]]


@dataclass
class CodePane:
    name: str
    caption: str
    functions: list[tuple[Listing, list[Chunk]]]
    absence: Text | None


class Panes:
    chunk_rows = 50  # the browser lays out, and the script colours, only the chunks in view
    lines_ahead = 500  # source past this is parsed only when it comes into view

    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection
        starts = accumulate((len(file.lines) for file in inspection.files), initial=0)
        # One number names a line of any file.
        self.first_keys = {file.name: start for file, start in zip(inspection.files, starts, strict=False)}
        self._weights: dict[Arch, Counter[Location]] = {}
        self.code = {target.arch: self._code_panes(target) for target in inspection.targets}
        self.files = [(source.file.name, self._source_rows(source)) for source in sources(inspection)]

    @property
    def listings(self) -> list[Listing]:
        return [listing for panes in self.code.values() for pane in panes for listing, _ in pane.functions]

    @property
    def opening_key(self) -> int:
        """The line to bring into view at first: an error, or else a kernel."""
        errors = (error.at for error in self.inspection.errors)
        places = filter(None, (*errors, *(kernel.at for kernel in self.inspection.kernels)))
        return next(filter(None, map(self.key_of, places)), 1)

    def key_of(self, at: Location) -> int | None:
        return self.first_keys[at.file] + at.line if at.file in self.first_keys else None

    def _code_panes(self, target: Target) -> list[CodePane]:
        lister = Lister(self.inspection, target)
        ptx, sass = lister.ptx(), lister.sass()
        self._weights[target.arch] = Counter(
            at for listing in sass or ptx for row in listing.rows for at in set(row.origin)
        )
        virtual = target.ptx.arch.virtual_name if target.ptx else ""
        return [
            self._pane("PTX", virtual, ptx, absent(self.inspection, "PTX", "there is none for this architecture")),
            self._pane("SASS", str(target.arch), sass, missing_sass(self.inspection, target)),
        ]

    def _pane(self, name: str, arch: str, listings: list[Listing], absence: Text) -> CodePane:
        instructions = sum(row.is_instruction for listing in listings for row in listing.rows)
        functions = [(listing, list(self._iter_chunks(listing))) for listing in listings]
        caption = f"{arch}, {count(instructions, 'instruction')}" if listings else ""
        return CodePane(name, caption, functions, None if listings else absence)

    def _iter_chunks(self, listing: Listing) -> Iterable[Chunk]:
        for start in range(0, len(listing.rows), self.chunk_rows):
            rows = listing.rows[start : start + self.chunk_rows]
            yield Chunk(
                "\n".join(row.text for row in rows),
                sorted({key for row in rows for at in row.origin if (key := self.key_of(at))}),
                list(map(self._row_data, rows)),
            )

    def _row_data(self, row: ListingRow) -> list[object]:
        """In the order that listing.js reads. Empty fields at the end are left off, to keep a long page small."""
        data = [int(row.is_instruction), list(map(self.key_of, row.origin)), row.note, row.flow, row.params]
        while data and not data[-1]:
            data.pop()
        return data

    def _source_rows(self, source: Source) -> list[SourceRow]:
        file = source.file
        said: defaultdict[Location | None, list[Diagnostic]] = defaultdict(list)
        for diagnostic in self.inspection.diagnostics:
            said[diagnostic.at].append(diagnostic)
        most = {arch: max(weights.values(), default=1) for arch, weights in self._weights.items()}
        rows = []
        code = coloured_lines("\n".join(line.text for line in file.lines), "cuda")
        for number, (line, markup) in enumerate(zip(file.lines, code, strict=True), start=1):
            at = Location(file.name, number)
            weights = [(arch, 100 * found[at] // most[arch]) for arch, found in self._weights.items() if at in found]
            mark = gutter_mark(line, number in source.launch_lines)
            rows.append(SourceRow(self.first_keys[file.name] + number, number, line, mark, markup, said[at], weights))
        return rows
