"""Where the chapters' pages go, how they link to each other, and their index."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from inspector.api.file_kinds import PAGE_SUFFIXES
from inspector.errors import InputError
from inspector.render.html.index import IndexEntry, index_page
from inspector.teach.chapter import Chapter
from inspector.teach.output.page import page_of, tally_of, title_of

_INDEX = "index.html"


class Site:
    def __init__(self, paths: Sequence[Path], files: Sequence[Path], output: Path) -> None:
        """`files` are the documents that the user's `paths` lead to."""
        self.title = paths[0].resolve().name if len(paths) == 1 else "Chapters"
        self.index = output / _INDEX if len(paths) > 1 or paths[0].is_dir() else None
        if output.suffix.lower() in PAGE_SUFFIXES:
            if self.index:
                raise InputError(f"Several documents make several pages: give -o a folder, not {output}.")
            self.targets = {files[0]: output}
        elif output.suffix.lower() in (".md", ".txt") or output.is_file():
            raise InputError(f"-o takes FILE.html or a folder, not {output}. With no -o, markers are filled in place.")
        else:
            self.targets = _name_pages(files, output, reserved={_INDEX} if self.index else set())
        self.front_page = self.index or self.targets[files[0]]

    def iter_pages(self, chapters: Sequence[Chapter], toolkit: str) -> Iterator[tuple[Path, str]]:
        """Each page's path and its HTML."""
        for chapter in chapters:
            target = self.targets[chapter.document.path]
            links = {file.resolve(): _link(target, page) for file, page in self.targets.items()}
            yield target, page_of(chapter, toolkit, links, _link(target, self.index) if self.index else None)
        if self.index:
            entries = [self._entry(chapter) for chapter in chapters]
            yield self.index, index_page(self.title, "Each chapter, with its listings compiled and explained.", entries)

    def _entry(self, chapter: Chapter) -> IndexEntry:
        path = chapter.document.path
        has_surprise = any(outcome.is_surprise for outcome in chapter.outcomes)
        link = _link(self.front_page, self.targets[path])
        return IndexEntry(path.name, title_of(chapter), "", tally_of(chapter), has_surprise, link)


def _name_pages(files: Sequence[Path], output: Path, reserved: set[str]) -> dict[Path, Path]:
    """The pages keep the documents' folders."""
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


def _link(source: Path, target: Path) -> str:
    return quote(os.fsencode(os.path.relpath(target, source.parent)))
