"""The Sphinx extension: `extensions = ["inspector.sphinx"]`.

Listings are taken from the doctrees, so every parser, include and directive that the site uses has already run.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from docutils import nodes
from markdown_it.token import Token
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import SphinxError
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata
from sphinx.writers.html5 import HTML5Translator

from inspector import __version__
from inspector.cli.batch import run_all
from inspector.errors import InputError, InspectorError
from inspector.render.html.embedded import site_assets
from inspector.teach.plugins import SiteAnnotator, SiteOptions
from inspector.teach.read import tokens as make
from inspector.teach.read.classify import file_name_in
from inspector.teach.read.document import Document
from inspector.teach.read.includes import Origin
from inspector.toolchain.sources import read_source

_KEY = "cuinspect_block"  # identifies a code block in every copy of its doctree

_log = logging.getLogger(__name__)


class Card(nodes.General, nodes.Element):
    """Holds the code block that it replaces, so that the site's search still finds the code."""


class _Extension:
    def __init__(self) -> None:
        self._html: dict[str, str] = {}

    def annotate(self, app: Sphinx, env: BuildEnvironment) -> list[str]:
        """Returns the pages to write again. That is all with a card, since a header may have changed."""
        if not _shows_cards(app):
            return []
        given = {name: app.config[f"cuinspect_{name}"] for name in SiteOptions.__struct_fields__}
        try:
            settings = {name: value for name, value in given.items() if value is not None}
            annotator = SiteAnnotator(settings, Path(app.confdir), Path(app.srcdir))
            documents = {name: document for name in sorted(env.all_docs) if (document := _read(env, name, annotator))}
            chapters = annotator.annotate(list(documents.values()), run_all)
        except InspectorError as error:
            raise SphinxError(f"cuinspect: {error}") from error
        for block in (block for blocks in chapters for block in blocks):
            node = block.token.meta["node"]
            self._html[node[_KEY]] = block.html
            for warning in block.warnings:
                _log.warning(warning, location=node, type="cuinspect", subtype="listing")
            for remark in block.remarks:
                _log.info(remark, location=node)
        return [name for name, blocks in zip(documents, chapters, strict=True) if any(block.html for block in blocks)]

    def insert_cards(self, app: Sphinx, doctree: nodes.document, docname: str) -> None:
        for block in list(doctree.findall(nodes.literal_block)):
            if html := self._html.get(block.get(_KEY, "")):
                card = Card(html=html)
                block.replace_self(card)
                card += block


def setup(app: Sphinx) -> ExtensionMetadata:
    for name in SiteOptions.__struct_fields__:
        app.add_config_value(f"cuinspect_{name}", None, "html")
    extension = _Extension()
    app.add_node(Card, html=(_write_card, None))
    app.connect("builder-inited", _add_assets)
    app.connect("doctree-read", _number_blocks)
    app.connect("env-updated", extension.annotate)
    app.connect("doctree-resolved", extension.insert_cards)
    return {"version": __version__, "env_version": 1, "parallel_read_safe": True, "parallel_write_safe": True}


def _shows_cards(app: Sphinx) -> bool:
    return app.builder.format == "html" and app.builder.name != "epub"


def _add_assets(app: Sphinx) -> None:
    if _shows_cards(app):
        folder = Path(app.outdir, "_static")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in site_assets().items():
            (folder / name).write_text(text, encoding="utf-8")
        app.add_css_file("cuinspect.css")
        app.add_js_file("cuinspect.js")


def _number_blocks(app: Sphinx, doctree: nodes.document) -> None:
    for number, block in enumerate(doctree.findall(nodes.literal_block)):
        block[_KEY] = f"{app.env.docname}:{number}"


def _write_card(translator: HTML5Translator, card: Card) -> None:
    translator.body.append(f"{translator.starttag(card, 'div')}{card['html']}</div>")
    raise nodes.SkipNode


def _read(env: BuildEnvironment, name: str, annotator: SiteAnnotator) -> Document | None:
    tokens = _DoctreeReader(env.config.highlight_language).iter_tokens(env.get_doctree(name))
    try:
        return Document(Path(env.doc2path(name)), "", annotator.course, list(tokens))
    except InputError as error:
        _log.warning(str(error), type="cuinspect", subtype="page")
        return None


class _DoctreeReader:
    """Reduces a doctree to what verdicts depend on: code, the text and headings around it, tabs, and setup comments."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._row = 0

    def iter_tokens(self, node: nodes.Element) -> Iterator[Token]:
        row = self._row = max(self._row, (node.line or 0) - 1)  # an included file must not send it backwards
        match node:
            case addnodes.highlightlang():
                self._language = node["lang"]
            case nodes.literal_block() if _KEY in node:
                self._row += 1
                yield self._code(node, row)
            case nodes.raw():
                self._row += node.astext().count("\n") + 1
                yield Token("html_block", "", 0, map=[row, self._row], content=node.astext())
            case nodes.title() | nodes.paragraph():
                self._row += 1
                text = "".join(f"`{n.astext()}`" if isinstance(n, nodes.literal) else n.astext() for n in node.children)
                yield from make.element("heading" if isinstance(node, nodes.title) else "paragraph", "p", text, row)
            case _:
                children = (child for child in node.children if isinstance(child, nodes.Element))
                inside = [token for child in children for token in self.iter_tokens(child)]
                yield from make.tab(title, inside, row) if (title := _tab_title(node)) else inside

    def _code(self, block: nodes.literal_block, row: int) -> Token:
        text, language = block.astext().rstrip("\n"), block.get("language") or self._language
        path = Path(block["source"]) if "source" in block else None
        caption = block.parent.children[0].astext() if block.parent.get("literal_block") else ""
        highlighting: dict[str, list[int]] = block.get("highlight_args", {})
        lines = ",".join(map(str, highlighting.get("hl_lines", ())))
        meta: dict[str, Any] = {"node": block, "is_flat": True, "options": {"emphasize-lines": lines}}
        meta |= {"name": file_name_in(caption) or (path and path.name), "origin": path and _origin(text, path)}
        if language == "default":
            language = path.suffix[1:] if path else ""
        return make.verbatim(text, language, row, **meta)


def _tab_title(node: nodes.Element) -> str:
    if node.get("design_component") == "tab-item":  # sphinx-design
        return node.children[0].astext()
    if node.get("role") == "tabpanel":  # sphinx-tabs lists the titles first, and then the panels
        titles = node.parent.children[0].children
        return titles[node.parent.index(node) - 1].astext()
    return ""


def _origin(shown: str, path: Path) -> Origin | None:
    """Finds which lines of its file a `literalinclude` shows. None if it adds lines of its own."""
    try:
        text = read_source(path)
    except InputError:
        return None
    wanted, whole = ([line.strip() for line in each.split("\n")] for each in (shown, text))
    runs = SequenceMatcher(None, wanted, whole, autojunk=False).get_matching_blocks()
    numbers = tuple(run.b + offset + 1 for run in runs for offset in range(run.size))
    return Origin(text, numbers, path) if len(numbers) == len(wanted) else None
