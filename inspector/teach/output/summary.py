"""The terminal and JSON output of `annotate`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.render.blocks import Block, Code, Text, Tone
from inspector.render.json.inspection import dump
from inspector.render.words import count, join
from inspector.teach.chapter import Chapter
from inspector.teach.listings.results import ListingResult

_PAGE_NUMBER = re.compile(r"\blisting (\d+)(?=[.,])")


def iter_block_problems(chapter: Chapter, *, check: bool) -> Iterator[str]:
    """Yields the errors. A block that cannot be refilled is only stale under `--check`, and an error otherwise."""
    for block in chapter.blocks:
        if block.state == "error" or (block.cannot_be_filled and not check):
            yield f"{chapter.document.path}:{block.marker.line}: {block.reason}"


def iter_block_reports(chapter: Chapter, *, check: bool) -> Iterator[list[Block]]:
    for block in chapter.blocks:
        report = f"{chapter.document.path}:{block.marker.line}: {block.state}. {block.reason}"
        if block.state in ("updated", "skipped"):
            yield [Text(report)]
        elif block.state == "stale" and check:
            yield [Text(report, "error"), Code(block.diff)] if block.diff else [Text(report, "error")]


def iter_listing_reports(chapter: Chapter) -> Iterator[list[Block]]:
    """Reports each listing's result and any outdated pasted output, in document order."""
    results = {result.listing: result for result in chapter.results}
    for snippet in chapter.document.snippets:
        where = f"{chapter.document.path}:{snippet.line}"
        remarks: Sequence[str] = ()
        if result := results.get(snippet):
            tone: Tone = "error" if result.fails_unexpectedly else "plain"
            assumed = _assumed(chapter, result) if result.status != "fragment" else []
            yield [Text(" ".join([f"{where}: {_result_text(result)}", *assumed]), tone)]
            remarks = [remark for remark in result.remarks if remark != result.reason]
        elif check := chapter.checks.get(snippet):
            remarks = check.differences
        for remark in remarks:
            yield [Text(f"{where}: {remark}", "warning")]


def _result_text(result: ListingResult) -> str:
    inspection = result.inspection
    if result.status == "fragment":
        return " ".join(["fragment.", result.reason, *result.advice])
    if result.status == "compiled":
        return " ".join([f"{result.verdict}.", *result.notes])
    announced = ", as expected" if result.is_expected else ""
    if inspection is None or not inspection.errors:
        return f"failed{announced}. {result.reason}"
    error = inspection.errors[0]
    line = result.listing.line_of(error.at, inspection.name)
    failure = f"failed on line {line}" if line else "failed"
    return " ".join([f"{failure}{announced}: {error.message}.", *filter(None, [error.hint]), *result.advice])


def _assumed(chapter: Chapter, result: ListingResult) -> list[str]:
    """The supplied context, with listings identified by their line instead of their number on the page."""

    def by_line(number: re.Match[str]) -> str:
        return f"the listing on line {chapter.document.listings[int(number[1]) - 1].line}"

    return [_PAGE_NUMBER.sub(by_line, sentence) for sentence in result.assumed]


def _remarks(chapter: Chapter, result: ListingResult) -> list[str]:
    pasted = ((snippet, check) for snippet, check in chapter.checks.items() if check.against is result)
    differences = (f"Line {snippet.line}: {text}." for snippet, check in pasted for text in check.differences)
    return [*result.remarks, *differences]


def block_tally(chapters: Sequence[Chapter]) -> str:
    states = Counter(block.state for chapter in chapters for block in chapter.blocks)
    tally = join((f"{number} {state}" for state, number in states.items()), limit=len(states))
    unchecked = (
        f" {count(states['skipped'], 'output block')} could not be checked without --run." if states["skipped"] else ""
    )
    return f"{count(states.total(), 'block')}: {tally}.{unchecked}"


def summary_json(chapters: Sequence[Chapter]) -> str:
    listings = [
        {
            "file": str(chapter.document.path),
            "line": result.listing.line,
            "status": result.status,
            "announced": result.is_expected,
            "summary": _result_text(result),
            "assumed": _assumed(chapter, result),
            "remarks": _remarks(chapter, result),
        }
        for chapter in chapters
        for result in chapter.results
    ]
    blocks = [
        {
            "file": str(chapter.document.path),
            "line": block.marker.line,
            "status": block.state,
            "reason": block.reason or None,
        }
        for chapter in chapters
        for block in chapter.blocks
    ]
    return dump({"listings": listings, "blocks": blocks})
