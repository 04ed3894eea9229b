"""The course of one `annotate` command, as a stream of things to tell the user."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.render.blocks import Block
from inspector.teach.chapter import Chapter, RunAll, judge_markers, settle_listings
from inspector.teach.compile.compiler import Compiler
from inspector.teach.output import summary
from inspector.teach.read.course import Course
from inspector.teach.read.files import read_document
from inspector.toolchain.sources import why_not_utf8


class Problem(Record):
    """A part of the job that could not be done."""

    text: str


class Aside(Record):
    """It is no part of the result."""

    text: str


Message = Problem | Aside | list[Block]


@dataclass
class Annotation:
    makes_pages: bool
    check: bool
    may_run: bool
    as_json: bool

    def __post_init__(self) -> None:
        self.chapters: list[Chapter] = []
        self.has_finding = False

    def run(self, files: Mapping[Path, Course], compiler: Compiler, run_all: RunAll) -> Iterator[Message]:
        """One bad document does not cost the others their turn."""
        unread = list(self._read(files))
        yield from unread
        judge_markers(self.chapters, compiler, run_all, may_run=self.may_run)
        has_markers = any(chapter.verdicts for chapter in self.chapters)
        tells_listings = self.makes_pages or not (self.check or has_markers or unread)
        if tells_listings or self.as_json:
            settle_listings(self.chapters, compiler, run_all, may_run=self.may_run)
        for chapter in self.chapters:
            yield from self._finish_blocks(chapter)
            if tells_listings:
                yield from self._tell_listings(chapter)
        if self.makes_pages:
            return
        if has_markers:
            yield Aside(summary.block_tally(self.chapters))
        elif not unread:
            yield Aside("No marker was found." + " For an annotated page, add -o." * tells_listings)

    def _read(self, files: Mapping[Path, Course]) -> Iterator[Problem]:
        for path, course in files.items():
            try:
                document = read_document(path, course)
            except InputError as error:
                yield Problem(str(error))
                continue
            # Its page would be garbled, whereas filling keeps every byte.
            if self.makes_pages and (reason := why_not_utf8(path)):
                yield Problem(reason)
            else:
                self.chapters.append(Chapter(document))

    def _finish_blocks(self, chapter: Chapter) -> Iterator[Message]:
        if not (self.check or self.makes_pages):
            try:
                chapter.fill()
            except InputError as error:
                yield Problem(str(error))
        yield from summary.iter_block_reports(chapter, check=self.check)
        yield from map(Problem, summary.iter_block_problems(chapter, check=self.check))
        self.has_finding |= self.check and any(verdict.state == "stale" for verdict in chapter.verdicts)

    def _tell_listings(self, chapter: Chapter) -> Iterator[Message]:
        yield from map(Problem, chapter.document.include_problems)
        for outcome in chapter.outcomes:
            if outcome.refusal:
                yield Aside(f"note: {outcome.refusal}")
            if outcome.problem:
                yield Problem(outcome.problem)
            self.has_finding |= outcome.is_surprise
        yield from summary.iter_listing_reports(chapter)
