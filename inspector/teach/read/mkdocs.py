"""MkDocs' admonitions and tabs, and the includes of markdown-include.

=== "CUDA"
    {!examples/add.cu!}
"""

import re

from markdown_it.rules_block import StateBlock

from inspector.teach.read.includes import Include
from inspector.teach.read.tokens import admonition, folded, tab

_BOX = re.compile(r"""(!!!|\?\?\?|===)\+? +(?=["\w])([\w -]*?) *(?:"(.*)")?\s*""")
_BOXES = {"!!!": admonition, "???": folded, "===": tab}
_BODY_INDENT = 4
_INCLUDE = re.compile(r"\s*\{!>?\s*([^\s!]+)\s*!\}\s*")
SNIPPET = re.compile(r"(?m)^\s*;*-+8<-+(?!\S)")


def read_include(line: str) -> Include | None:
    if not (found := _INCLUDE.fullmatch(line)):
        return None
    return lambda includer: includer.read(found[1], includer.folder, includer.course.top, includer.course.top / "docs")


def box_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parses an admonition or a tab. CommonMark would take its indented body for a code block."""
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
