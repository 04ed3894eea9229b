"""Views cut down to some source lines, and listings with their source and explanations as comments."""

from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from itertools import groupby
from pathlib import PurePath

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.model.probes import HostAssembly
from inspector.model.program import Inspection
from inspector.model.source import LineRange, Location
from inspector.model.timeline import Event, Timeline
from inspector.reference.instructions import explain as explain_opcode
from inspector.render.blocks import Block, Code, Group, Listing, ListingRow, Picture, Source, Table, Text
from inspector.render.views.source.split import gutter_mark
from inspector.render.words import join, line_text


class Excerpt:
    """Cuts views down to the lines that `--lines` selects. With no ranges, it keeps everything."""

    def __init__(self, inspection: Inspection, ranges: Sequence[LineRange]) -> None:
        self.inspection = inspection
        self.files = {file.name: file for file in inspection.files}
        self.main = next(iter(self.files), inspection.name)  # a built file and its source have different names
        if ranges and not inspection.files:
            raise InputError(f"--lines chooses source lines, and {inspection.name} has none.")
        self.ranges: dict[str, list[range]] = {}
        for each in ranges:
            name = self._file_named(each.file) if each.file else self.main
            if each.lines[-1] > (length := len(self.files[name].lines)):
                raise InputError(f"--lines names line {each.lines[-1]}, but {name} ends at line {length}.")
            self.ranges.setdefault(name, []).append(each.lines)

    def _file_named(self, written: str) -> str:
        """Matches the whole path, else a suffix of it, else a longer path that ends with it."""
        wanted = PurePath(written).parts
        paths = {name: tuple(part for part in PurePath(name).parts if part != "..") for name in self.files}
        found = (
            [name for name in paths if PurePath(name).parts == wanted]
            or [name for name, parts in paths.items() if parts[-len(wanted) :] == wanted]
            or [name for name, parts in paths.items() if wanted[-len(parts) :] == parts]
        )
        if len(found) > 1:
            raise InputError(f"--lines names {written}, which may be {join(found)}. Give more of its path.")
        if not found:
            known = join(get_close_matches(written, self.files) or self.files)
            raise InputError(f"--lines names {written}, which is not among the files of {self.main}: {known}.")
        return found[0]

    def has(self, at: Location | None) -> bool:
        return at is not None and any(at.line in lines for lines in self.ranges.get(at.file, ()))

    def narrowed(self) -> Inspection:
        """Only the functions, launches and messages of these lines."""
        whole = self.inspection
        if not self.ranges:
            return whole
        functions = tuple(
            function
            for function in whole.functions
            if any(self.has(Location(function.at.file, n)) for n in range(function.first_line, function.last_line + 1))
        )
        return replace(
            whole,
            functions=functions,
            variables=tuple(variable for variable in whole.variables if self.has(variable.at)),
            launches=tuple(launch for launch in whole.launches if self.has(launch.at)),
            timelines=tuple(timeline for timeline in map(self._cut_timeline, whole.timelines) if timeline.events),
            host_assembly=whole.host_assembly and self._cut_assembly(whole.host_assembly),
            diagnostics=tuple(diagnostic for diagnostic in whole.diagnostics if self.has(diagnostic.at)),
            findings=tuple(finding for finding in whole.findings if any(map(self.has, finding.locations))),
        )

    def cut(self, blocks: Sequence[Block]) -> list[Block]:
        if not self.ranges:
            return list(blocks)
        nothing = Text("These lines produced no instructions.", "muted")
        kept = _mapped([block for block in blocks if not self._is_other_file(block)], self._cut_block)
        return [replace(b, blocks=(nothing,)) if isinstance(b, Group) and not b.blocks else b for b in kept]

    def rows(self, blocks: Sequence[Block]) -> list[Block]:
        """Filters a view whose rows and pictures each belong to one line. If no row matches, all are kept."""
        kept = _mapped(blocks, self._cut_rows) if self.ranges else []
        return kept if _has_table(kept) else list(blocks)

    def commented(self, blocks: Sequence[Block], *, with_source: bool, explain: bool) -> list[Block]:
        def comment(block: Block) -> Block:
            if not isinstance(block, Listing):
                return block
            rows = list(_iter_explained(block)) if explain else block.rows
            return replace(block, rows=tuple(self._iter_with_source(rows) if with_source else rows))

        return _mapped(blocks, comment)

    def _cut_assembly(self, assembly: HostAssembly) -> HostAssembly:
        return replace(assembly, functions=tuple(f for f in assembly.functions if any(self.has(r.at) for r in f.rows)))

    def _cut_timeline(self, timeline: Timeline) -> Timeline:
        events = tuple(filter(self._has_event, timeline.events))
        keeps_its_end = timeline.unwaited and timeline.unwaited[0] in events
        return replace(timeline, events=events, unwaited=timeline.unwaited if keeps_its_end else ())

    def _has_event(self, event: Event) -> bool:
        """An event inside a helper belongs to the line of the outermost call."""
        return self.has(next((each.at for each in event.within if each.kind == "call"), event.at))

    def _is_other_file(self, block: Block) -> bool:
        inside = block.blocks if isinstance(block, Group) else ()
        return any(isinstance(each, Source) and each.file.name not in self.ranges for each in inside)

    def _cut_block(self, block: Block) -> Block | None:
        if isinstance(block, Source):
            return source_as_code(block, lambda line: self.has(Location(block.file.name, line)))
        if not isinstance(block, Listing):
            return block
        rows: list[ListingRow] = []
        for is_wanted, run in groupby(block.rows, key=lambda row: any(map(self.has, row.origin))):
            if is_wanted:
                members = [replace(row, flow="") for row in run]  # an arrow's other end may be cut
                if rows:
                    rows.append(ListingRow(f"{_indent(members[0])}// ..."))
                rows += members
        return replace(block, rows=tuple(rows), mix=()) if rows else None

    def _cut_rows(self, block: Block) -> Block | None:
        if isinstance(block, Table):
            rows = tuple(row for row in block.rows if isinstance(row[0], Location) and self.has(row[0]))
            return replace(block, rows=rows) if rows else None
        return None if isinstance(block, Text | Picture) and block.at and not self.has(block.at) else block

    def _iter_with_source(self, rows: Sequence[ListingRow]) -> Iterator[ListingRow]:
        last, flow = None, ""
        for row in rows:
            at = next((at for at in row.origin if at.file in self.files), last)
            if at and at != last and at.line <= len(lines := self.files[at.file].lines):
                where = line_text(at, self.main)
                yield ListingRow(f"{_indent(row)}// {where}: {lines[at.line - 1].text.strip()}", flow=flow)
            last, flow = at, _flow_below(row)
            yield row


