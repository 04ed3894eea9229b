"""An index of a course's listings and source files, where an excerpt's missing definitions are looked up."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from inspector.errors import InputError
from inspector.teach.listings.structure import Structure
from inspector.teach.read.classify import masked
from inspector.teach.read.course import Course
from inspector.teach.read.document import Document, Snippet
from inspector.toolchain.sources import read_source

_MAX_FILES = 2000


class CodeEntry:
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
    def structure(self) -> Structure:
        return Structure(self.text)

    @cached_property
    def code(self) -> str:
        """The text without white space or comments."""
        return re.sub(r"\s+", "", masked(self.text))

    def label(self, reader: Document) -> str:
        """How the chapter `reader` refers to this entry."""
        if self.document is None or self.listing is None:
            return f"./{reader.course.name_of(self.path)}" if self.path else "the full listing"
        label = f"listing {self.document.listings.index(self.listing) + 1}"
        return label if self.document is reader else f"{label} of {self.document.path.name}"


class CodeIndex:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._chapters = {
            document: [CodeEntry(listing.text, document, listing, None) for listing in document.listings]
            for document in documents
        }
        self._files = cache(_read_files)

    def entry_of(self, document: Document, listing: Snippet) -> CodeEntry:
        return self._chapters[document][document.listings.index(listing)]

    def in_chapter(self, document: Document, listing: Snippet) -> list[CodeEntry]:
        """The chapter's other listings, nearest above first, because chapters revise code as they go."""
        entries, index = self._chapters[document], document.listings.index(listing)
        return [*reversed(entries[:index]), *entries[index + 1 :]]

    def in_other_chapters(self, document: Document) -> Iterator[CodeEntry]:
        chapters = [other for other in self._chapters if other.course.root == document.course.root]
        index = chapters.index(document)
        for chapter in reversed(chapters[:index]):
            yield from reversed(self._chapters[chapter])
        for chapter in chapters[index + 1 :]:
            yield from self._chapters[chapter]

    def files(self, document: Document) -> list[CodeEntry]:
        """The course's source files, nearest to the document first."""
        files = self._files(document.course)
        return sorted(files, key=lambda entry: -len(os.path.commonpath([entry.path or "/", document.folder])))


def _read_files(course: Course) -> list[CodeEntry]:
    entries = []
    for path in course.sources[:_MAX_FILES]:
        try:
            text = read_source(path)
        except InputError:  # an unreadable file is just not a candidate
            continue
        entries.append(CodeEntry(text, None, None, path))
    return entries
