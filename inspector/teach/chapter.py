"""Documents on their way through `annotate`: every marker judged, and every listing settled if that is wanted."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler, Job
from inspector.teach.listings.chapter_verdicts import ChapterVerdicts
from inspector.teach.listings.library import Library
from inspector.teach.listings.outcomes import Outcome
from inspector.teach.listings.pasted import Check, check_all_pasted
from inspector.teach.listings.quoted_output import check_output
from inspector.teach.markers.freshness import Verdict, judge
from inspector.teach.markers.requests import MarkerRequest, read_request
from inspector.teach.markers.rewriting import write_blocks
from inspector.teach.read.document import Document, Snippet

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class RunAll(Protocol):
    """Does the work for each item, in parallel."""

    def __call__(self, work: Callable[[_Item], _Result], items: Sequence[_Item], label: str, /) -> list[_Result]: ...


@dataclass
class Chapter:
    document: Document
    requests: list[MarkerRequest] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)  # one for each marker
    outcomes: list[Outcome] = field(default_factory=list)  # one for each listing
    checks: dict[Snippet, Check] = field(default_factory=dict)  # of the compiler output that was pasted

    def iter_source_files(self) -> Iterator[Path]:
        """Those that its markers name, and the headers of its listings."""
        yield from (job.source for request in self.requests for job in request.jobs if isinstance(job.source, Path))
        yield from (snippet.origin.path for snippet in self.document.snippets if snippet.origin)
        for inspection in filter(None, (outcome.inspection for outcome in self.outcomes)):
            yield from (self.document.folder / header.name for header in inspection.files[1:])

    def fill(self) -> None:
        """Writes all of the stale blocks or none."""
        texts = {verdict.marker: verdict.new_text for verdict in self.verdicts if verdict.new_text}
        if texts and not any(verdict.cannot_be_filled for verdict in self.verdicts):
            write_blocks(self.document, texts)
            for picture in filter(None, (verdict.picture for verdict in self.verdicts)):
                picture.write()
            self.verdicts = [
                replace(verdict, state="updated") if verdict.new_text else verdict for verdict in self.verdicts
            ]


def judge_markers(chapters: Sequence[Chapter], compiler: Compiler, run_all: RunAll, *, may_run: bool) -> None:
    for chapter in chapters:
        for marker in chapter.document.markers:
            try:
                chapter.requests.append(read_request(marker, chapter.document))
            except InputError as error:
                chapter.verdicts.append(Verdict(marker, "error", str(error)))
    work = [(chapter, request) for chapter in chapters for request in chapter.requests]

    # Distinct compiles go first, or the markers of one listing would fill the pool and wait for each other.
    shown = (request for _, request in work if request.marker.verb == "show" and (may_run or not request.needs_run))
    run_all(partial(_compile, compiler), list(dict.fromkeys(request.jobs[0] for request in shown)), "Compiling")

    tasks = [partial(judge, request, chapter.document, compiler, may_run=may_run) for chapter, request in work]
    for (chapter, _), verdict in zip(work, run_all(lambda task: task(), tasks, "Quoting"), strict=True):
        chapter.verdicts.append(verdict)
    for chapter in chapters:
        chapter.verdicts.sort(key=lambda verdict: verdict.marker.line)


def settle_listings(chapters: Sequence[Chapter], compiler: Compiler, run_all: RunAll, *, may_run: bool) -> None:
    library = Library([chapter.document for chapter in chapters])

    def settle(document: Document, verdicts: ChapterVerdicts, listing: Snippet) -> Outcome:
        outcome = verdicts.settle(listing)
        remarks = check_output(document, outcome, compiler) if may_run else []
        return replace(outcome, remarks=(*outcome.remarks, *remarks))

    tasks = []
    for chapter in chapters:
        verdicts = ChapterVerdicts(chapter.document, library, compiler, chapter.requests)
        tasks += [partial(settle, chapter.document, verdicts, listing) for listing in chapter.document.listings]
    outcomes = iter(run_all(lambda task: task(), tasks, "Compiling"))
    for chapter in chapters:
        chapter.outcomes = [next(outcomes) for _ in chapter.document.listings]
        chapter.checks = check_all_pasted(chapter.document, chapter.outcomes, compiler.name)


def _compile(compiler: Compiler, job: Job) -> None:
    with contextlib.suppress(*SOURCE_ERRORS):  # each marker reports it, with its own line
        compiler.inspect(job)
