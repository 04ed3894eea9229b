"""Where a chapter says that a listing will not compile."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from inspector.formats.nvcc.diagnostics import parse_diagnostics
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.model.record import Record
from inspector.model.source import Diagnostic
from inspector.teach.read.document import Document, Snippet
from inspector.teach.read.shapes import unwrapped_messages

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


class Promise(Record):
    """A word such as WRONG may mean a fault at run time, so it excuses a failure, but does not demand one."""

    is_made: bool = False
    is_firm: bool = False
    quoted: tuple[str, ...] = ()  # the errors that the chapter shows for it

    def is_kept_by(self, errors: Sequence[Diagnostic]) -> bool:
        if not self.quoted:
            return self.is_made
        pairs = ((_gist(quoted), _gist(error.message)) for quoted in self.quoted for error in errors)
        return any(said in found or fuzz.ratio(said, found) >= _ALIKE for said, found in pairs)


def promise_for(document: Document, listing: Snippet, *, marker_expects_error: bool) -> Promise:
    if marker_expects_error or parse_file_options(listing.text, listing.name or "the listing").expect_error:
        return Promise(is_made=True, is_firm=True)
    comments = [_DENIED.sub("", "".join(comment)) for comment in _COMMENT.findall(listing.text)]
    above, below = (_DENIED.sub("", text) for text in document.paragraphs_around(listing))
    lead_in = re.split(r"(?<=[.!?])\s", above)[-1]
    quoted = tuple(_iter_quoted_errors(document, listing))
    # A comment beside code that is commented out speaks of that code.
    claims = [*([] if _COMMENTED_CODE.search(listing.text) else comments), lead_in if lead_in.endswith(":") else ""]
    return Promise(
        is_made=bool(quoted) or any(map(_LOOSE.search, comments)) or any(map(_FIRM.search, (lead_in, below))),
        is_firm=any(_FIRM.search(c) and not _HEDGED.search(c) for c in claims),
        quoted=quoted,
    )


def _iter_quoted_errors(document: Document, listing: Snippet) -> Iterator[str]:
    for snippet in document.snippets:
        if snippet.kind == "diagnostics" and document.listing_above(snippet.line) == listing:
            said = parse_diagnostics(unwrapped_messages(snippet.text), "")
            yield from (message.message for message in said if message.severity == "error")


def _gist(message: str) -> str:
    """Without the signatures, which releases spell differently."""
    return re.sub(r'\s+|\("[^"]*"\)', "", message)
