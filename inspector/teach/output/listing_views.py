"""The summary and the views under a compiled listing: where its code runs, its launches and its synchronisation."""

import contextlib
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec.structs import replace

from inspector.analysis.selection import select_kernels
from inspector.api.showing import ShowOptions
from inspector.errors import InputError
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.program import Inspection
from inspector.model.source import Function, LineRange, Location
from inspector.model.timeline import Event, Timeline
from inspector.render.blocks import Block, Cell, Group, Listing, Picture, Table, Text
from inspector.render.html.chapter import Fold
from inspector.render.html.svg import iter_pictures
from inspector.render.views.choice import view_blocks
from inspector.render.views.excerpt import Excerpt
from inspector.render.views.glossary import listing_terms
from inspector.render.views.launch.geometry import launch_reason, shape_text
from inspector.render.views.source.split import functions_view
from inspector.render.words import join, quoted
from inspector.teach.compile.units import ASSUMED, Unit
from inspector.teach.listings.results import ListingResult

_GUESS_WARNING = Text("This view depends on the guesses listed above, and may differ in the full program.", "warning")
_SPACES = {
    "kernel": ("is a kernel: each thread of a launch runs it on the GPU", "are kernels, which run on the GPU"),
    "device": ("is a device function, which runs on the GPU", "are device functions, which run on the GPU"),
    "host_device": ("is compiled for both host and device", "are compiled for both host and device"),
    "constexpr": ("is `constexpr`, and device code calls it", "are `constexpr`, and device code calls them"),
    "host": ("runs on the host (CPU)", "run on the host (CPU)"),
}
_MAX_LAUNCHES = 4
_ONE_WARP = Assumptions(grid=(1, 1, 1), block=(32, 1, 1))
_TITLES = {
    "threads": "Threads",
    "timeline": "Timeline",
    "memory": "Memory",
    "launch": "Launch",
    "params": "Parameters",
    "ptx": "PTX",
    "sass": "SASS",
    "stub": "Stub",
    "resources": "Resources",
    "functions": "Functions",
}
_PICTURES = ("threads", "timeline")
VIEW_NAMES = tuple(_TITLES)


