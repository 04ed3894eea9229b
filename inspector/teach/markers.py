"""The comments that speak to cuinspect in a Markdown document.

<!-- cuinspect show hello.cu --view stub -k hello_kernel -a sm_80 -->
<!-- /cuinspect -->
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown_it.token import Token

from inspector.errors import InputError
from inspector.model.record import Record

CLOSER = "<!-- /cuinspect -->"
_VERBS = ("show", "diff")
_COMMENT = re.compile(r"<!--(.*?)(-->|\Z)", re.S)
_OURS = re.compile(
    r"\s*(?P<closes>/\s*)?cuinspect(?::(?=\s+(?:show|diff|setup)\b))?(?:\s+(?P<verb>\S+)(?P<rest>.*)|\s*)", re.S | re.I
)


class Marker(Record):
    line: int
    verb: str
    arguments: str
    first_inside: int  # the first line after the opening comment
    closing_line: int


class SetUp(Record):
    """Hidden lines for the next listing."""

    line: int
    text: str


class _Comment(Record):
    line: int
    last_line: int
    verb: str | None  # None for a closing marker
    rest: str


def find_markers(tokens: Sequence[Token], path: Path) -> tuple[list[Marker], list[SetUp]]:
    markers, set_ups = [], []
    opened: _Comment | None = None
    for comment in _iter_comments(tokens, path):
        if comment.verb is None:
            if opened is None or opened.verb is None:
                raise InputError(f"{path}:{comment.line}: this closing marker closes nothing.")
            if opened.verb not in _VERBS:
                raise InputError(f"{path}:{opened.line}: a marker is `show` or `diff`, not `{opened.verb}`.")
            markers.append(Marker(opened.line, opened.verb, opened.rest.strip(), opened.last_line + 1, comment.line))
            opened = None
        elif opened and opened.verb in _VERBS:
            break
        elif comment.verb == "setup":
            set_ups.append(SetUp(comment.line, comment.rest))
        else:
            opened = comment  # a remark that only starts with the word, unless a closing marker follows
    if opened and opened.verb in _VERBS:
        raise InputError(f"{path}:{opened.line}: this marker is not closed. Put `{CLOSER}` on a line below it.")
    return markers, set_ups


def _iter_comments(tokens: Sequence[Token], path: Path) -> Iterator[_Comment]:
    for token in tokens:
        first = token.map[0] + 1 if token.map else 0
        for child in token.children or ():
            found = _COMMENT.match(child.content) if child.type == "html_inline" else None
            ours = _OURS.fullmatch(found[1]) if found else None
            if ours and (ours["closes"] or ours["verb"] in (*_VERBS, "setup")):
                line = first + token.content.partition(child.content)[0].count("\n")
                raise InputError(f"{path}:{line}: a marker must stand on lines of its own.")
        if token.type != "html_block" or re.match(r"(?i)\s*<(?:pre|script|style|textarea)\b", token.content):
            continue
        for found in _COMMENT.finditer(token.content):
            if ours := _OURS.fullmatch(found[1]):
                before, after = token.content[: found.start()], token.content[found.end() :]
                line = first + before.count("\n")
                if not found[2] or "<!--" in found[1]:
                    raise InputError(f"{path}:{line}: this comment has no `-->`.")
                if before.rpartition("\n")[2].strip() or after.partition("\n")[0].strip():
                    raise InputError(f"{path}:{line}: a marker must stand on lines of its own, with one `-->`.")
                verb = None if ours["closes"] else ours["verb"] or ""
                yield _Comment(line, line + found[0].count("\n"), verb, ours["rest"] or "")
