"""Runs one `annotate` command, and yields the messages to print."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.render.blocks import Block
from inspector.teach.chapter import Chapter, RunAll, check_markers, compile_listings
from inspector.teach.compile.compiler import Compiler
from inspector.teach.output import summary
from inspector.teach.output.order import stray_text_files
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

    def read(self, files: Mapping[Path, Course], named: Collection[Path]) -> Iterator[Message]:
        """Reads the chapters. An error in one does not stop the others. `named` are the command line's paths."""
        documents = []
        for path, course in files.items():
            try:
                documents.append(read_document(path, course))
            except InputError as error:
                yield ErrorMessage(str(error))
        strays = [document for document in stray_text_files(documents) if document.path not in named]
        for document in documents:
            if document in strays:
                yield StatusMessage(f"note: {document.path} is skipped: it has no listing, and no index names it.")
            elif self.makes_pages and (reason := why_not_utf8(document.path)):
                yield ErrorMessage(reason)
            else:
                self.chapters.append(Chapter(document))

    def run(self, compiler: Compiler, run_all: RunAll) -> Iterator[Message]:
        check_markers(self.chapters, compiler, run_all, may_run=self.may_run)
        has_markers = any(chapter.blocks for chapter in self.chapters)
        reports_listings = self.makes_pages or not (self.check or has_markers)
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
        elif self.chapters:
            advice = " To write an annotated page, add -o." if reports_listings else ""
            yield StatusMessage("No markers found." + advice)

    def iter_notes(self) -> Iterator[Message]:
        """What was skipped or not understood, each at its first place. Writing the pages may add to them."""
        notes: dict[str, str] = {}
        for chapter in self.chapters:
            notes |= {note: place for note, place in chapter.document.log.notes.items() if note not in notes}
        return (StatusMessage(f"note: {place}: {note}") for note, place in notes.items())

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
        for result in chapter.results:
            if result.problem:
                yield ErrorMessage(result.problem)
            self.has_finding |= result.fails_unexpectedly
        yield from summary.iter_listing_reports(chapter)