class ListingViews:
    """Describes a listing that compiled. Hidden and supplied lines are left out."""

    def __init__(self, result: ListingResult, inspection: Inspection) -> None:
        self._result = result
        self._whole = inspection
        unit = result.job.source if result.job else None
        is_part = isinstance(unit, Unit) and any(row.at.file != inspection.name for row in unit.rows)
        self._lines = (LineRange(range(1, len(inspection.files[0].lines) + 1)),) if is_part else ()
        self.shown = Excerpt(inspection, self._lines).narrowed()

    def sentences(self) -> list[Text]:
        return [*self._iter_sides(), *self._iter_launches(), *self._iter_waits()]

    def margin_notes(self) -> dict[int, str]:
        """Whether each CUDA call blocks the host, keyed by line number."""
        return {
            event.at.line: "host waits" if event.waits else "asynchronous"
            for event in sorted(self._events(), key=lambda event: bool(event.waits))
            if event.waits or (event.waits is False and event.stream)
        }

    def folds(self, views: Collection[str]) -> list[Fold]:
        """Those of `views` that have something to say about this listing."""
        folds = []
        for name in (name for name in VIEW_NAMES if name in views):
            blocks, is_basic = self._blocks(name), name in _PICTURES
            if any(iter_pictures(blocks)) if is_basic else blocks:
                folds.append(self._fold(_TITLES[name], blocks, is_basic))
        return folds

    def _blocks(self, view: str) -> list[Block]:
        whole, shown = self._whole, self.shown
        has_device_lines = any(line.side in ("device", "both") and line.role == "code" for line in whole.files[0].lines)
        has_code = has_device_lines and any(target.ptx and target.ptx.functions for target in whole.targets)
        has_kernels = whole.kernels and any(function.space == "kernel" for function in shown.functions)
        match view:
            case "threads" | "memory" if kernels := self._kernels_of_its_lines:
                return view_blocks(view, kernels)
            case "threads" if shown.launches and not self._result.is_guess:
                return self._view(view)
            case "timeline" if timelines := self._timelines():
                return view_blocks(view, replace(whole, timelines=timelines))
            case "launch" if shown.launches:
                return self._view(view)
            case "ptx" | "sass" if has_code:
                return self._view(view)
            case "params" | "stub" if has_kernels:
                return self._view(view)
            case "resources" if has_kernels:
                return self._view("resources", "occupancy")
            case "functions" if shown.functions or shown.variables:
                return functions_view(shown)
        return []

    def _timelines(self) -> tuple[Timeline, ...]:
        """Those with GPU work whose calls are all in the listing. A wrapper's name means nothing to the reader."""
        return tuple(
            replace(timeline, function="this listing") if timeline.at.file == ASSUMED else timeline
            for timeline in self._whole.timelines
            if timeline.at.file in (self._whole.name, ASSUMED) and any(event.stream for event in timeline.events)
            if all(event.at.file == self._whole.name for event in timeline.events)
        )

    @cached_property
    def _kernels_of_its_lines(self) -> Inspection | None:
        """Selects the kernels that the listing defines or contributes code to. An excerpt may be part of a kernel."""
        whole = self._whole
        symbols = {kernel.symbol for kernel in whole.kernels if kernel.at and kernel.at.file == whole.name}
        for entry in (entry for target in whole.targets if target.ptx for entry in target.ptx.entries):
            if any(frame.at.file == whole.name for instruction in entry.instructions for frame in instruction.origin):
                symbols.add(entry.symbol)
        if not symbols:
            return None
        # The usual example launch has too many threads to show what a hello-world kernel prints.
        is_hello_world = not whole.launches and not any(f.parameters for f in whole.functions if f.space == "kernel")
        if is_hello_world and "printf" in self._result.listing.text and whole.assumptions == NO_ASSUMPTIONS:
            whole = replace(whole, assumptions=_ONE_WARP)
        return select_kernels(whole, sorted(symbols))

    def _view(self, *names: str) -> list[Block]:
        with contextlib.suppress(InputError):  # its lines neither define nor launch a kernel
            return ShowOptions(names, self._lines).blocks(self._whole)
        return []

    def _fold(self, title: str, blocks: list[Block], is_basic: bool) -> Fold:
        listings = [b for group in blocks if isinstance(group, Group) for b in group.blocks if isinstance(b, Listing)]
        while is_basic and isinstance(first := blocks[0], Group) and sum(isinstance(b, Group) for b in blocks) == 1:
            blocks = [*first.blocks, *blocks[1:]]  # the title of the only kernel or function says nothing new
        blocks = [with_reader_places(block, self._whole.name) for block in blocks]
        warning = [_GUESS_WARNING] if self._result.is_guess else []
        return Fold(title, [*warning, *blocks], listing_terms(listings), is_basic)

    def _events(self) -> list[Event]:
        events = (event for timeline in self._whole.timelines for event in timeline.events)
        return [event for event in events if event.at.file == self._whole.name]

    def _iter_sides(self) -> Iterator[Text]:
        clauses = []
        for space, (one, many) in _SPACES.items():
            functions = (
                f
                for f in self.shown.functions
                if f.name and f.at.file == self._whole.name and self._space_of(f) == space
            )
            if names := list(dict.fromkeys(function.title for function in functions)):
                clauses.append(f"{quoted(names, 3)} {one if len(names) == 1 else many}.")
        if clauses:
            yield Text(" ".join(clauses))

    def _space_of(self, function: Function) -> str:
        head = self._whole.files[0].lines[function.first_line - 1 : function.at.line]
        is_constexpr = any("constexpr" in line.text and line.side != "host" for line in head)
        return "constexpr" if function.space == "host" and is_constexpr else function.space

    def _iter_launches(self) -> Iterator[Text]:
        launches = [launch for launch in self.shown.launches if launch.has_code and launch.at.file == self._whole.name]
        for launch in launches[:_MAX_LAUNCHES]:
            start = f"Line {launch.at.line} launches `{launch.kernel or launch.callee}`"
            is_certain = not (self._result.is_guess and re.search(r"\b[A-Z][A-Z_]*\b", launch.typed))
            if launch.verdict == "fails" and is_certain:
                yield Text(f"{start}, and the launch fails. {launch_reason(launch)}", "error")
            elif (shape := shape_text(launch.geometry)) and is_certain:
                yield Text(f"{start} with {shape[0].lower()}{shape[1:]}")

    def _iter_waits(self) -> Iterator[Text]:
        events = self._events()
        if any(event.kind == "launch" for event in events):
            waits = list(dict.fromkeys(str(event.at.line) for event in events if event.waits))
            where = f" The host waits for the GPU on line{'s' * (len(waits) > 1)} {join(waits, 6)}." if waits else ""
            yield Text(f"Kernel launches are asynchronous.{where}")


def with_reader_places(block: Block, file: str) -> Block:
    """Rewrites `listing.cu:3` as "line 3", because the page never shows the name that a listing was compiled under."""
    files = rf"\./[^:\n]+|{re.escape(file)}|{ASSUMED}|[Ll]isting \d+(?: of \S+)?"
    place = re.compile(rf"(?P<at> at )?(?P<file>{files}):(?P<line>\d+)")

    def spelled(found: re.Match[str]) -> str:
        if found["file"] == ASSUMED:
            return "" if found["at"] else "supplied code"
        elsewhere = found["file"].removeprefix("./").replace("Listing ", "listing ")
        line = f"line {found['line']}" + ("" if found["file"] == file else f" of {elsewhere}")
        return f" on {line}" if found["at"] else line

    def reworded(cell: Cell) -> Cell:
        return place.sub(spelled, str(cell)) if isinstance(cell, str | Location) else cell

    def visit(block: Block) -> Block:
        match block:
            case Text():
                text = place.sub(spelled, f"{block.at}: {block.text}" if block.at else block.text)
                return Text(re.sub(r"^line ", "Line ", text), block.tone)
            case Table():
                return replace(block, rows=tuple(tuple(map(reworded, row)) for row in block.rows))
            case Group():
                return replace(block, title=place.sub(spelled, block.title), blocks=tuple(map(visit, block.blocks)))
            case Picture():
                title, alternative = place.sub(spelled, block.title), tuple(map(visit, block.alternative))
                return replace(block, title=title, alternative=alternative)
        return block

    return visit(block)
