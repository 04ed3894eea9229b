"""What `annotate` tells of its work: a line for each block and listing, a tally, or JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.render.blocks import Block, Code, Text, Tone
from inspector.render.json.inspection import dump
from inspector.render.words import count, join
from inspector.teach.chapter import Chapter
from inspector.teach.listings.outcomes import Outcome
from inspector.teach.listings.pasted import check_all_pasted
from inspector.teach.output.page import describe


def iter_block_problems(chapter: Chapter, *, check: bool) -> Iterator[str]:
    """An expected error that now compiles is stale to `--check`, but leaves nothing to write."""
    for verdict in chapter.verdicts:
        if verdict.state == "error" or (verdict.cannot_be_filled and not check):
            yield f"{chapter.document.path}:{verdict.marker.line}: {verdict.reason}"


def iter_block_remarks(chapter: Chapter, *, check: bool) -> Iterator[list[Block]]:
    for verdict in chapter.verdicts:
        remark = f"{chapter.document.path}:{verdict.marker.line}: {verdict.state}. {verdict.reason}"
        if verdict.state in ("updated", "skipped"):
            yield [Text(remark)]
        elif verdict.state == "stale" and check:
            yield [Text(remark, "error"), Code(verdict.diff)] if verdict.diff else [Text(remark, "error")]


def iter_listing_remarks(chapter: Chapter, toolkit: str) -> Iterator[list[Block]]:
    """What became of each listing, and where pasted output is out of date, in the chapter's order."""
    outcomes = {outcome.listing: outcome for outcome in chapter.outcomes}
    checks = check_all_pasted(chapter.document, chapter.outcomes, toolkit)
    for snippet in chapter.document.snippets:
        where = f"{chapter.document.path}:{snippet.line}"
        if outcome := outcomes.get(snippet):
            tone: Tone = "error" if outcome.is_surprise else "plain"
            yield [Text(f"{where}: {_fate(outcome)}", tone)]
        elif check := checks.get(snippet):
            for difference in check.differences:
                yield [Text(f"{where}: {difference}", "warning")]


def _fate(outcome: Outcome) -> str:
    inspection = outcome.inspection
    if outcome.status == "fragment" or inspection is None:
        return f"fragment. {outcome.reason}"
    if outcome.status == "compiled":
        return " ".join([f"{describe(outcome)}.", *outcome.notes])
    error = inspection.errors[0]
    line = outcome.listing.line_of(error.at, inspection.name)
    failure = f"failed on line {line}" if line else "failed"
    if outcome.is_expected:
        failure += ", as the chapter says"
    return f"{failure}: {error.message}"


def block_tally(chapters: Sequence[Chapter]) -> str:
    states = Counter(verdict.state for chapter in chapters for verdict in chapter.verdicts)
    tally = join((f"{number} {state}" for state, number in states.items()), limit=len(states))
    return f"{count(states.total(), 'block')}: {tally}."


def account_json(chapters: Sequence[Chapter]) -> str:
    listings = []
    blocks = []
    for chapter in chapters:
        file = str(chapter.document.path)
        for outcome in chapter.outcomes:
            facts = {"status": outcome.status, "announced": outcome.is_expected, "summary": _fate(outcome)}
            listings.append({"file": file, "line": outcome.listing.line, **facts})
        for verdict in chapter.verdicts:
            line = verdict.marker.line
            blocks.append({"file": file, "line": line, "status": verdict.state, "reason": verdict.reason or None})
    return dump({"listings": listings, "blocks": blocks})
