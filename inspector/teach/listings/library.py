"""All the code of a course: where a listing's missing parts are looked for."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from inspector.errors import InputError
from inspector.teach.listings.form import Form
from inspector.teach.read.course import Course
from inspector.teach.read.document import Document, Snippet
from inspector.teach.read.shapes import masked
from inspector.toolchain.sources import read_source

_MOST_FILES = 2000


class Entry:
    """A listing, or a source file of the course."""

    def __init__(self, text: str, document: Document | None, listing: Snippet | None, path: Path | None) -> None:
        self.text = text
        self.document = document
        self.listing = listing
        self.path = path

    @property
    def file_name(self) -> str:
        return Path(self.path or (self.listing and self.listing.name) or "").name

    @cached_property
    def form(self) -> Form:
        return Form(self.text)

    @cached_property
    def code(self) -> str:
        """With no space or comment."""
        return re.sub(r"\s+", "", masked(self.text))

    def label(self, reader: Document) -> str:
        """What a reader of that chapter knows it as."""
        if self.document is None or self.listing is None:
            return f"./{reader.course.name_of(self.path)}" if self.path else ""
        label = f"listing {self.document.listings.index(self.listing) + 1}"
        return label if self.document is reader else f"{label} of {self.document.path.name}"


class Library:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._chapters = {
            document: [Entry(listing.text, document, listing, None) for listing in document.listings]
            for document in documents
        }
        self._files = cache(_read_files)

    def entry_of(self, document: Document, listing: Snippet) -> Entry:
        return self._chapters[document][document.listings.index(listing)]

    def in_chapter(self, document: Document, listing: Snippet) -> list[Entry]:
        """The other listings: those above it from the nearest, since chapters revise code as they go, then the rest."""
        entries, index = self._chapters[document], document.listings.index(listing)
        return [*reversed(entries[:index]), *entries[index + 1 :]]

    def in_other_chapters(self, document: Document) -> Iterator[Entry]:
        chapters = [other for other in self._chapters if other.course is document.course]
        index = chapters.index(document)
        for chapter in reversed(chapters[:index]):
            yield from reversed(self._chapters[chapter])
        for chapter in chapters[index + 1 :]:
            yield from self._chapters[chapter]

    def files(self, document: Document) -> list[Entry]:
        """Those nearest to the document first."""
        files = self._files(document.course)
        return sorted(files, key=lambda entry: -len(os.path.commonpath([entry.path or "/", document.folder])))


def _read_files(course: Course) -> list[Entry]:
    entries = []
    for path in course.sources[:_MOST_FILES]:
        try:
            text = read_source(path)
        except InputError:  # nobody asked for this file
            continue
        entries.append(Entry(text, None, None, path))
    return entries
