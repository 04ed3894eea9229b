"""A chapter, its listings' outcomes and its markers' blocks, gathered into the parts of a page."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from markdown_it.token import Token

from inspector.render.blocks import Block, Code, Language, Text
from inspector.render.html.chapter import (
    Filled,
    Fold,
    ListingCard,
    Part,
    PastedCard,
    chapter_page,
    compiled_rows,
    listing_folds,
    plain_rows,
)
from inspector.render.views.diagnostics import diagnostics_view
from inspector.render.words import count, join
from inspector.teach.chapter import Chapter
from inspector.teach.listings.outcomes import Outcome, Status
from inspector.teach.listings.pasted import Check, check_all_pasted
from inspector.teach.markers.freshness import Verdict
from inspector.teach.output.glossary import explain_pasted
from inspector.teach.output.prose import Prose, heading_text
from inspector.teach.read.document import Snippet

_TITLES = {
    "ptx": "Quoted PTX",
    "sass": "Quoted SASS",
    "stub": "Quoted stub code",
    "fatbin": "Quoted fatbin listing",
    "diagnostics": "Quoted compiler message",
}
_LANGUAGES: dict[str, Language] = {"ptx": "ptx", "sass": "sass", "stub": "cuda"}


def title_of(chapter: Chapter) -> str:
    tokens = chapter.document.tokens
    titles = (heading_text(inline) for token, inline in pairwise(tokens) if token.tag == "h1")
    return next(titles, "").strip() or chapter.document.path.stem


def tally_of(chapter: Chapter) -> str:
    if not chapter.outcomes:
        return "No listings."
    statuses = Counter(outcome.status for outcome in chapter.outcomes)
    phrases: dict[Status, str] = {
        "compiled": f"{statuses['compiled']} compiled",
        "failed": f"{statuses['failed']} refused by the compiler",
        "fragment": count(statuses["fragment"], "fragment"),
    }
    tally = join(phrase for status, phrase in phrases.items() if statuses[status])
    return f"{count(len(chapter.outcomes), 'listing')}: {tally}."


def page_of(chapter: Chapter, toolkit: str, pages: Mapping[Path, str], index_link: str | None) -> str:
    prose = Prose(chapter.document, pages)
    parts: list[Part] = []
    pending: list[Token] = []
    for item in _iter_items(chapter, toolkit):
        if isinstance(item, Token):
            pending.append(item)
        else:
            parts += [prose.to_html(pending), item]
            pending = []
    parts.append(prose.to_html(pending))
    return chapter_page(title_of(chapter), f"{tally_of(chapter)} By {toolkit}.", prose.headings, parts, index_link)


def _iter_items(chapter: Chapter, toolkit: str) -> Iterator[Token | Part]:
    document = chapter.document
    cards = _cards(chapter, toolkit)
    refilled = {verdict.marker for verdict in chapter.verdicts if verdict.quotation}
    waiting = list(chapter.verdicts)
    skipped_depth = 0
    for index, token in enumerate(document.tokens):
        if skipped_depth or (token.type != "html_block" and document.marker_around(token) in refilled):
            skipped_depth += token.nesting  # what the block said before gives way to what it says today
        elif token.type in ("fence", "code_block"):
            yield cards.get(index) or Filled([Code(token.content)])
        else:
            yield token
            while token.type == "html_block" and token.map and waiting and waiting[0].marker.line <= token.map[1]:
                yield _filled(waiting.pop(0))


def _cards(chapter: Chapter, toolkit: str) -> dict[int, Part]:
    """What stands for each verbatim block, by the index of its token."""
    cards: dict[int, Part] = {
        snippet.token_index: Filled([Code(snippet.text)]) for snippet in chapter.document.snippets
    }
    for outcome in chapter.outcomes:
        cards[outcome.listing.token_index] = _listing_card(outcome)
    for pasted, check in check_all_pasted(chapter.document, chapter.outcomes, toolkit).items():
        cards[pasted.token_index] = _pasted_card(pasted, check, toolkit)
    return cards


def _filled(verdict: Verdict) -> Filled:
    if verdict.quotation:
        return Filled([*verdict.quotation.blocks, Text(verdict.quotation.caption, "muted")])
    return Filled([Text(f"This block was not checked. {verdict.reason}", "warning")])


def describe(outcome: Outcome) -> str:
    """What became of a listing, in a few words."""
    if outcome.status == "fragment" or outcome.inspection is None:
        return "fragment"
    if outcome.status == "failed":
        return "does not compile, as the chapter says" if outcome.is_expected else "does not compile"
    archs = join(str(target.arch) for target in outcome.inspection.targets)
    return f"compiled for {archs}" if archs else "compiled"


def _listing_card(outcome: Outcome) -> ListingCard:
    listing, inspection = outcome.listing, outcome.inspection
    notes: list[Block] = [Text(note, "muted") for note in outcome.notes]
    if outcome.status == "fragment" or inspection is None:
        refusal = [Text("Tried as a file, it gives:", "muted"), *diagnostics_view(inspection)] if inspection else []
        why = Fold("Why it is not compiled", [Text(outcome.reason), *notes, *refusal])
        return ListingCard(listing.line, listing.name, "", "fragment", "fragment", plain_rows(listing.text), [], [why])
    rows, elsewhere = compiled_rows(listing.text, inspection)
    notes += [Text(str(note), "warning") for note in inspection.notes]
    return ListingCard(
        line=listing.line,
        name=listing.name,
        file=inspection.name,
        status=outcome.status,
        verdict=describe(outcome),
        rows=rows,
        remarks=[*elsewhere, *notes],
        folds=listing_folds(inspection),
    )


def _pasted_card(pasted: Snippet, check: Check, toolkit: str) -> PastedCard:
    language = _LANGUAGES.get(pasted.kind, "text")
    if check.against is None:
        verdict = Text("not checked: no listing that it could come from was compiled", "muted")
    else:
        subject = f"what {toolkit} gives for the listing on line {check.against.listing.line}"
        verdict = Text(f"differs from {subject}", "warning") if check.differences else Text(f"agrees with {subject}")
    folds = explain_pasted(pasted)
    if check.today:
        folds.append(Fold(f"What {toolkit} gives", [Code(check.today, language)]))
    return PastedCard(pasted.line, _TITLES[pasted.kind], Code(pasted.text, language), verdict, check.differences, folds)
