"""A chapter's own text as HTML that can neither run script nor make a request."""

import base64
import mimetypes
import os.path
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from inspector.render.html.chapter import Heading
from inspector.teach.read.document import Document
from inspector.teach.read.markdown import markdown_parser

_LARGEST_IMAGE = 4 * 2**20
_KEPT = re.compile(
    r"[bisu]|em|strong|code|kbd|sub|sup|del|ins|mark|small|br|hr|p|pre|blockquote|[uod]l|li|d[td]|h[1-6]"
    r"|details|summary|table|thead|tbody|t[rhd]|figure|figcaption"
)
_UNWRAPPED = {"div", "span", "center", "font", "section", "picture", "source"}
_SAFE_SCHEMES = ("", "http", "https", "mailto")


class Prose(RendererHTML):
    """Each method that is named after a kind of token renders it."""

    def __init__(self, document: Document, pages: Mapping[Path, str]) -> None:
        """`pages` has the page of each chapter of this run, for the links between them."""
        super().__init__()
        self._document = document
        self._pages = pages
        self._anchors: Counter[str] = Counter()
        self.headings: list[Heading] = []

    def to_html(self, tokens: Sequence[Token]) -> Markup:
        return Markup(self.render(tokens, markdown_parser().options, {}))

    def html_block(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        sanitiser = _Sanitiser(self._document, self._pages)
        sanitiser.feed(tokens[idx].content)
        sanitiser.close()
        return "".join(sanitiser.pieces)

    html_inline = html_block

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return _embedded_image(self._document, str(tokens[idx].attrs["src"]), tokens[idx].content)

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return _opening_link(self._document, self._pages, str(tokens[idx].attrs["href"]))

    def heading_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        title = heading_text(tokens[idx + 1])
        anchor = re.sub(r"[^\w -]", "", title.lower()).strip().replace(" ", "-") or "section"  # as GitHub makes them
        namesakes = self._anchors[anchor]
        self._anchors[anchor] += 1
        if namesakes:
            anchor += f"-{namesakes}"
        self.headings.append(Heading(int(tokens[idx].tag[1]), title, anchor))
        return f'<{tokens[idx].tag} id="{anchor}">'

    def label(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return ""

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return '<table tabindex="0">'


def heading_text(inline: Token) -> str:
    return "".join(child.content for child in inline.children or () if child.type in ("text", "code_inline"))


def _opening_link(document: Document, pages: Mapping[Path, str], address: str) -> str:
    path, hash_mark, fragment = address.partition("#")
    scheme = re.match(r"[^/?#]*(?=:)", address)
    if scheme and scheme[0].lower() not in _SAFE_SCHEMES:
        return "<a>"
    page = pages.get((document.folder / unquote(path).replace("\0", "")).resolve()) if path and not scheme else None
    return str(Markup('<a href="{}">').format(page + hash_mark + fragment if page else address))


def _embedded_image(document: Document, address: str, description: str) -> str:
    """A picture that is not at hand becomes a link, since the page makes no request."""
    if not address.startswith("data:image/"):
        path = document.folder / unquote(address.partition("?")[0]).replace("\0", "")
        kind = mimetypes.guess_type(os.path.realpath(path))[0] or ""
        if not (kind.startswith("image/") and path.is_file() and path.stat().st_size <= _LARGEST_IMAGE):
            return f"{_opening_link(document, {}, address)}[picture: {escape(description or address)}]</a>"
        address = f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return str(Markup('<img src="{}" alt="{}">').format(address, description))


class _Sanitiser(HTMLParser):
    """Tags that only format are kept, with no attribute. Any other is shown as the text that it is."""

    def __init__(self, document: Document, pages: Mapping[Path, str]) -> None:
        super().__init__()
        self.document, self.pages = document, pages
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "img":
            self.pieces.append(_embedded_image(self.document, given.get("src", ""), given.get("alt", "")))
        elif tag == "a":
            self.pieces.append(_opening_link(self.document, self.pages, given["href"]) if "href" in given else "<a>")
        elif _KEPT.fullmatch(tag):
            self.pieces.append(f"<{tag}>")
        elif tag not in _UNWRAPPED:
            self.handle_data(self.get_starttag_text() or "")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" or _KEPT.fullmatch(tag):
            self.pieces.append(f"</{tag}>")
        elif tag not in _UNWRAPPED:
            self.handle_data(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        self.pieces.append(str(escape(data)))
