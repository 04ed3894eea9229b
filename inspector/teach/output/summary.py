"""What `annotate` tells the author: a line for each block and listing, a tally, or JSON."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.render.blocks import Block, Code, Text, Tone
from inspector.render.json.inspection import dump
from inspector.render.words import count, join
from inspector.teach.chapter import Chapter
from inspector.teach.listings.outcomes import Outcome

_PAGE_NUMBER = re.compile(r"\blisting (\d+)(?=[.,])")


def iter_block_problems(chapter: Chapter, *, check: bool) -> Iterator[str]:
    """An expected error that now compiles is stale to `--check`, but leaves nothing to write."""
    for verdict in chapter.verdicts:
        if verdict.state == "error" or (verdict.cannot_be_filled and not check):
            yield f"{chapter.document.path}:{verdict.marker.line}: {verdict.reason}"


def iter_block_reports(chapter: Chapter, *, check: bool) -> Iterator[list[Block]]:
    for verdict in chapter.verdicts:
        report = f"{chapter.document.path}:{verdict.marker.line}: {verdict.state}. {verdict.reason}"
        if verdict.state in ("updated", "skipped"):
            yield [Text(report)]
        elif verdict.state == "stale" and check:
            yield [Text(report, "error"), Code(verdict.diff)] if verdict.diff else [Text(report, "error")]


def iter_listing_reports(chapter: Chapter) -> Iterator[list[Block]]:
    """What became of each listing, and where pasted output is out of date, in the chapter's order."""
    outcomes = {outcome.listing: outcome for outcome in chapter.outcomes}
    for snippet in chapter.document.snippets:
        where = f"{chapter.document.path}:{snippet.line}"
        remarks: Sequence[str] = ()
        if outcome := outcomes.get(snippet):
            tone: Tone = "error" if outcome.is_surprise else "plain"
            assumed = _assumed(chapter, outcome) if outcome.status != "fragment" else []
            yield [Text(" ".join([f"{where}: {_fate(outcome)}", *assumed]), tone)]
            remarks = [remark for remark in outcome.remarks if remark != outcome.reason]
        elif check := chapter.checks.get(snippet):
            remarks = check.differences
        for remark in remarks:
            yield [Text(f"{where}: {remark}", "warning")]


def _fate(outcome: Outcome) -> str:
    inspection = outcome.inspection
    if outcome.status == "fragment":
        return " ".join(["fragment.", outcome.reason, *outcome.advice])
    if outcome.status == "compiled":
        return " ".join([f"{outcome.verdict}.", *outcome.notes])
    announced = ", as the chapter says" if outcome.is_expected else ""
    if inspection is None or not inspection.errors:
        return f"failed{announced}. {outcome.reason}"
    error = inspection.errors[0]
    line = outcome.listing.line_of(error.at, inspection.name)
    failure = f"failed on line {line}" if line else "failed"
    return " ".join([f"{failure}{announced}: {error.message}.", *filter(None, [error.hint]), *outcome.advice])


def _assumed(chapter: Chapter, outcome: Outcome) -> list[str]:
    """A page numbers its listings. The author finds them by their lines."""

    def by_line(number: re.Match[str]) -> str:
        return f"the listing on line {chapter.document.listings[int(number[1]) - 1].line}"

    return [_PAGE_NUMBER.sub(by_line, sentence) for sentence in outcome.assumed]


def _remarks(chapter: Chapter, outcome: Outcome) -> list[str]:
    pasted = ((snippet, check) for snippet, check in chapter.checks.items() if check.against is outcome)
    differences = (f"Line {snippet.line}: {text}." for snippet, check in pasted for text in check.differences)
    return [*outcome.remarks, *differences]


def block_tally(chapters: Sequence[Chapter]) -> str:
    states = Counter(verdict.state for chapter in chapters for verdict in chapter.verdicts)
    tally = join((f"{number} {state}" for state, number in states.items()), limit=len(states))
    return f"{count(states.total(), 'block')}: {tally}."


def summary_json(chapters: Sequence[Chapter]) -> str:
    listings = [
        {
            "file": str(chapter.document.path),
            "line": outcome.listing.line,
            "status": outcome.status,
            "announced": outcome.is_expected,
            "summary": _fate(outcome),
            "assumed": _assumed(chapter, outcome),
            "remarks": _remarks(chapter, outcome),
        }
        for chapter in chapters
        for outcome in chapter.outcomes
    ]
    blocks = [
        {
            "file": str(chapter.document.path),
            "line": verdict.marker.line,
            "status": verdict.state,
            "reason": verdict.reason or None,
        }
        for chapter in chapters
        for verdict in chapter.verdicts
    ]
    return dump({"listings": listings, "blocks": blocks})
