"""Resolves links between chapters. Authors link to a chapter's source, to its built page or to a label."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote, unquote

from markdown_it.token import Token

from inspector.teach.read.document import Document
from inspector.teach.read.tokens import LABEL_LINK

_SAFE_SCHEMES = ("http", "https", "mailto")
_FRONT_PAGES = ("index", "readme")


class Links:
    def __init__(self, pages: Mapping[Document, Path]) -> None:
        self._pages = pages
        self._by_file = {document.path.resolve(): document for document in pages}
        self._by_route = {_route(path): document for path, document in reversed(self._by_file.items())}
        names = Counter(route.name for route in self._by_route)
        self._by_name = {route.name: document for route, document in self._by_route.items() if names[route.name] == 1}
        self._anchors = {document: dict(_iter_anchors(document)) for document in pages}

    @property
    def chapters(self) -> list[Document]:
        return list(self._pages)

    def to_chapter(self, document: Document, chapter: Document) -> str:
        return self.between(document, self._pages[chapter])

    def between(self, document: Document, page: Path) -> str:
        return quote(os.fsencode(os.path.relpath(page, self._pages[document].parent)))

    def href(self, document: Document, address: str) -> str | None:
        """The link's target on the page, or None if it is unsafe or broken."""
        if address.startswith(LABEL_LINK):
            return self._to_label(document, address.removeprefix(LABEL_LINK))
        if scheme := re.match(r"[^/?#]*(?=:)", address):
            return address if scheme[0].lower() in _SAFE_SCHEMES else None
        path, hash_mark, fragment = address.partition("#")
        if not path:
            return self._to_label(document, unquote(fragment)) or address
        if chapter := self.chapter_at(document, path):
            return self.to_chapter(document, chapter) + hash_mark + fragment
        file = file_at(document, path)
        if os.path.exists(file):  # noqa: PTH110 (it never raises)
            return self._to_file(document, file, path) + hash_mark + fragment
        return self._to_label(document, unquote(path)) or (address if "." in file.name else None)

    def chapter_at(self, document: Document, path: str) -> Document | None:
        return self.chapter_in(file_at(document, path))

    def chapter_in(self, file: Path) -> Document | None:
        if file in self._by_file or file.suffix.lower() not in ("", ".html", ".htm", ".md", ".rst"):
            return self._by_file.get(file) or self._by_route.get(file)
        # A generator may serve `_episodes/02-memory.md` as `/02-memory/`.
        return self._by_route.get(_route(file)) or (None if file.is_file() else self._by_name.get(_route(file).name))

    def _to_file(self, document: Document, file: Path, address: str) -> str:
        """From a page that is not in or beside the course, a relative path would spell out the author's folders."""
        root = document.course.root
        around = root if root == Path.home() else root.parent
        if file.is_relative_to(root) and self._pages[document].resolve().is_relative_to(around):
            return self.between(document, file)
        document.note(f"The link to {address} is kept as it is written.")
        return address

    def _to_label(self, document: Document, label: str) -> str | None:
        chapter_name, _, title = label.rpartition(":")  # as Sphinx labels sections by itself
        named = self._by_name.get(Path(chapter_name).name)
        for chapter in [named] if named else [document, *self._pages]:
            if anchor := self._anchors[chapter].get(anchor_of(title if named else label)):
                return f"{'' if chapter is document else self.to_chapter(document, chapter)}#{anchor}"
        return None


def heading_text(inline: Token) -> str:
    return "".join(child.content for child in inline.children or () if child.type in ("text", "code_inline"))


def anchor_of(title: str) -> str:
    """A heading's anchor, in GitHub's style."""
    return re.sub(r"[^\w -]", "", title.lower()).strip().replace(" ", "-") or "section"


def label_anchor(label: Token) -> str:
    return f"label-{anchor_of(label.meta['label'])}"


def _iter_anchors(document: Document) -> Iterator[tuple[str, str]]:
    """Yields each link target and its anchor. Headings come last, so that they override labels of the same name."""
    for token in document.tokens:
        if token.type == "label":
            yield anchor_of(token.meta["label"]), label_anchor(token)
    for token, inline in pairwise(document.tokens):
        if token.type == "heading_open":
            yield (anchor := anchor_of(heading_text(inline))), anchor


def file_at(document: Document, path: str) -> Path:
    course, name = document.course, unquote(path.partition("?")[0]).replace("\0", "")
    folder = course.top if name.startswith("/") else document.folder
    return Path(os.path.realpath(folder / name.lstrip("/")))


def _route(file: Path) -> Path:
    """A key that is the same for `a.md`, `a.html` and `a/index.md`."""
    return file.parent if file.stem.lower() in _FRONT_PAGES else file.parent / file.stem
