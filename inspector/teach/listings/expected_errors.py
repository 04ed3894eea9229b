"""Detects where a chapter says that a listing does not compile."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from inspector.formats.nvcc.diagnostics import parse_diagnostics
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.model.record import Record
from inspector.model.source import Diagnostic
from inspector.teach.read.classify import unwrapped_messages
from inspector.teach.read.document import Document, Snippet

_REFUSAL = (
    r"(?:not|n't|never|fails? to|refuses? to) (?:even )?(?:compile|build|link)"
    r"|(?:compil[\w-]+|link\w*)[ -](?:time )?error"
    r"|(?:nvcc|compiler) (?:will )?(?:refuse|reject|complain)|compilation (?:will )?fail"
)
_FIRM = re.compile(rf"(?i){_REFUSAL}")
_LOOSE = re.compile(
    rf"(?i:{_REFUSAL}|\b(?:error|wrong|illegal|invalid|bad)\s*[:!]|not allowed)|\b(?:ERROR|WRONG)\b|[❌✗]"
)
_DENIED = re.compile(r"(?i)(?:\b(?:no|not|never|without|avoids?)|n't)(?: \w+){0,3} compil[\w-]+ error")
_HEDGED = re.compile(
    r"(?i)\b(?:if|unless|would|may|might|without|otherwise|above|previous|older|before|uncomment\w*)\b"
)
_COMMENT = re.compile(r"//(.*)|/\*((?s:.*?))\*/")
_COMMENTED_CODE = re.compile(r"(?m)^\s*//.*[;{]\s*(?://.*)?$")
_ALIKE = 65  # percent, since the wording changes between releases


class ErrorExpectation(Record):
    """What the text says about compile errors in a listing.

    `is_allowed` means that a failure is expected, and `is_required` that compiling contradicts the text. A comment such
    as WRONG may mean a run-time bug, so it allows an error without requiring one.
    """

    is_allowed: bool = False
    is_required: bool = False
    quoted: tuple[str, ...] = ()  # the errors that the chapter shows for it

    def matches(self, errors: Sequence[Diagnostic]) -> bool:
        if not self.quoted:
            return self.is_allowed
        pairs = (
            (_without_signatures(quoted), _without_signatures(error.message))
            for quoted in self.quoted
            for error in errors
        )
        return any(said in found or fuzz.ratio(said, found) >= _ALIKE for said, found in pairs)


def expectation_for(document: Document, listing: Snippet, *, marker_expects_error: bool) -> ErrorExpectation:
    if marker_expects_error or parse_file_options(listing.text, listing.name or "the listing").expect_error:
        return ErrorExpectation(is_allowed=True, is_required=True)
    comments = [_DENIED.sub("", "".join(comment)) for comment in _COMMENT.findall(listing.text)]
    above, below = (_DENIED.sub("", text) for text in document.paragraphs_around(listing))
    lead_in = re.split(r"(?<=[.!?])\s", above)[-1]
    quoted = tuple(_iter_quoted_errors(document, listing))
    # If some code is commented out, the comments are probably about that code.
    claims = [*([] if _COMMENTED_CODE.search(listing.text) else comments), lead_in if lead_in.endswith(":") else ""]
    return ErrorExpectation(
        is_allowed=bool(quoted) or any(map(_LOOSE.search, comments)) or any(map(_FIRM.search, (lead_in, below))),
        is_required=any(_FIRM.search(c) and not _HEDGED.search(c) for c in claims),
        quoted=quoted,
    )


def _iter_quoted_errors(document: Document, listing: Snippet) -> Iterator[str]:
    for snippet in document.snippets:
        if snippet.kind == "diagnostics" and document.listing_above(snippet.line) == listing:
            said = parse_diagnostics(unwrapped_messages(snippet.text), "")
            yield from (message.message for message in said if message.severity == "error")


def _without_signatures(message: str) -> str:
    """A message without its function signatures, which toolkit releases spell differently."""
    return re.sub(r'\s+|\("[^"]*"\)', "", message)
