"""Renders a chapter's text as HTML that cannot run scripts or make requests."""

import base64
import mimetypes
import os.path
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html.parser import HTMLParser
from pathlib import Path

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from inspector.render.html.chapter import Heading
from inspector.teach.output.links import Links, anchor_of, file_at, heading_text, label_anchor
from inspector.teach.output.mathml import to_mathml
from inspector.teach.output.metadata import title_of
from inspector.teach.output.order import toctree_entries
from inspector.teach.read.document import Document
from inspector.teach.read.markdown import markdown_parser

_LARGEST_IMAGE = 4 * 2**20
_KEPT = re.compile(
    r"[bisu]|em|strong|code|kbd|sub|sup|del|ins|mark|small|br|hr|p|pre|blockquote|[uod]l|li|d[td]|h[1-6]"
    r"|details|summary|table|thead|tbody|t[rhd]|figure|figcaption"
)
_UNWRAPPED = {"div", "span", "center", "font", "section", "picture", "source"}


class Prose(RendererHTML):
    """Each method that is named after a kind of token renders it."""

    def __init__(self, document: Document, links: Links) -> None:
        super().__init__()
        self._document = document
        self._links = links
        self._open_tabs = _first_tabs(document)
        self._anchors: Counter[str] = Counter()
        self.headings: list[Heading] = []

    def to_html(self, tokens: Sequence[Token]) -> Markup:
        return Markup(self.render(tokens, markdown_parser().options, {}))

    def html_block(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        sanitiser = _Sanitiser(self._document, self._links)
        sanitiser.feed(tokens[idx].content)
        sanitiser.close()
        return "".join(sanitiser.pieces)

    html_inline = html_block

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        attrs = {name: str(value) for name, value in tokens[idx].attrs.items()}
        return _embedded_image(self._document, self._links, {**attrs, "alt": tokens[idx].content})

    def math_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        latex = tokens[idx].content.strip()
        if mathml := to_mathml(latex, is_block=tokens[idx].type == "math_inline_double"):
            return mathml
        self._document.note(f"The formula `{' '.join(latex.split())}` is not understood, and is shown as text.")
        return f"<code>{escape(latex)}</code>"

    math_inline_double = math_inline

    def footnote_ref(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        name = tokens[idx].meta["label"]
        return f'<sup><a href="#footnote-{anchor_of(name)}">[{escape(name)}]</a></sup>'

    def footnote_reference_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        name = tokens[idx].meta["label"]
        return f'<div class="footnote" id="footnote-{anchor_of(name)}"><span>[{escape(name)}]</span><div>'

    def footnote_reference_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "</div></div>"

    def toctree(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        document, links, settings = self._document, self._links, tokens[idx].meta["options"]
        if "hidden" in settings:
            return ""
        items = []
        for title, target, chapter in toctree_entries(tokens[idx], document, links):
            href = links.to_chapter(document, chapter) if chapter else links.href(document, target)
            items.append(
                f"<li>{_opening_link(href)}{escape(title or (title_of(chapter) if chapter else target))}</a></li>"
            )
        caption = f"<p>{escape(settings['caption'])}</p>" if "caption" in settings else ""
        return f"{caption}<ul>{''.join(items)}</ul>"

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return _opening_link(self._links.href(self._document, str(tokens[idx].attrs["href"])))

    def heading_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        title = heading_text(tokens[idx + 1])
        anchor = anchor_of(title)
        duplicates = self._anchors[anchor]
        self._anchors[anchor] += 1
        if duplicates:
            anchor += f"-{duplicates}"
        self.headings.append(Heading(int(tokens[idx].tag[1]), title, anchor))
        return f'<{tokens[idx].tag} id="{anchor}">'

    def label(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f'<span id="{label_anchor(tokens[idx])}"></span>'

    def tab_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        row = '<div class="tabs">' if _is_first_tab(tokens, idx) else ""
        state = " open" if id(tokens[idx]) in self._open_tabs else ""
        return f'{row}<details class="fold"{state}><summary>{escape(tokens[idx].attrs["title"])}</summary><div>'

    def tab_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "</div></details>" + ("</div>" if _is_last_tab(tokens, idx) else "")

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return '<table tabindex="0">'


def _opening_link(href: str | None) -> str:
    return str(Markup('<a href="{}">').format(href)) if href else "<a>"


def _first_tabs(document: Document) -> set[int]:
    """The `id` of the tab token to open in each tab set: the first with a listing, or else the first."""
    listings = {listing.token_index for listing in document.listings}
    rows: list[list[Token]] = []  # that are open here, each with its tabs so far
    chosen: dict[int, Token] = {}
    settled = set()
    for index, token in enumerate(document.tokens):
        if token.type == "tab_open":
            if _is_first_tab(document.tokens, index):
                rows.append([])
                chosen[id(token)] = token
            rows[-1].append(token)
        elif token.type == "tab_close" and _is_last_tab(document.tokens, index):
            rows.pop()
        for row in rows:
            if index in listings and id(row[0]) not in settled:
                settled.add(id(row[0]))
                chosen[id(row[0])] = row[-1]
    return set(map(id, chosen.values()))


def _is_first_tab(tokens: Sequence[Token], index: int) -> bool:
    return index == 0 or tokens[index - 1].type != "tab_close"


def _is_last_tab(tokens: Sequence[Token], index: int) -> bool:
    return index + 1 == len(tokens) or tokens[index + 1].type != "tab_open"


def _embedded_image(document: Document, links: Links, attrs: Mapping[str, str]) -> str:
    """Embeds a local image. Any other image becomes a link, because the page makes no requests."""
    address, description = attrs.get("src", ""), attrs.get("alt", "")
    if not address.startswith("data:image/"):
        path = file_at(document, address)
        kind = mimetypes.guess_type(path)[0] or ""
        is_local = kind.startswith("image/") and os.path.isfile(path)  # noqa: PTH113
        if is_local and not document.course.holds(path):
            document.note(f"The image {address} is outside the course's folder. To embed it, name its folder with -I.")
            return f"[image: {escape(description or Path(address).name)}]"
        if not (is_local and path.stat().st_size <= _LARGEST_IMAGE):
            return f"{_opening_link(links.href(document, address))}[image: {escape(description or address)}]</a>"
        address = f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return str(Markup('<img src="{}" alt="{}" style="{}">').format(address, description, _size_style(attrs)))


def _size_style(attrs: Mapping[str, str]) -> str:
    if width := re.fullmatch(r"([\d.]+) ?(%|px|em|rem|cm|mm|in|pt)?", attrs.get("width", "")):
        return f"width:{width[1]}{width[2] or 'px'}"
    scale = re.fullmatch(r"(\d+) ?%?", attrs.get("scale", ""))
    return f"zoom:{scale[1]}%" if scale else ""


class _Sanitiser(HTMLParser):
    """Keeps formatting tags, without their attributes, and escapes all other tags."""

    def __init__(self, document: Document, links: Links) -> None:
        super().__init__()
        self.document, self.links = document, links
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "img":
            self.pieces.append(_embedded_image(self.document, self.links, given))
        elif tag == "a":
            self.pieces.append(_opening_link(given.get("href") and self.links.href(self.document, given["href"])))
        elif tag == "ol" and given.get("start", "").isdecimal():
            self.pieces.append(f'<ol start="{given["start"]}">')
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
