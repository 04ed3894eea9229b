"""The source pane. Lines are numbered consecutively across all files, and that number is called the line's key."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from markupsafe import Markup

from inspector.model.program import Inspection
from inspector.model.source import Diagnostic, Location, SourceLine
from inspector.render.blocks import Source
from inspector.render.html.markup import coloured_lines
from inspector.render.lexers import language_of
from inspector.render.views.source.shown_lines import shown_lines
from inspector.render.views.source.split import gutter_mark, sources

CHUNK_ROWS = 16  # the script draws only the chunks near the view


@dataclass
class SourceRow:
    key: int
    number: int
    line: SourceLine
    mark: str
    code: Markup
    diagnostics: list[Diagnostic]

    @property
    def indent(self) -> int:
        """The leading columns, so that a wrapped line can continue under its own start."""
        text = self.line.text.expandtabs(4)
        return len(text) - len(text.lstrip())


@dataclass
class SourceChunk:
    rows: list[SourceRow]
    follows_gap: bool


@dataclass
class ShownFile:
    name: str
    start: int  # a line's key is this plus its line number
    length: int
    spans: list[range]
    chunks: list[SourceChunk]

    @property
    def folder_and_name(self) -> tuple[str, str]:
        return posixpath.split(self.name)

    @property
    def shown_length(self) -> int:
        return sum(map(len, self.spans))


class SourcePane:
    def __init__(self, inspection: Inspection, wanted: Iterable[Location] = ()) -> None:
        self._diagnostics: defaultdict[Location | None, list[Diagnostic]] = defaultdict(list)
        for diagnostic in inspection.diagnostics:
            self._diagnostics[diagnostic.at].append(diagnostic)
        spans = shown_lines(inspection, wanted)
        shown = [source for source in sources(inspection) if source.file.name in spans]
        starts = accumulate((len(source.file.lines) for source in shown), initial=0)
        self.files = [self._file(s, start, spans[s.file.name]) for s, start in zip(shown, starts, strict=False)]
        self._keys = {
            Location(file.name, line): file.start + line for file in self.files for span in file.spans for line in span
        }

    def key_of(self, at: Location | None) -> int | None:
        """None for a line that is not shown."""
        return self._keys.get(at) if at else None

    def keys_of(self, places: Iterable[Location | None]) -> list[int]:
        return list(filter(None, map(self.key_of, places)))

    def _file(self, source: Source, start: int, spans: list[range]) -> ShownFile:
        chunks = []
        for span in spans:
            rows = list(self._iter_rows(source, start, span))
            for first in range(0, len(rows), CHUNK_ROWS):
                chunks.append(SourceChunk(rows[first : first + CHUNK_ROWS], first == 0 and span is not spans[0]))
        return ShownFile(source.file.name, start, len(source.file.lines), spans, chunks)

    def _iter_rows(self, source: Source, start: int, span: range) -> Iterator[SourceRow]:
        lines = source.file.lines[span.start - 1 : span.stop - 1]
        code = coloured_lines("\n".join(line.text for line in lines), language_of(source.file.name))
        for number, line, markup in zip(span, lines, code, strict=True):
            mark = gutter_mark(line, number in source.launch_lines)
            diagnostics = self._diagnostics.get(Location(source.file.name, number), [])
            yield SourceRow(start + number, number, line, mark, markup, diagnostics)
