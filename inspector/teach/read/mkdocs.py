"""MkDocs' admonitions, tabs and snippets.

=== "CUDA"
    --8<-- "examples/add.cu:3:9"
"""

import re

from markdown_it.rules_block import StateBlock

from inspector.teach.read.includes import Include, between
from inspector.teach.read.tokens import admonition, folded, tab

_BOX = re.compile(r"""(!!!|\?\?\?|===)\+? +(?=["\w])([\w -]*?) *(?:"(.*)")?\s*""")
_BOXES = {"!!!": admonition, "???": folded, "===": tab}
_BODY_INDENT = 4
_SNIPPET = re.compile(
    r"""\s*(?:-+8<-+\s+["']|\{!>?\s*)([^:"'!]+?)(?::(?:([\d:,]{1,80})|([\w-]+)))?(?:["']|\s*!\})\s*"""
)


def read_include(line: str) -> Include | None:
    if not (found := _SNIPPET.fullmatch(line)):
        return None
    name, lines, section = found.groups(default="")
    return Include(
        name,
        lines=tuple(between(*f"{part}:".split(":")[:2]) for part in lines.split(",")),
        after=section and rf"8<-+ *\[start:{section}\]",
        before=section and rf"8<-+ *\[end:{section}\]",
        elsewhere=(".", "docs"),
    )


def box_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """CommonMark would take a box's indented listings and markers for text."""
    heading = _BOX.fullmatch(state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]])
    if not heading or state.is_code_block(start):
        return False
    if silent:
        return True
    sign, kind, title = heading.groups()
    *opening, closing = _BOXES[sign](title or kind.capitalize(), [], start)
    for token in opening:
        token.children = token.children and []  # the parser fills them in from its content
    state.tokens += opening
    state.line = start + 1
    state.blkIndent += _BODY_INDENT
    state.level += 1
    state.md.block.tokenize(state, start + 1, end)
    state.level -= 1
    state.blkIndent -= _BODY_INDENT
    state.tokens.append(closing)
    return True
