"""What stands on the page for each verbatim block of a chapter. Advice for its author stays off the page."""

from collections.abc import Iterator

from inspector.model.program import Inspection
from inspector.model.source import Diagnostic, Location
from inspector.render.blocks import Block, Code, Language, Text
from inspector.render.html.chapter import CodeRow, Filled, Fold, ListingCard, Part, PastedCard, Said, plain_rows
from inspector.render.views.findings import tone_of
from inspector.render.views.source.diagnostics import diagnostics_view
from inspector.render.views.source.split import gutter_mark
from inspector.teach.chapter import Chapter
from inspector.teach.listings.outcomes import Outcome
from inspector.teach.listings.pasted import Check
from inspector.teach.output.glossary import explain_pasted
from inspector.teach.output.lesson import Lesson, with_reader_places
from inspector.teach.read.document import Snippet

_TITLES = {
    "ptx": "Quoted PTX",
    "sass": "Quoted SASS",
    "stub": "Quoted stub code",
    "fatbin": "Quoted fatbin listing",
    "diagnostics": "Quoted compiler message",
}
_LANGUAGES: dict[str, Language] = {"ptx": "ptx", "sass": "sass", "stub": "cuda", "listing": "cuda"}
_USUAL_IN_A_LISTING = ("unused_kernel",)


def cards_of(chapter: Chapter, toolkit: str) -> dict[int, Part]:
    """By the index of each block's token."""
    document = chapter.document
    cards: dict[int, Part] = {
        snippet.token_index: Filled([Code(snippet.text, _LANGUAGES.get(snippet.kind, "text"))])
        for snippet in document.snippets
    }
    drawn: set[tuple[Block, ...]] = set()
    for number, outcome in enumerate(chapter.outcomes, start=1):
        card = cards[outcome.listing.token_index] = _listing_card(number, outcome)
        # A picture is open where the chapter has not shown it yet.
        for fold in (fold for fold in card.folds if fold.is_basic):
            fold.is_new = tuple(fold.blocks) not in drawn
            drawn.add(tuple(fold.blocks))
    for pasted, check in chapter.checks.items():
        subject = document.listings.index(check.against.listing) + 1 if check.against else None
        cards[pasted.token_index] = _pasted_card(pasted, check, subject, toolkit)
    return cards


def _listing_card(number: int, outcome: Outcome) -> ListingCard:
    listing, inspection = outcome.listing, outcome.inspection
    status = "announced" if outcome.is_expected else outcome.status
    card = ListingCard(number, listing.line, listing.name, status, outcome.verdict, plain_rows(listing.text))
    card.remarks = [Text(remark, "warning") for remark in outcome.remarks]
    if outcome.status == "fragment":
        said = [*map(_muted, outcome.assumed), *diagnostics_view(inspection)] if inspection else []
        said = [with_reader_places(block, inspection.name) for block in said] if inspection else []
        card.folds = [Fold("Why it is not compiled", [Text(outcome.reason), *said])]
        return card
    card.remarks += [Text(outcome.reason, "error")] if outcome.reason else []
    card.assumed = [*outcome.assumed, *outcome.notes]
    if inspection is None:
        return card
    card.file = inspection.name
    card.remarks += [Text(str(note), "warning") for note in inspection.notes]
    if outcome.is_side_known:
        _mark_sides(card.rows, inspection)
    for at, message in _iter_messages(outcome, inspection):
        if at and at.file == inspection.name and 0 < at.line <= len(card.rows):
            card.rows[at.line - 1].said.append(message)
        elif message.tone == "error":
            card.remarks.append(with_reader_places(Text(message.text, "error", at), inspection.name))
    if inspection.failed:
        card.folds = [Fold("Messages in full", diagnostics_view(inspection))]
    elif outcome.is_side_known:
        lesson = Lesson(outcome, inspection)
        card.lesson, card.folds = lesson.sentences(), lesson.folds()
        for line, note in lesson.margin_notes().items():
            card.rows[line - 1].note = note
    return card


def _mark_sides(rows: list[CodeRow], inspection: Inspection) -> None:
    launches = {launch.at.line for launch in inspection.launches if launch.at.file == inspection.name}
    for number, (row, line) in enumerate(zip(rows, inspection.files[0].lines, strict=False), start=1):
        row.line, row.mark = line, gutter_mark(line, number in launches)


def _iter_messages(outcome: Outcome, inspection: Inspection) -> Iterator[tuple[Location | None, Said]]:
    """An excerpt's variables go unused, and its findings may come of a guess, so only its errors are told."""
    for diagnostic in inspection.errors if outcome.is_guess else inspection.diagnostics:
        yield diagnostic.at, _said(diagnostic)
    for finding in () if outcome.is_guess else inspection.findings:
        if finding.kind not in _USUAL_IN_A_LISTING:
            yield finding.at, Said(tone_of(finding), "note", finding.message, f"{finding.evidence} {finding.advice}")


def _said(diagnostic: Diagnostic) -> Said:
    tone = "error" if diagnostic.severity == "error" else "warning"
    return Said(tone, diagnostic.severity, diagnostic.message, diagnostic.hint or "")


def _muted(text: str) -> Text:
    return Text(text, "muted")


def _pasted_card(pasted: Snippet, check: Check, subject: int | None, toolkit: str) -> PastedCard:
    language = _LANGUAGES.get(pasted.kind, "text")
    source = f"what {toolkit} gives for listing {subject}"
    if subject is None:
        verdict = _muted("not checked: no listing that it could come from was compiled")
    else:
        verdict = Text(f"differs from {source}", "warning") if check.differences else Text(f"agrees with {source}")
    folds = explain_pasted(pasted)
    if check.today:
        folds.append(Fold(f"What {toolkit} gives", [Code(check.today, language)]))
    return PastedCard(pasted.line, _TITLES[pasted.kind], Code(pasted.text, language), verdict, check.differences, folds)