def source_as_code(source: Source, is_wanted: Callable[[int], bool] = bool) -> Code:
    """The gutter as text, for outputs that have no margin."""
    rows = (
        f"{gutter_mark(line, number in source.launch_lines):>3} {number:>3}  {line.text}".rstrip()
        for number, line in enumerate(source.file.lines, start=1)
        if is_wanted(number)
    )
    return Code("\n".join(rows))


def _opcode_of(instruction: str) -> str:
    words = instruction.split()
    return (words[1] if words[0].startswith("@") else words[0]).rstrip(";")


def _iter_explained(listing: Listing) -> Iterator[ListingRow]:
    """Each opcode is explained below its first use, where the margin's notes leave room."""
    seen = set()
    for row in listing.rows:
        yield row
        if row.is_instruction and (opcode := _opcode_of(row.text)) not in seen:
            seen.add(opcode)
            explanation = explain_opcode(opcode, "sass" if listing.language == "sass" else "ptx")
            if explanation.is_known:
                yield ListingRow(f"{_indent(row)}    // {explanation.sentence.replace('`', '')}", flow=_flow_below(row))


def _flow_below(row: ListingRow) -> str:
    """The branch arrows that pass a comment put under this row."""
    return "".join("│" if mark in "│╭├┼" else " " for mark in row.flow)


def _indent(row: ListingRow) -> str:
    return row.text[: len(row.text) - len(row.text.lstrip())]


def _has_table(blocks: Sequence[Block]) -> bool:
    return any(_has_table(b.blocks) if isinstance(b, Group) else isinstance(b, Table) for b in blocks)


def _mapped(blocks: Sequence[Block], change: Callable[[Block], Block | None]) -> list[Block]:
    changed = (
        replace(b, blocks=tuple(_mapped(b.blocks, change))) if isinstance(b, Group) else change(b) for b in blocks
    )
    return [block for block in changed if block is not None]
