"""Finds cuinspect's markers and setup comments in a Markdown document.

<!-- cuinspect show hello.cu --view stub -k hello_kernel -a sm_80 -->
<!-- /cuinspect -->
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from markdown_it.token import Token

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.teach.read.tokens import first_line

_ADVICE = "Put `<!-- /cuinspect -->` on a line below it."
_VERBS = ("show", "diff")
_COMMENT = re.compile(r"<!--(?P<text>.*?)(?P<end>-->|\Z)", re.S)
_VERBATIM_TAG = re.compile(r"\s*<(?:pre|script|style|textarea)\b", re.I)
_MARKER = re.compile(
    r"\s*(?P<closes>/\s*)?cuinspect(?::(?=\s+(?:show|diff|setup)\b))?(?:\s+(?P<verb>\S+)(?P<rest>.*)|\s*)", re.S | re.I
)
# A comment, possibly mistyped: `<!- a ->`, `<-- a`, `<!— a —>`, `a -->`.
_LOOSE_COMMENT = re.compile(r"(?:(?<!\\)<\s*[-!–—]|^(?=[^<\n]*(?:--|[–—])> *$))(?P<text>[^<>]*)", re.M)
_CODE_SPAN = re.compile(r"(`+).*?\1")
_STAMP_WORDS = ["made", "with", "nvcc"]


class Marker(Record):
    line: int
    verb: str
    arguments: str
    first_inside: int  # the first line after the opening comment
    closing_line: int


class Setup(Record):
    """Hidden lines for the next listing."""

    line: int
    text: str


class _Comment(Record):
    line: int
    last_line: int
    closes: bool
    verb: str
    rest: str


def find_markers(tokens: Sequence[Token], path: Path) -> tuple[list[Marker], list[Setup]]:
    markers, setups = [], []
    texts = [token for token in tokens if token.map and token.type in ("html_block", "inline", "code_block")]
    opened: _Comment | None = None
    for comment in _iter_comments(tokens, path):
        if comment.closes:
            if opened is None:
                raise InputError(f"{path}:{comment.line}: this closing marker has no opening marker.")
            if opened.verb not in _VERBS:
                raise InputError(f"{path}:{opened.line}: a marker is `show` or `diff`, not `{opened.verb}`.")
            marker = Marker(opened.line, opened.verb, opened.rest.strip(), opened.last_line + 1, comment.line)
            _require_one_block(marker, texts, path)
            markers.append(marker)
            opened = None
        elif opened and opened.verb in _VERBS:
            raise InputError(
                f"{path}:{opened.line}: this marker is not closed, and line {comment.line} has another. {_ADVICE}"
            )
        elif comment.verb == "setup":
            setups.append(Setup(comment.line, comment.rest))
        else:
            opened = comment  # may be an ordinary comment that starts with "cuinspect"
    if opened and opened.verb in _VERBS:
        raise InputError(f"{path}:{opened.line}: this marker is not closed. {_ADVICE}")
    return markers, setups


def _require_one_block(marker: Marker, texts: Sequence[Token], path: Path) -> None:
    """Rejects a block that may span two markers.

    If the second opening marker is misspelt, the author's text between the two would otherwise be overwritten.
    """
    comments = list(_iter_loose_comments(texts, range(marker.first_inside, marker.closing_line)))
    stamps = [line for line, words in comments if words[:3] == _STAMP_WORDS]
    suspects = [line for line, words in comments if _resembles_marker(words)]
    if suspects or len(stamps) > 1:
        cause = f"line {suspects[0]} looks like a misspelt marker" if suspects else f"a block ends on line {stamps[0]}"
        raise InputError(
            f"{path}:{marker.line}: this marker is not closed: {cause}, "
            f"so the closing marker on line {marker.closing_line} may belong to another marker. {_ADVICE}"
        )


def _iter_loose_comments(texts: Sequence[Token], lines: range) -> Iterator[tuple[int, list[str]]]:
    """Yields the line and words of each comment. Code is skipped, because a block may quote anything there."""
    start, stop = (bisect_left(texts, line, key=first_line) for line in (lines.start, lines.stop))
    for token in texts[start - 1 : stop]:  # the opening marker's own token may run on into the block
        text = _CODE_SPAN.sub("", token.content)
        for comment in _LOOSE_COMMENT.finditer(text):
            if (line := first_line(token) + text.count("\n", 0, comment.start())) in lines:
                yield line, re.findall(r"[a-z]+", comment["text"].lower())


def _resembles_marker(words: Sequence[str]) -> bool:
    return any(word in _VERBS or get_close_matches(word, ["cuinspect"], cutoff=0.7) for word in words[:2])


def _iter_comments(tokens: Sequence[Token], path: Path) -> Iterator[_Comment]:
    for token in tokens:
        if token.type == "inline":
            _refuse_inline_markers(token, path)
        elif token.type == "html_block" and not _VERBATIM_TAG.match(token.content):
            yield from _iter_block_comments(token, path)


def _refuse_inline_markers(token: Token, path: Path) -> None:
    for child in token.children or ():
        comment = _COMMENT.match(child.content) if child.type == "html_inline" else None
        ours = _MARKER.fullmatch(comment["text"]) if comment else None
        if ours and (ours["closes"] or ours["verb"] in (*_VERBS, "setup")):
            line = first_line(token) + token.content.partition(child.content)[0].count("\n")
            raise InputError(f"{path}:{line}: a marker must be on its own lines.")


def _iter_block_comments(token: Token, path: Path) -> Iterator[_Comment]:
    for comment in _COMMENT.finditer(token.content):
        if ours := _MARKER.fullmatch(comment["text"]):
            before, after = token.content[: comment.start()], token.content[comment.end() :]
            line = first_line(token) + before.count("\n")
            if not comment["end"] or "<!--" in comment["text"]:
                raise InputError(f"{path}:{line}: this comment has no `-->`.")
            if before.rpartition("\n")[2].strip() or after.partition("\n")[0].strip():
                raise InputError(f"{path}:{line}: a marker must be on its own lines, with one `-->`.")
            last_line = line + comment[0].count("\n")
            yield _Comment(line, last_line, bool(ours["closes"]), ours["verb"] or "", ours["rest"] or "")
