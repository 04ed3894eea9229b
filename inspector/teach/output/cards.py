"""Builds the card that replaces each code block on a page. Advice for the author is left out."""

from collections.abc import Collection, Iterator

from inspector.model.program import Inspection
from inspector.model.source import Diagnostic, Location
from inspector.render.blocks import Block, Code, Language, Text
from inspector.render.html.chapter import CodeRow, Fold, ListingCard, Message, Part, PastedCard, PlainBlocks, plain_rows
from inspector.render.views.findings import shown_findings, tone_of
from inspector.render.views.run import output_view
from inspector.render.views.source.diagnostics import diagnostics_view
from inspector.render.views.source.split import gutter_mark
from inspector.teach.chapter import Chapter
from inspector.teach.listings.pasted import PasteCheck
from inspector.teach.listings.results import ListingResult
from inspector.teach.output.glossary import explain_pasted
from inspector.teach.output.listing_views import VIEW_NAMES, ListingViews, with_reader_places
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


def cards_of(chapter: Chapter, toolkit: str, views: Collection[str] = VIEW_NAMES) -> dict[int, Part]:
    """The card of each code block, keyed by the index of its token."""
    document = chapter.document
    cards: dict[int, Part] = {
        snippet.token_index: PlainBlocks([Code(snippet.text, _LANGUAGES.get(snippet.kind, "text"))])
        for snippet in document.snippets
    }
    drawn: set[tuple[Block, ...]] = set()
    for number, result in enumerate(chapter.results, start=1):
        card = cards[result.listing.token_index] = _listing_card(number, result, views)
        # A picture starts open only the first time that the chapter has it.
        for fold in (fold for fold in card.folds if fold.is_basic):
            fold.is_new = tuple(fold.blocks) not in drawn
            drawn.add(tuple(fold.blocks))
    for pasted, check in chapter.checks.items():
        subject = document.listings.index(check.against.listing) + 1 if check.against else None
        cards[pasted.token_index] = _pasted_card(pasted, check, subject, toolkit)
    return cards


def _listing_card(number: int, result: ListingResult, views: Collection[str]) -> ListingCard:
    listing, inspection = result.listing, result.inspection
    status = "announced" if result.is_expected else result.status
    card = ListingCard(number, f"line-{listing.line}", listing.name, status, result.verdict, plain_rows(listing.text))
    for line, row in enumerate(card.rows, start=1):
        row.is_highlighted = any(line in lines for lines in listing.highlighted)
    card.remarks = [Text(remark, "warning") for remark in result.remarks]
    if result.status == "fragment":
        details = [*map(_muted, result.assumed), *diagnostics_view(inspection)] if inspection else []
        details = [with_reader_places(block, inspection.name) for block in details] if inspection else []
        card.folds = [Fold("Why this is a fragment", [Text(result.reason), *details])]
        return card
    card.remarks += [Text(result.reason, "error")] if result.reason else []
    card.assumed = [*result.assumed, *result.notes]
    if inspection is None:
        return card
    card.file = inspection.name
    card.remarks += [Text(str(note), "warning") for note in inspection.notes]
    if result.is_side_known:
        _mark_sides(card.rows, inspection)
    for at, message in _iter_messages(result, inspection):
        if at and at.file == inspection.name and 0 < at.line <= len(card.rows):
            card.rows[at.line - 1].messages.append(message)
        elif message.tone == "error":
            card.remarks.append(with_reader_places(Text(message.text, "error", at), inspection.name))
    if inspection.failed:
        card.folds = [Fold("Compiler output", diagnostics_view(inspection))]
    elif result.is_side_known:
        listing_views = ListingViews(result, inspection)
        card.summary, card.folds = listing_views.sentences(), listing_views.folds(views)
        for line, note in listing_views.margin_notes().items():
            card.rows[line - 1].note = note
    if result.run:
        blocks = [with_reader_places(block, inspection.name) for block in output_view(result.run)]
        card.folds.insert(0, Fold("Output", blocks, is_basic=True))
    return card


def _mark_sides(rows: list[CodeRow], inspection: Inspection) -> None:
    launches = {launch.at.line for launch in inspection.launches if launch.at.file == inspection.name}
    for number, (row, line) in enumerate(zip(rows, inspection.files[0].lines, strict=False), start=1):
        row.line, row.mark = line, gutter_mark(line, number in launches)


def _iter_messages(result: ListingResult, inspection: Inspection) -> Iterator[tuple[Location | None, Message]]:
    """Yields the diagnostics and findings.

    With a guessed context only errors are shown, since the rest may be artefacts of the guess.
    """
    for diagnostic in inspection.diagnostics:
        if diagnostic.severity == "error" or not result.is_guess:
            yield diagnostic.at, _diagnostic_message(diagnostic)
    if result.is_guess:
        return
    for finding in shown_findings(inspection):
        if finding.kind not in _USUAL_IN_A_LISTING:
            yield finding.at, Message(tone_of(finding), "note", finding.message, f"{finding.evidence} {finding.advice}")


def _diagnostic_message(diagnostic: Diagnostic) -> Message:
    tone = "error" if diagnostic.severity == "error" else "warning"
    return Message(tone, diagnostic.severity, diagnostic.message, diagnostic.hint or "")


def _muted(text: str) -> Text:
    return Text(text, "muted")


def _pasted_card(pasted: Snippet, check: PasteCheck, subject: int | None, toolkit: str) -> PastedCard:
    language = _LANGUAGES.get(pasted.kind, "text")
    source = f"the output of {toolkit} for listing {subject}"
    if subject is None:
        verdict = _muted("not checked: no matching listing was compiled")
    else:
        verdict = Text(f"differs from {source}", "warning") if check.differences else Text(f"matches {source}")
    folds = explain_pasted(pasted)
    if check.current:
        folds.append(Fold(f"Output of {toolkit}", [Code(check.current, language)]))
    return PastedCard(
        f"line-{pasted.line}", _TITLES[pasted.kind], Code(pasted.text, language), verdict, check.differences, folds
    )
