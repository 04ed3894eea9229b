"""The reading order of a course's chapters, from its table of contents."""

import os
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

from inspector.teach.output.links import Links
from inspector.teach.read.document import Document
from inspector.teach.read.formats import TEXT_SUFFIXES

_INDEXES = ("SUMMARY", "index", "README")


def reading_order(documents: Sequence[Document], links: Links) -> list[Document]:
    """The chapters of the table of contents, and then any others in file-name order."""
    return list(dict.fromkeys([*listed_chapters(documents, links), *documents]))


def listed_chapters(documents: Sequence[Document], links: Links) -> list[Document]:
    """The chapters that the site's navigation, its toctrees or its index name, depth first."""
    order: dict[Document, None] = {}
    courses = dict.fromkeys(document.course for document in documents)
    listed = [links.chapter_in(path) for course in courses for path in course.navigation]
    indexes = sorted(
        filter(_is_index, documents), key=lambda index: (len(index.folder.parts), _INDEXES.index(index.path.stem))
    )
    roots = [document for document in (*indexes, *documents) if _toctrees(document)]
    linked = [chapter for index in indexes if not roots for chapter in _linked_chapters(index, links)]
    pending = [*filter(None, listed), *roots, *linked][::-1]
    while pending:
        if (document := pending.pop()) not in order:
            order[document] = None
            entries = [entry for toctree in _toctrees(document) for entry in toctree_entries(toctree, document, links)]
            pending += [chapter for _, _, chapter in reversed(entries) if chapter]
    return list(order)


def stray_text_files(documents: Sequence[Document]) -> list[Document]:
    """The text files that have no listing or marker, and that no index names. They may be anything, such as grades."""
    links = Links({document: document.path for document in documents})
    named = set(listed_chapters(documents, links))
    named.update(chapter for index in filter(_is_index, documents) for chapter in _link_targets(index, links))
    texts = (document for document in documents if document.path.suffix.lower() in TEXT_SUFFIXES)
    return [text for text in texts if not (text.listings or text.markers or text in named or text.path.stem == "index")]


def _is_index(document: Document) -> bool:
    return document.path.stem in _INDEXES


def toctree_entries(toctree: Token, document: Document, links: Links) -> list[tuple[str, str, Document | None]]:
    """Each entry's explicit title, its target as written, and the chapter that it names."""
    entries: list[tuple[str, str, Document | None]] = []
    for entry in toctree.content.splitlines():
        title, _, target = entry.removesuffix(">").rpartition("<")
        if "glob" in toctree.meta["options"] and not title and not set("*?[").isdisjoint(target):
            taken = [document, *(chapter for _, _, chapter in entries)]
            entries += [
                ("", name, chapter) for name, chapter in _iter_glob(target, document, links) if chapter not in taken
            ]
        else:
            entries.append(
                (title.strip(), target, document if target == "self" else links.chapter_at(document, target))
            )
    return entries[::-1] if "reversed" in toctree.meta["options"] else entries


def _iter_glob(pattern: str, document: Document, links: Links) -> Iterator[tuple[str, Document]]:
    from sphinx.util.matching import patfilter

    folder = document.course.top if pattern.startswith("/") else document.folder
    sources = (each for each in links.chapters if each.path.suffix in (".rst", ".md", ".ipynb", document.path.suffix))
    chapters = {os.path.relpath(each.path.resolve().with_suffix(""), folder): each for each in sources}
    return ((name, chapters[name]) for name in sorted(patfilter(chapters, pattern.lstrip("/"))))


def _toctrees(document: Document) -> list[Token]:
    return [token for token in document.tokens if token.type == "toctree"]


def _linked_chapters(index: Document, links: Links) -> list[Document]:
    """The index and the chapters that it links to, if it has enough links to be a table of contents."""
    linked = _link_targets(index, links)
    return [index, *linked] if len(linked) > 1 or index.path.stem == "SUMMARY" else []


def _link_targets(index: Document, links: Links) -> list[Document]:
    spans = (span for token in index.tokens for span in token.children or () if span.type == "link_open")
    addresses = (str(span.attrs["href"]).partition("#")[0] for span in spans)
    return list(filter(None, (links.chapter_at(index, path) for path in addresses if path and ":" not in path)))
