"""The two passes of `annotate` over a set of chapters: checking markers, and compiling listings."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler, Job
from inspector.teach.listings.code_index import CodeIndex
from inspector.teach.listings.pasted import PasteCheck, check_all_pasted
from inspector.teach.listings.quoted_output import with_output
from inspector.teach.listings.results import ListingResult
from inspector.teach.listings.verdicts import ChapterVerdicts
from inspector.teach.markers.freshness import BlockResult, check_block
from inspector.teach.markers.requests import MarkerRequest, read_request
from inspector.teach.markers.rewriting import write_blocks
from inspector.teach.read.document import Document, Snippet

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class RunAll(Protocol):
    """Maps a function over items in parallel. `label` names the progress bar."""

    def __call__(self, work: Callable[[_Item], _Result], items: Sequence[_Item], label: str, /) -> list[_Result]: ...


@dataclass
class Chapter:
    document: Document
    requests: list[MarkerRequest] = field(default_factory=list)
    blocks: list[BlockResult] = field(default_factory=list)  # one for each marker
    results: list[ListingResult] = field(default_factory=list)  # one for each listing
    checks: dict[Snippet, PasteCheck] = field(default_factory=dict)  # one for each block of pasted compiler output

    def iter_source_files(self) -> Iterator[Path]:
        """The files that the chapter reads: the sources of its markers, its includes and their headers."""
        yield from (job.source for request in self.requests for job in request.jobs if isinstance(job.source, Path))
        origins = filter(None, (snippet.origin for snippet in self.document.snippets))
        yield from (origin.path for origin in origins if origin.path)
        for inspection in filter(None, (result.inspection for result in self.results)):
            yield from (self.document.folder / header.name for header in inspection.files[1:])

    def read_markers(self) -> None:
        for marker in self.document.markers:
            try:
                self.requests.append(read_request(marker, self.document))
            except InputError as error:
                self.blocks.append(BlockResult(marker, "error", str(error)))

    def fill(self) -> None:
        """Rewrites the stale blocks. If any block cannot be filled, none is written."""
        texts = {block.marker: block.new_text for block in self.blocks if block.new_text}
        if texts and not any(block.cannot_be_filled for block in self.blocks):
            write_blocks(self.document, texts)
            for picture in filter(None, (block.picture for block in self.blocks)):
                picture.write()
            self.blocks = [replace(block, state="updated") if block.new_text else block for block in self.blocks]


def check_markers(chapters: Sequence[Chapter], compiler: Compiler, run_all: RunAll, *, may_run: bool) -> None:
    for chapter in chapters:
        chapter.read_markers()
    work = [(chapter, request) for chapter in chapters for request in chapter.requests]

    # Run each distinct compile first. Otherwise the markers of one listing would fill the pool and block each other.
    shown = (request for _, request in work if request.marker.verb == "show" and (may_run or not request.needs_run))
    run_all(partial(_compile, compiler), list(dict.fromkeys(request.jobs[0] for request in shown)), "Compiling")

    tasks = [partial(check_block, request, chapter.document, compiler, may_run=may_run) for chapter, request in work]
    for (chapter, _), block in zip(work, run_all(lambda task: task(), tasks, "Checking"), strict=True):
        chapter.blocks.append(block)
    for chapter in chapters:
        chapter.blocks.sort(key=lambda block: block.marker.line)


def compile_listings(chapters: Sequence[Chapter], compiler: Compiler, run_all: RunAll, *, may_run: bool) -> None:
    code_index = CodeIndex([chapter.document for chapter in chapters])

    def judge(document: Document, verdicts: ChapterVerdicts, listing: Snippet) -> ListingResult:
        result = verdicts.judge(listing)
        return with_output(document, result, compiler) if may_run else result

    tasks = []
    for chapter in chapters:
        verdicts = ChapterVerdicts(chapter.document, code_index, compiler, chapter.requests)
        tasks += [partial(judge, chapter.document, verdicts, listing) for listing in chapter.document.listings]
    results = iter(run_all(lambda task: task(), tasks, "Compiling"))
    for chapter in chapters:
        chapter.results = [next(results) for _ in chapter.document.listings]
        chapter.checks = check_all_pasted(chapter.document, chapter.results, compiler.name)


def _compile(compiler: Compiler, job: Job) -> None:
    with contextlib.suppress(*SOURCE_ERRORS):  # each marker reports it, with its own line
        compiler.inspect(job)
