"""Checks whether a marker's block is up to date, and explains why if it is not."""

import difflib
from typing import Literal

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.render.words import count
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler
from inspector.teach.markers.contents import BlockContent, NoLongerFailsError, render_block
from inspector.teach.markers.ownership import authors_rows
from inspector.teach.markers.pictures import PictureFile, picture_of
from inspector.teach.markers.requests import MarkerRequest
from inspector.teach.markers.rewriting import block_text
from inspector.teach.markers.stamps import Stamp, digest, split_stamp
from inspector.teach.read.document import Document
from inspector.teach.read.markers import Marker

State = Literal["fresh", "stale", "updated", "skipped", "error"]

_MAX_DIFF_LINES = 24


class BlockResult(Record):
    marker: Marker
    state: State
    reason: str = ""
    diff: str = ""
    content: BlockContent | None = None  # what the block should contain
    new_text: str = ""  # the content and its stamp, if the block is stale
    picture: PictureFile | None = None  # written along with `new_text`

    @property
    def cannot_be_filled(self) -> bool:
        return self.content is None and self.state != "skipped"


def check_block(request: MarkerRequest, document: Document, compiler: Compiler, *, may_run: bool) -> BlockResult:
    marker = request.marker
    if request.needs_run and not may_run:
        return BlockResult(marker, "skipped", "It runs the program, so it needs --run on the command line.")
    present, old_stamp = split_stamp(block_text(document, marker))
    options = digest([*marker.arguments.split(), *compiler.archs, *compiler.flags])
    try:
        content = render_block(request, compiler)
    except NoLongerFailsError as error:
        stamp = Stamp(compiler.version, error.source_digest, options)
        return BlockResult(marker, "stale", f"{error} {_cause(present, old_stamp, stamp)}")
    except SOURCE_ERRORS as error:
        return BlockResult(marker, "error", str(error))
    wanted = content.markdown
    if wanted == present:  # a block without a picture stays fresh until its text changes
        return BlockResult(marker, "fresh", content=content)
    picture = None if request.args.options.get("no_picture") else picture_of(content.blocks, marker, document)
    if picture:
        try:
            picture.require_free()
        except InputError as error:
            return BlockResult(marker, "error", str(error))
        wanted = f"{picture.markdown}\n\n{wanted}"
        if wanted == present and picture.is_written:
            return BlockResult(marker, "fresh", content=content)
    if rows := authors_rows(present, old_stamp, wanted):
        start = next(
            line for line in range(marker.first_inside, marker.closing_line) if document.lines[line - 1].strip("> \t")
        )
        lines = f"line {start + rows[0]}" if len(rows) == 1 else f"lines {start + rows[0]}–{start + rows[-1]}"
        advice = f"Move it below the closing marker on line {marker.closing_line}, or delete it."
        return BlockResult(marker, "stale", f"The block has text that cuinspect did not write, on {lines}. {advice}")
    stamp = Stamp(compiler.version, content.source_digest, options, digest([wanted]))
    cause = (
        f"{picture.path.name} is missing or out of date."
        if picture and wanted == present
        else _cause(present, old_stamp, stamp)
    )
    return BlockResult(marker, "stale", cause, _small_diff(present, wanted), content, f"{wanted}\n\n{stamp}", picture)


def _cause(present: str, old_stamp: Stamp | None, stamp: Stamp) -> str:
    if old_stamp:
        return stamp.describe_change(old_stamp)
    return "The block has no `made with` comment." if present else "The block was never filled."


def _small_diff(present: str, wanted: str) -> str:
    lines = list(difflib.unified_diff(present.splitlines(), wanted.splitlines(), n=1, lineterm=""))[2:]
    if (rest := len(lines) - _MAX_DIFF_LINES) > 0:
        lines[_MAX_DIFF_LINES:] = [f"... and {count(rest, 'more line')}"]
    return "\n".join(lines)
