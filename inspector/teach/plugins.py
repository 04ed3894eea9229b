"""What the Sphinx extension and the MkDocs plug-in share: their options, their warnings and their cards."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec
from markdown_it.token import Token

from inspector.errors import InputError
from inspector.formats.nvcc.flags import from_folder
from inspector.model.capture import DEFAULT_TIMEOUT
from inspector.model.record import Record
from inspector.render.html.chapter import PlainBlocks
from inspector.render.html.embedded import cards_html
from inspector.teach.chapter import Chapter, RunAll, compile_listings
from inspector.teach.compile.as_shown import include_paths
from inspector.teach.compile.compiler import Compiler
from inspector.teach.listings.results import ListingResult
from inspector.teach.output.cards import cards_of
from inspector.teach.output.listing_views import VIEW_NAMES
from inspector.teach.read.course import Course
from inspector.teach.read.document import Document


class SiteOptions(Record, forbid_unknown_fields=True):
    archs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    views: tuple[str, ...] = VIEW_NAMES
    run: bool = False
    toolkit: str = ""


class CodeBlock(Record):
    """A code block of the site, and what cuinspect has to say about it."""

    token: Token
    html: str  # replaces the block, unless it is empty
    warnings: list[str]
    remarks: list[str]


class SiteAnnotator:
    def __init__(self, settings: dict[str, object], config_folder: Path, pages_folder: Path) -> None:
        """Paths in `settings` are relative to `config_folder`. The settings are trusted, as a command line is."""
        try:
            self._options = msgspec.convert(settings, SiteOptions)
        except msgspec.ValidationError as error:
            raise InputError(f"Invalid option: {error}.") from error
        if unknown := sorted(set(self._options.views) - set(VIEW_NAMES)):
            raise InputError(f"There is no view `{unknown[0]}`. Choose from {', '.join(VIEW_NAMES)}.")
        self._flags = from_folder(self._options.flags, config_folder)
        self._toolkit = config_folder / self._options.toolkit if self._options.toolkit else None
        self.course = Course(pages_folder, None, [config_folder, *include_paths(self._flags)])

    def annotate(self, documents: Sequence[Document], run_all: RunAll) -> list[list[CodeBlock]]:
        """The code blocks of each document. All are compiled together, since one may use another's definitions."""
        chapters = [Chapter(document) for document in documents]
        for chapter in chapters:
            chapter.read_markers()
        compiler = Compiler(self._options.archs, self._flags, self._toolkit, cache=True, timeout=DEFAULT_TIMEOUT)
        compile_listings(chapters, compiler, run_all, may_run=self._options.run)
        return [list(self._iter_blocks(chapter, compiler.name)) for chapter in chapters]

    def _iter_blocks(self, chapter: Chapter, toolkit: str) -> Iterator[CodeBlock]:
        cards, tokens = cards_of(chapter, toolkit, self._options.views), chapter.document.tokens
        results = {result.listing.token_index: result for result in chapter.results}
        # Python code with CUDA in its strings is one block of the site, and several snippets.
        for _, group in groupby(sorted(cards), key=lambda index: id(tokens[index].meta.get("whole", tokens[index]))):
            indexes = list(group)
            parts = [cards[index] for index in indexes]
            judged = [results[index] for index in indexes if index in results]
            yield CodeBlock(
                tokens[indexes[0]].meta.get("whole", tokens[indexes[0]]),
                "" if all(isinstance(part, PlainBlocks) for part in parts) else cards_html(parts),
                list(filter(None, map(_warning, judged))),
                [remark for result in judged for remark in result.remarks],
            )


def _warning(result: ListingResult) -> str | None:
    if result.problem:
        return f"This listing was not checked. {result.reason}"
    if not result.fails_unexpectedly:
        return None
    if not (result.inspection and result.inspection.errors):
        return result.reason
    error = result.inspection.errors[0]
    where = f" on its line {error.at.line}" if error.at and error.at.file == result.inspection.name else ""
    return f"This listing does not compile{where}: {error.message}."
