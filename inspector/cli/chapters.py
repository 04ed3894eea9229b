"""One `annotate` command: what is written, what is printed, and the exit status."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import click

from inspector.cli.batch import run_all
from inspector.cli.diff import diff
from inspector.cli.options import COULD_NOT, FINDING, Settings
from inspector.cli.output import write_page
from inspector.errors import InputError
from inspector.render.blocks import Code, Text, Tone
from inspector.render.html import IndexEntry, index_page
from inspector.render.terminal import to_terminal
from inspector.render.words import count, join
from inspector.teach.chapter import Annotator, Chapter
from inspector.teach.commands import show
from inspector.teach.compiler import Compiler
from inspector.teach.document import find_documents, read_document
from inspector.teach.freshness import Verdict
from inspector.teach.listings import Outcome
from inspector.teach.page import check_all_pasted, page_of, tally_of, title_of
from inspector.teach.rewriting import save, with_blocks

_INDEX = "index.html"


@dataclass
class Annotation:
    paths: Sequence[Path]
    settings: Settings
    output: Path | None
    check: bool
    may_run: bool
    as_json: bool

    def __post_init__(self) -> None:
        self.status = 0
        self.blocks: list[tuple[Path, Verdict, str]] = []  # each with what became of it

    def run(self) -> int:
        """Returns the exit status. One bad document does not cost the others their turn."""
        files = find_documents(self.paths)
        targets = self._name_pages(files, self.output) if self.output else {}
        chapters = list(filter(None, map(self._read, files)))
        given = self.settings
        compiler = Compiler(given.archs, given.flags, given.toolkit, given.cache, given.timeout)
        annotator = Annotator(compiler, {"show": show, "diff": diff}, run_all)
        annotator.judge_markers(chapters, may_run=self.may_run)
        has_markers = any(chapter.verdicts for chapter in chapters)
        is_survey = bool(self.output) or not (self.check or has_markers or self.status)
        if is_survey or self.as_json:
            annotator.settle_listings(chapters)
        for chapter in chapters:
            self._finish_markers(chapter)
            if is_survey:
                self._tell_listings(chapter, f"nvcc {annotator.release}")
        if self.output and chapters:
            self._write_pages(chapters, targets, f"nvcc {annotator.release}")
        elif chapters:
            self._sum_up(is_survey)
        if self.as_json:
            click.echo(self._json(chapters))
        return self.status

    def _read(self, path: Path) -> Chapter | None:
        try:
            return Chapter(read_document(path))
        except InputError as error:
            self._complain(str(error))
            return None

    def _complain(self, message: str) -> None:
        click.echo(to_terminal([Code(f"cuinspect: {message}")]).lstrip(), err=True)
        self.status = COULD_NOT

    def _say(self, text: str, tone: Tone = "plain", diff: str = "") -> None:
        if not self.as_json:
            click.echo(to_terminal([Text(text, tone), *([Code(diff)] if diff else [])]))

    def _finish_markers(self, chapter: Chapter) -> None:
        path = chapter.document.path
        is_written = not (self.check or self.output) and self._fill(chapter)
        for verdict in chapter.verdicts:
            where = f"{path}:{verdict.marker.line}"
            state = "updated" if is_written and verdict.state == "stale" else verdict.state
            self.blocks.append((path, verdict, state))
            if state == "error" or (state == "stale" and verdict.quotation is None and not self.check):
                self._complain(f"{where}: {verdict.reason}")
            elif state == "stale" and self.check:
                self._say(f"{where}: stale. {verdict.reason}", "error", verdict.diff)
                self.status = max(self.status, FINDING)
            elif state in ("updated", "skipped"):
                self._say(f"{where}: {state}. {verdict.reason}")

    def _fill(self, chapter: Chapter) -> bool:
        """All of a document's blocks or none."""
        texts = {verdict.marker: verdict.text for verdict in chapter.verdicts if verdict.text}
        if not texts or any(not verdict.quotation and verdict.state != "skipped" for verdict in chapter.verdicts):
            return False
        try:
            save(chapter.document, with_blocks(chapter.document, texts))
        except InputError as error:
            self._complain(str(error))
            return False
        return True

    def _tell_listings(self, chapter: Chapter, toolkit: str) -> None:
        lines: list[tuple[int, str, Tone]] = []
        for outcome in chapter.outcomes:
            is_surprise = outcome.status == "failed" and not outcome.is_expected
            lines.append((outcome.listing.line, _fate(outcome), "error" if is_surprise else "plain"))
            self.status = max(self.status, FINDING * is_surprise)
            for refusal in outcome.refusals:
                click.echo(to_terminal([Text(f"note: {refusal}")]), err=True)
            if outcome.problem:
                self._complain(outcome.problem)
        for pasted, check in check_all_pasted(chapter, toolkit).items():
            lines += [(pasted.line, difference, "warning") for difference in check.differences]
        for line, text, tone in sorted(lines, key=lambda item: item[0]):
            self._say(f"{chapter.document.path}:{line}: {text}", tone)

    def _sum_up(self, is_survey: bool) -> None:
        states = Counter(state for _, _, state in self.blocks)
        if states:
            tally = join((f"{number} {state}" for state, number in states.items()), 5)
            click.echo(f"{count(len(self.blocks), 'block')}: {tally}.", err=True)
        elif not self.status or is_survey:
            click.echo("No marker was found." + " For an annotated page, add -o." * is_survey, err=True)

    def _name_pages(self, files: list[Path], output: Path) -> dict[Path, Path]:
        if output.suffix.lower() in (".html", ".htm"):
            if self._has_index:
                raise InputError(f"Several documents make several pages: give -o a folder, not {output}.")
            return {files[0]: output}
        if output.suffix.lower() in (".md", ".txt") or output.is_file():
            raise InputError(f"-o takes FILE.html or a folder, not {output}. With no -o, markers are filled in place.")
        root = os.path.commonpath([os.path.abspath(file.parent) for file in files])  # noqa: PTH100 (links stay)
        taken, pages = {_INDEX} if self._has_index else set(), {}
        for file in files:
            relative = Path(os.path.relpath(file, root))
            name = str(relative.with_suffix(".html"))
            while name.lower() in taken:  # index.md, or a.md beside a.txt
                name = f"{name.removesuffix('.html')}{relative.suffix or '-'}.html"
            taken.add(name.lower())
            pages[file] = output / name
        return pages

    @property
    def _has_index(self) -> bool:
        return len(self.paths) > 1 or self.paths[0].is_dir()

    def _write_pages(self, chapters: list[Chapter], targets: dict[Path, Path], toolkit: str) -> None:
        assert self.output
        index, entries = self.output / _INDEX, []
        for chapter in chapters:
            path, target = chapter.document.path, targets[chapter.document.path]
            links = {source.resolve(): _link(page, target) for source, page in targets.items()}
            write_page(target, page_of(chapter, toolkit, links, _link(index, target) if self._has_index else None))
            has_surprise = any(o.status == "failed" and not o.is_expected for o in chapter.outcomes)
            entries.append(
                IndexEntry(path.name, title_of(chapter), "", tally_of(chapter), has_surprise, _link(target, index))
            )
        if self._has_index:
            write_page(index, index_page(self.paths[0].resolve().name if len(self.paths) == 1 else "Chapters", entries))
        click.echo(f"Wrote {index if self._has_index else target}", err=True)

    def _json(self, chapters: list[Chapter]) -> str:
        listings = [
            {"file": str(chapter.document.path), "line": outcome.listing.line, "status": outcome.status}
            for chapter in chapters
            for outcome in chapter.outcomes
        ]
        blocks = [
            {"file": str(path), "line": verdict.marker.line, "status": state, "reason": verdict.reason or None}
            for path, verdict, state in self.blocks
        ]
        return json.dumps({"schema": 1, "listings": listings, "blocks": blocks}, indent=2)


def _link(page: Path, source_page: Path) -> str:
    return quote(os.fsencode(os.path.relpath(page, source_page.parent)))


def _fate(outcome: Outcome) -> str:
    inspection = outcome.inspection
    if outcome.status == "fragment" or inspection is None:
        return f"fragment. {outcome.reason}"
    if outcome.status == "compiled":
        archs = join(str(target.arch) for target in inspection.targets)
        return " ".join([f"compiled for {archs}." if archs else "compiled.", *outcome.notes])
    error = next(diagnostic for diagnostic in inspection.diagnostics if diagnostic.severity == "error")
    where = (
        f" on line {outcome.listing.line + error.at.line - 1}" if error.at and error.at.file == inspection.name else ""
    )
    return f"failed{where}{', as the chapter says' * outcome.is_expected}: {error.message}"
