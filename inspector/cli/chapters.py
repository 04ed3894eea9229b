"""The course of one `annotate` command. It stands apart so that `--help` need not import it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from inspector.cli.batch import run_all
from inspector.cli.console import echo, echo_blocks, echo_error, echo_json
from inspector.cli.options import COULD_NOT, FINDING, Settings
from inspector.cli.output import Output
from inspector.errors import InputError
from inspector.render.blocks import Block, Text
from inspector.teach.chapter import Chapter, judge_markers, settle_listings
from inspector.teach.compile.compiler import Compiler
from inspector.teach.output import summary as account
from inspector.teach.output.site import Site
from inspector.teach.read.course import Course
from inspector.teach.read.files import find_documents, read_document
from inspector.toolchain.sources import why_not_utf8


@dataclass
class Annotation:
    output: Path | None
    check: bool
    may_run: bool
    as_json: bool
    status: int = 0  # to exit with

    def run(self, paths: Sequence[Path], settings: Settings) -> None:
        """Once the command itself is found sound, one bad document does not cost the others their turn."""
        output = Output(self.output) if self.output else None
        if output:
            output.require_not_among(paths)
        files = find_documents(paths)
        site = Site(paths, list(files), output.path) if output else None
        if output and site:
            output.require_free([site.front_page, *site.targets.values()])
        chapters = list(filter(None, map(self._read, files, files.values())))
        compiler = Compiler(settings.archs, settings.flags, settings.toolkit, settings.cache, settings.timeout)
        judge_markers(chapters, compiler, run_all, may_run=self.may_run)
        has_markers = any(chapter.verdicts for chapter in chapters)
        tells_listings = site or not (self.check or has_markers or self.status)
        if tells_listings or self.as_json:
            settle_listings(chapters, compiler, run_all)
        for chapter in chapters:
            self._finish_blocks(chapter)
            if tells_listings:
                self._tell_listings(chapter, compiler.name)
        if output and site:
            _write_site(output, site, chapters, compiler.name)
        elif has_markers:
            echo(account.block_tally(chapters), err=True)
        elif tells_listings:
            echo("No marker was found. For an annotated page, add -o.", err=True)
        elif not self.status:
            echo("No marker was found.", err=True)
        if self.as_json:
            echo_json(account.account_json(chapters))

    def _read(self, path: Path, course: Course) -> Chapter | None:
        try:
            document = read_document(path, course)
        except InputError as error:
            self._complain(str(error))
            return None
        if self.output and (reason := why_not_utf8(path)):  # its page would be garbled; filling keeps every byte
            self._complain(reason)
            return None
        return Chapter(document)

    def _finish_blocks(self, chapter: Chapter) -> None:
        if not (self.check or self.output):
            try:
                chapter.fill()
            except InputError as error:
                self._complain(str(error))
        self._say(account.iter_block_remarks(chapter, check=self.check))
        for problem in account.iter_block_problems(chapter, check=self.check):
            self._complain(problem)
        if self.check and any(verdict.state == "stale" for verdict in chapter.verdicts):
            self.status = max(self.status, FINDING)

    def _tell_listings(self, chapter: Chapter, toolkit: str) -> None:
        for problem in chapter.document.include_problems:
            self._complain(problem)
        for outcome in chapter.outcomes:
            if outcome.refusal:
                echo_blocks([Text(f"note: {outcome.refusal}")], err=True)
            if outcome.problem:
                self._complain(outcome.problem)
            if outcome.is_surprise:
                self.status = max(self.status, FINDING)
        self._say(account.iter_listing_remarks(chapter, toolkit))

    def _say(self, remarks: Iterable[list[Block]]) -> None:
        if not self.as_json:
            for remark in remarks:
                echo_blocks(remark)

    def _complain(self, message: str) -> None:
        echo_error(message)
        self.status = COULD_NOT


def _write_site(output: Output, site: Site, chapters: Sequence[Chapter], toolkit: str) -> None:
    if chapters:
        output.require_not_among(path for chapter in chapters for path in chapter.iter_source_files())
        for path, page in site.iter_pages(chapters, toolkit):
            output.write(path, page)
        echo(f"Wrote {site.front_page}", err=True)
