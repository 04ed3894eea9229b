"""Where the chapters' pages go, how they link to each other, and their index."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from inspector.api.file_kinds import PAGE_SUFFIXES
from inspector.errors import InputError
from inspector.render.html.chapter import Neighbours
from inspector.render.html.index import index_page
from inspector.render.index_entries import IndexEntry
from inspector.teach.chapter import Chapter
from inspector.teach.output.links import Links
from inspector.teach.output.metadata import title_of
from inspector.teach.output.order import reading_order
from inspector.teach.output.page import page_of, tally_of

_INDEX = "index.html"


class Site:
    def __init__(self, paths: Sequence[Path], files: Sequence[Path], output: Path) -> None:
        """`files` are the documents found under the command line's `paths`."""
        self.output = output
        self.title = paths[0].resolve().name if len(paths) == 1 else "Chapters"
        self.index = output / _INDEX if len(paths) > 1 or paths[0].is_dir() else None
        if output.suffix.lower() in PAGE_SUFFIXES:
            if self.index:
                raise InputError(f"With several documents, -o must be a folder, not {output}.")
            self.targets = {files[0]: output}
        elif output.suffix.lower() in (".md", ".txt") or output.is_file():
            raise InputError(f"-o takes FILE.html or a folder, not {output}. Without -o, markers are filled in place.")
        else:
            self.targets = _name_pages(files, output, reserved={_INDEX} if self.index else set())
        self.front_page = self.index or self.targets[files[0]]

    def iter_pages(self, chapters: Sequence[Chapter], toolkit: str) -> Iterator[tuple[Path, str]]:
        """Each page's path and its HTML."""
        links = Links({chapter.document: self.targets[chapter.document.path] for chapter in chapters})
        order = reading_order([chapter.document for chapter in chapters], links)
        chapters = sorted(chapters, key=lambda chapter: order.index(chapter.document))
        places = [(self.targets[chapter.document.path], title_of(chapter.document)) for chapter in chapters]
        index = (self.index, "All chapters") if self.index else None
        for chapter, *around in zip(chapters, [None, *places], [*places[1:], None], strict=False):
            document = chapter.document
            neighbours = (place and (links.between(document, place[0]), place[1]) for place in (index, *around))
            yield self.targets[document.path], page_of(chapter, toolkit, links, Neighbours(*neighbours))
        if self.index:
            entries = [self._entry(chapter) for chapter in chapters]
            yield self.index, index_page(self.title, "Each chapter, with its listings compiled and explained.", entries)

    def _entry(self, chapter: Chapter) -> IndexEntry:
        path = chapter.document.path
        has_failure = any(result.fails_unexpectedly for result in chapter.results)
        link = quote(os.fsencode(os.path.relpath(self.targets[path], self.output)))
        return IndexEntry(path.name, title_of(chapter.document), "", tally_of(chapter), has_failure, link)


def _name_pages(files: Sequence[Path], output: Path, reserved: set[str]) -> dict[Path, Path]:
    """Maps each document to its page, keeping the folder structure."""
    root = os.path.commonpath([os.path.abspath(file.parent) for file in files])  # noqa: PTH100 (links stay)
    taken = set(reserved)
    pages = {}
    for file in files:
        relative = Path(os.path.relpath(file, root))
        name = str(relative.with_suffix(".html"))
        while name.lower() in taken:  # index.md, or a.md beside a.txt
            name = f"{name.removesuffix('.html')}{relative.suffix or '-'}.html"
        taken.add(name.lower())
        pages[file] = output / name
    return pages
