"""Runs one `annotate` command, and yields the messages to print."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.render.blocks import Block
from inspector.teach.chapter import Chapter, RunAll, check_markers, compile_listings
from inspector.teach.compile.compiler import Compiler
from inspector.teach.output import summary
from inspector.teach.read.course import Course
from inspector.teach.read.files import read_document
from inspector.toolchain.sources import why_not_utf8


class ErrorMessage(Record):
    """A document, marker or listing that could not be processed. It makes the exit status 2."""

    text: str


class StatusMessage(Record):
    """A note or a total. It goes to stderr, so that stdout holds only the result."""

    text: str


Message = ErrorMessage | StatusMessage | list[Block]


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
        """Processes every document. An error in one does not stop the others."""
        unread = list(self._read(files))
        yield from unread
        check_markers(self.chapters, compiler, run_all, may_run=self.may_run)
        has_markers = any(chapter.blocks for chapter in self.chapters)
        reports_listings = self.makes_pages or not (self.check or has_markers or unread)
        if reports_listings or self.as_json:
            compile_listings(self.chapters, compiler, run_all, may_run=self.may_run)
        for chapter in self.chapters:
            yield from self._finish_blocks(chapter)
            if reports_listings:
                yield from self._report_listings(chapter)
        if self.makes_pages:
            return
        if has_markers:
            yield StatusMessage(summary.block_tally(self.chapters))
        elif not unread:
            advice = " To write an annotated page, add -o." if reports_listings else ""
            yield StatusMessage("No markers found." + advice)

    def _read(self, files: Mapping[Path, Course]) -> Iterator[ErrorMessage]:
        for path, course in files.items():
            try:
                document = read_document(path, course)
            except InputError as error:
                yield ErrorMessage(str(error))
                continue
            # Filling markers keeps every byte, but a page needs text that can be decoded.
            if self.makes_pages and (reason := why_not_utf8(path)):
                yield ErrorMessage(reason)
            else:
                self.chapters.append(Chapter(document))

    def _finish_blocks(self, chapter: Chapter) -> Iterator[Message]:
        if not (self.check or self.makes_pages):
            try:
                chapter.fill()
            except InputError as error:
                yield ErrorMessage(str(error))
        yield from summary.iter_block_reports(chapter, check=self.check)
        yield from map(ErrorMessage, summary.iter_block_problems(chapter, check=self.check))
        self.has_finding |= self.check and any(block.state == "stale" for block in chapter.blocks)

    def _report_listings(self, chapter: Chapter) -> Iterator[Message]:
        yield from map(ErrorMessage, chapter.document.log.errors)
        yield from (StatusMessage(f"note: {note}") for note in chapter.document.log.notes)
        for result in chapter.results:
            if result.refusal:
                yield StatusMessage(f"note: {result.refusal}")
            if result.problem:
                yield ErrorMessage(result.problem)
            self.has_finding |= result.fails_unexpectedly
        yield from summary.iter_listing_reports(chapter)
