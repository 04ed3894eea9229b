"""Limits the analysis of a library's headers to what the user's code reaches.

A header is the user's own if it is in the project and lies beside the file that includes it. Any other is a library's.
The compilers say what is reached: the line tables of the PTX and of the host code name each line that made code.
"""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from inspector.formats.brackets import bracket_end
from inspector.formats.gimple import Dump
from inspector.formats.graph import reachable
from inspector.formats.nvcc.diagnostics import parse_diagnostics, places_named
from inspector.formats.nvcc.preprocessed import (
    included_files,
    iter_includes,
    keep_regions,
    locator,
    normalise_path,
    unescape_path,
)
from inspector.model.capture import Capture
from inspector.model.program import Inspection
from inspector.model.source import Function, Location, SourceFile, SourceLine

MOST_LINES = 20_000  # of headers that are read whole, which takes about two seconds
_WITH_CODE = ("entry", "function", "inlined", "folded")
_PTX_FILE = re.compile(r'\.file\s+(\d+)\s+"((?:[^"\\]|\\.)*)"')
_PTX_LINE = re.compile(r"(?:\.loc|inlined_at)\s+(\d+)\s+(\d+)")
_HOST_LINE = re.compile(r"^  \[(.+?):(\d+):\d+\] ", re.M)
_CODE_ROW = re.compile(r"(?m)^(?!#).+")
_BODY = re.compile(r"\)[\s\w]*\{")


def own_files(sources: Mapping[str, str], outside: Collection[str]) -> set[str]:
    """The source, and the project's headers that are found without `-I`, unless they are as large as a library."""

    def beside(name: str) -> set[str]:
        included = (path for path, is_quoted in iter_includes(sources[name]) if is_quoted)
        paths = (posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) for path in included)
        return {path for path in paths if path in sources and path not in outside}

    main = list(sources)[:1]
    own = set(reachable(main, beside))
    return own if _total_lines(sources, own.difference(main)) <= MOST_LINES else set(main)


