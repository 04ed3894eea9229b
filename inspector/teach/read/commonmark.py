"""Markdown as tokens that keep their line numbers."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"(?:---[ \t]*\n(?=[\w#]).*?\n(?:---|\.\.\.)|\+\+\+[ \t]*\n.*?\n\+\+\+)[ \t]*$", re.S | re.M)
_ADMONITION = re.compile(r"""(?:!!!|\?\?\?\+?|===\+?) +(?=["\w])([\w -]*?) *(?:"(.*)")?\s*""")
_ALERT = re.compile(r"\A\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]", re.I)
_BODY_INDENT = 4


@cache
def markdown_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.block.ruler.before("fence", "admonition", _admonition)
    parser.block.ruler.at("reference", _link_definition)
    parser.core.ruler.before("inline", "alert", _title_alerts)
    return parser


def parse_markdown(text: str) -> list[Token]:
    if front_matter := _FRONT_MATTER.match(text):
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    return markdown_parser().parse(text)


def first_line(token: Token) -> int:
    """Counted from 1. A token that only closes another is on none, which is 0."""
    return token.map[0] + 1 if token.map else 0


def _link_definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """CommonMark would take the footnote `[^1]: Ibid.` for one, and drop its text."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and reference(state, start, end, silent)


def _title_alerts(state: StateCore) -> None:
    """GitHub's `> [!NOTE]`."""
    for opening, inline in zip(state.tokens, state.tokens[2:], strict=False):
        if opening.type == "blockquote_open" and inline.type == "inline":
            inline.content = _ALERT.sub(lambda alert: f"**{alert[1].capitalize()}:**", inline.content)


def _admonition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """MkDocs' `!!! note` and `=== "Tab"`. CommonMark would take their indented listings and markers for text."""
    heading = _ADMONITION.fullmatch(state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]])
    if not heading or state.is_code_block(start):
        return False
    if silent:
        return True
    state.push("blockquote_open", "blockquote", 1)
    state.push("paragraph_open", "p", 1)
    kind, title = heading.groups()
    inline = state.push("inline", "", 0)
    inline.content = f"**{title or kind.capitalize()}**"
    inline.map = [start, start + 1]
    inline.children = []
    state.push("paragraph_close", "p", -1)
    state.line = start + 1
    state.blkIndent += _BODY_INDENT
    state.md.block.tokenize(state, start + 1, end)
    state.blkIndent -= _BODY_INDENT
    state.push("blockquote_close", "blockquote", -1)
    return True
