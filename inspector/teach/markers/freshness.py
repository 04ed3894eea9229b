"""Whether a marker's block is still true, and if not, what moved."""

import difflib
from typing import Literal

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.render.words import count
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler
from inspector.teach.markers.contents import NoLongerFailsError, Quotation, quote
from inspector.teach.markers.pictures import PictureFile, picture_of
from inspector.teach.markers.requests import MarkerRequest
from inspector.teach.markers.rewriting import block_text
from inspector.teach.markers.stamps import Stamp, digest, split_stamp
from inspector.teach.read.document import Document
from inspector.teach.read.markers import Marker

State = Literal["fresh", "stale", "updated", "skipped", "error"]

_LONGEST_DIFF = 24


class Verdict(Record):
    marker: Marker
    state: State
    reason: str = ""
    diff: str = ""
    quotation: Quotation | None = None  # what the block should say today
    new_text: str = ""  # that with its stamp, where the block says something else
    picture: PictureFile | None = None  # to be written with it

    @property
    def cannot_be_filled(self) -> bool:
        return self.quotation is None and self.state != "skipped"


def judge(request: MarkerRequest, document: Document, compiler: Compiler, *, may_run: bool) -> Verdict:
    marker = request.marker
    if request.needs_run and not may_run:
        return Verdict(marker, "skipped", "It runs the program, which takes --run on the command line.")
    present, old_stamp = split_stamp(block_text(document, marker))
    options = digest([*marker.arguments.split(), *compiler.archs, *compiler.flags])
    try:
        quotation = quote(request, compiler)
    except NoLongerFailsError as error:
        stamp = Stamp(compiler.version, error.source_digest, options)
        return Verdict(marker, "stale", f"{error} {_cause(present, old_stamp, stamp)}")
    except SOURCE_ERRORS as error:
        return Verdict(marker, "error", str(error))
    wanted = quotation.markdown
    if wanted == present:  # also a block from before there were pictures, which gets its own when it next changes
        return Verdict(marker, "fresh", quotation=quotation)
    picture = None if request.words.options.get("no_picture") else picture_of(quotation.blocks, marker, document)
    if picture:
        try:
            picture.require_free()
        except InputError as error:
            return Verdict(marker, "error", str(error))
        wanted = f"{picture.markdown}\n\n{wanted}"
        if wanted == present and picture.is_written:
            return Verdict(marker, "fresh", quotation=quotation)
    stamp = Stamp(compiler.version, quotation.source_digest, options)
    cause = (
        f"{picture.path.name} is missing or out of date."
        if picture and wanted == present
        else _cause(present, old_stamp, stamp)
    )
    return Verdict(marker, "stale", cause, _small_diff(present, wanted), quotation, f"{wanted}\n\n{stamp}", picture)


def _cause(present: str, old_stamp: Stamp | None, stamp: Stamp) -> str:
    if old_stamp:
        return stamp.what_moved_since(old_stamp)
    return "It has no record of what it was made from." if present else "It was never filled."


def _small_diff(present: str, wanted: str) -> str:
    lines = list(difflib.unified_diff(present.splitlines(), wanted.splitlines(), n=1, lineterm=""))[2:]
    if (rest := len(lines) - _LONGEST_DIFF) > 0:
        lines[_LONGEST_DIFF:] = [f"... and {count(rest, 'more line')}"]
    return "\n".join(lines)