class Libraries:
    """Analyse `trimmed` in place of the capture, and pass the result to `limit`."""

    def __init__(self, capture: Capture, outside: frozenset[str]) -> None:
        self._capture, self._outside = capture, outside
        self._headers = capture.sources.keys() - own_files(capture.sources, outside)
        self._unread: defaultdict[str, set[int]] = defaultdict(set)
        is_large = _total_lines(capture.sources, self._headers) > MOST_LINES
        # Without gcc's dump, nothing says which lines the host uses.
        has_lines = capture.host_gimple is not None or capture.failed or capture.is_device_only
        self.trimmed = self._trim(capture) if is_large and has_lines else capture

    def limit(self, inspection: Inspection) -> Inspection:
        """Leaves out the libraries' functions, variables and launches that the user's code does not reach."""
        if not self._headers:
            return inspection
        launches = tuple(each for each in inspection.launches if each.at.file not in self._headers or each.has_code)
        found = (at for finding in inspection.findings for at in finding.locations)
        reached = _Lines((*self._called_on_host(), *_in_messages(self._capture), *found, *(e.at for e in launches)))

        def is_kept(function: Function) -> bool:
            if function.at.file not in self._headers or any(fate.kind in _WITH_CODE for fate in function.device):
                return True
            if self._capture.host_gimple is None and function.space != "device" and function.host:
                return bool(function.host.symbols)  # a kept build, or another compiler than gcc
            return reached.has_any(function.at.file, function.first_line, function.last_line)

        functions = tuple(filter(is_kept, inspection.functions))
        unreached = {function.at for function in inspection.functions} - {function.at for function in functions}
        read = {file.name: file for file in inspection.files}
        return replace(
            inspection,
            files=tuple(self._file(name, read.get(name)) for name in self._capture.sources),
            library_files=frozenset(self._headers),
            outside_files=self._outside,
            functions=functions,
            timelines=tuple(timeline for timeline in inspection.timelines if timeline.at not in unreached),
            variables=tuple(v for v in inspection.variables if v.at.file not in self._headers or v.symbols),
            launches=launches,
        )

    def _called_on_host(self) -> Iterator[Location]:
        dump = Dump(self._capture.host_gimple or "")
        own = (symbol for symbol in dump.bodies if (at := dump.place(symbol)) and at.file not in self._headers)
        called = reachable(own, lambda symbol: dump.mentions(symbol) & dump.bodies.keys())
        return filter(None, map(dump.place, called))

    def _trim(self, capture: Capture) -> Capture:
        """Drops the headers of which the compilers kept nothing, not even a type, and the others' unused bodies."""
        used = _Lines((*_in_code(capture), *_in_messages(capture)))
        kept = {normalise_path(name) for each in capture.passes for name in included_files(each.front_end or "")}
        dropped = self._headers - kept - used.by_file.keys()
        sources = {name: text for name, text in capture.sources.items() if name not in dropped}

        def trimmed(text: str | None) -> str | None:
            return text and self._without_unused_bodies(keep_regions(text, sources.__contains__), used)

        return replace(
            capture,
            sources=sources,
            host_preprocessed=trimmed(capture.host_preprocessed),
            host_code=capture.host_code and keep_regions(capture.host_code, sources.__contains__),
            passes=tuple(replace(each, preprocessed=trimmed(each.preprocessed)) for each in capture.passes),
        )

    def _without_unused_bodies(self, text: str, used: "_Lines") -> str:
        """Line markers and line breaks stay, so that every other row keeps its place."""
        place_of = locator(text)
        pieces, done, position = [], 0, 0
        while body := _BODY.search(text, position):
            position = bracket_end(text, body.end() - 1)
            first, last = place_of(body.start()), place_of(position - 1)
            is_library = first.file == last.file and first.file in self._headers
            inside = text[body.end() : position - 1]
            # Launches are counted against nvcc's, and a body that `#if` has emptied may explain an empty kernel.
            is_of_interest = "<<<" in inside or not inside.strip()
            if is_library and not is_of_interest and not used.has_any(first.file, first.line, last.line):
                pieces += [text[done : body.end()], _CODE_ROW.sub("", inside)]
                done = position - 1
                self._unread[first.file].update(range(first.line + 1, last.line))
        return "".join([*pieces, text[done:]])

    def _file(self, name: str, read: SourceFile | None) -> SourceFile:
        if read is None:
            texts = self._capture.sources[name].removesuffix("\n").split("\n")
            return SourceFile(name, tuple(SourceLine(text, role="unread") for text in texts))
        unread = self._unread[name]
        lines = (SourceLine(line.text, role="unread") if n in unread else line for n, line in enumerate(read.lines, 1))
        return SourceFile(name, tuple(lines)) if unread else read


def _total_lines(sources: Mapping[str, str], names: Iterable[str]) -> int:
    return sum(sources[name].count("\n") for name in names)


class _Lines:
    def __init__(self, places: Iterable[Location]) -> None:
        self.by_file: dict[str, list[int]] = {}
        for at in sorted(set(places)):
            self.by_file.setdefault(at.file, []).append(at.line)

    def has_any(self, file: str, first: int, last: int) -> bool:
        lines = self.by_file.get(file, ())
        return bisect_left(lines, first) < bisect_right(lines, last)


def _in_code(capture: Capture) -> Iterator[Location]:
    """The lines that made host code or PTX. This is much quicker than parsing either."""
    yield from (Location(file, int(line)) for file, line in set(_HOST_LINE.findall(capture.host_gimple or "")))
    for ptx in (each.ptx_with_lines or "" for each in capture.passes):
        files = {number: normalise_path(unescape_path(path)) for number, path in _PTX_FILE.findall(ptx)}
        yield from (Location(files.get(number, ""), int(line)) for number, line in set(_PTX_LINE.findall(ptx)))


def _in_messages(capture: Capture) -> Iterator[Location]:
    for step in capture.steps:
        for diagnostic in parse_diagnostics(step.messages, step.program):
            yield from filter(None, (diagnostic.at, *places_named(diagnostic.detail)))
