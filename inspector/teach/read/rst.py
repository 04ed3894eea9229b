"""reStructuredText, which docutils parses. Sphinx and its extensions are not loaded, so any directive is accepted."""

import re
from collections.abc import Iterator
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import directives, roles
from markdown_it.token import Token

from inspector.teach.read import tokens as make
from inspector.teach.read.directives import directive_tokens, is_titled, read_directive
from inspector.teach.read.includes import Includer

_DIRECTIVE_NAME = re.compile(r"\.\. +(?:\|[^|\n]+\| +)?([\w:+.-]+?) ?::(?!\S)")
_ROLE_NAME = re.compile(r":([\w:+.-]{1,40}):`")
_LEFT_TO_DOCUTILS = {"list-table", "csv-table", "table", "replace", "unicode"}
_BLOCKS = {
    "bullet_list": ("bullet_list", "ul"),
    "enumerated_list": ("ordered_list", "ol"),
    "list_item": ("list_item", "li"),
    "block_quote": ("blockquote", "blockquote"),
    "definition_list": ("dl", "dl"),
    "field_list": ("dl", "dl"),
    "definition": ("dd", "dd"),
    "field_body": ("dd", "dd"),
    "table": ("table", "table"),
    "row": ("tr", "tr"),
}
_CELL_SPANS = {"morecols": "colspan", "morerows": "rowspan"}
_TEXTS = {"term": ("dt", "dt"), "field_name": ("dt", "dt")}
_SPANS = {"emphasis": "em", "title_reference": "em", "strong": "strong", "subscript": "sub", "superscript": "sup"}
_DROPPED = (nodes.comment, nodes.substitution_definition, nodes.colspec, nodes.pending)


class _Held(nodes.General, nodes.Element):
    """A directive, with its body parsed."""


class _AnyDirective(rst.Directive):
    has_content = True  # and no arguments, so that docutils hands over everything after the `::`

    def run(self) -> list[nodes.Node]:
        row = self.lineno - 1
        skipped = int(self.content_offset == row and bool(self.content) and is_titled(self.name))
        argument = self.content[0] if skipped else ""
        directive = read_directive(
            self.name, argument, list(self.content)[skipped:], row, self.content_offset + skipped
        )
        held = _Held(directive=directive)
        if directive.holds_markup:
            body = self.content[directive.body_row - self.content_offset :]
            self.state.nested_parse(body, directive.body_row, held)
        return [held]


def _any_role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[nodes.Node], list[nodes.Node]]:
    return [nodes.inline(raw, utils.unescape(text, restore_backslashes=True), role=name)], []


def parse_rst(text: str, includer: Includer) -> list[Token]:
    for name in {name.lower() for name in _DIRECTIVE_NAME.findall(text)} - _LEFT_TO_DOCUTILS:
        directives.register_directive(name, _AnyDirective)
    for name in set(_ROLE_NAME.findall(text)):
        roles.register_local_role(name, _any_role)  # type: ignore[arg-type]
    settings = frontend.get_default_settings(rst.Parser)
    settings.report_level = settings.halt_level = utils.Reporter.SEVERE_LEVEL + 1
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.line_length_limit = len(text)
    tree = utils.new_document("chapter", settings)
    rst.Parser().parse(text, tree)
    return _Converter(tree, includer).blocks(tree, depth=0)


class _Converter:
    def __init__(self, tree: nodes.document, includer: Includer) -> None:
        self.tree = tree
        self.includer = includer
        self.addresses = {
            name: target.get("refuri") for target in tree.findall(nodes.target) for name in target["names"]
        }
        self.row = 0  # docutils gives no line to some nodes

    def blocks(self, parent: nodes.Element, depth: int) -> list[Token]:
        children = (node for node in parent.children if isinstance(node, nodes.Element))
        return [token for node in children if not isinstance(node, _DROPPED) for token in self._block(node, depth)]

    def _block(self, node: nodes.Element, depth: int) -> list[Token]:
        if isinstance(node, nodes.TextElement) and node.line:
            self.row = node.line - 1
        row, name = self.row, node.tagname
        match node:
            case _Held():
                self.row = node["directive"].row
                return directive_tokens(node["directive"], self.blocks(node, depth), self.includer)
            case nodes.system_message():
                return self._unparsed(node)
            case nodes.section():
                return self.blocks(node, depth + 1)
            case nodes.title() if isinstance(node.parent, nodes.section):
                return make.enclosed("heading", f"h{min(depth, 6)}", [self._inline(node)], row)
            case nodes.title():
                return make.enclosed("caption", "caption", [self._inline(node)], row)
            case nodes.literal_block() | nodes.doctest_block():
                return [make.verbatim(node.astext(), "", row)]
            case nodes.target():
                return [] if node.get("refuri") else [make.label(label, row) for label in node["names"]]
            case nodes.transition():
                return [Token("hr", "hr", 0, block=True)]
            case nodes.TextElement():
                return make.enclosed(*_TEXTS.get(name, ("paragraph", "p")), [self._inline(node)], row)
            case nodes.entry():
                tag = "th" if isinstance(node.parent.parent, nodes.thead) else "td"
                spans = {span: str(node[more] + 1) for more, span in _CELL_SPANS.items() if more in node}
                return make.enclosed(tag, tag, self.blocks(node, depth), row, **spans)
        attrs = {"start": str(node["start"])} if "start" in node else {}
        inside = self.blocks(node, depth)
        return make.enclosed(*_BLOCKS[name], inside, row, **attrs) if name in _BLOCKS else inside

    def _unparsed(self, message: nodes.system_message) -> list[Token]:
        """Shows the source of what docutils rejected, such as a malformed table, and tells the author."""
        summary = message.children[0].astext().split("\n")[0]
        sources = [block.astext() for block in message.findall(nodes.literal_block)]
        is_error = message["level"] >= utils.Reporter.ERROR_LEVEL
        if not is_error and (not sources or summary.startswith("Title")):  # docutils has kept the content
            return []
        row = (message.get("line") or self.row + 1) - 1
        self.includer.note(f"docutils reports: {summary} The text from line {row + 1} is shown as it is.", row)
        return [make.verbatim(source, "text", row) for source in sources]

    def _inline(self, node: nodes.Element) -> Token:
        return make.inline_token(list(self._iter_spans(node)), self.row)

    def _iter_spans(self, parent: nodes.Element) -> Iterator[Token]:
        for node in parent.children:
            match node:
                case nodes.literal():
                    yield Token("code_inline", "code", 0, content=node.astext())
                case nodes.inline() if "role" in node:
                    yield from make.role(node["role"], node.astext())
                case nodes.reference():
                    name = node.get("refname", "")
                    address = node.get("refuri") or self.addresses.get(name) or make.LABEL_LINK + name
                    yield from make.span("link", "a", self._iter_spans(node), href=address)
                case nodes.substitution_reference() if meant := self.tree.substitution_defs.get(node["refname"]):
                    yield make.text_token(meant.astext())
                case nodes.Element() if tag := _SPANS.get(node.tagname):
                    yield from make.span(tag, tag, self._iter_spans(node))
                case nodes.footnote_reference() | nodes.citation_reference():
                    yield make.text_token(f"[{node.astext() or node.get('refname', '*')}]")
                case _:
                    yield make.text_token(node.astext())
