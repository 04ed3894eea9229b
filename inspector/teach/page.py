"""A chapter, its listings' outcomes and its markers' blocks, gathered into the parts of a page."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from markdown_it.token import Token

from inspector.render.blocks import Block, Code, Language, Text
from inspector.render.chapter import (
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
from inspector.teach.document import Snippet
from inspector.teach.glossary import explain_pasted
from inspector.teach.listings import Outcome
from inspector.teach.pasted import Check, check_pasted
from inspector.teach.prose import Prose, render_prose

PASTED: dict[str, tuple[str, Language]] = {
    "ptx": ("PTX", "ptx"),
    "sass": ("SASS", "sass"),
    "stub": ("stub code", "cuda"),
    "fatbin": ("fatbin listing", "text"),
    "diagnostics": ("compiler message", "text"),
}


def check_all_pasted(chapter: Chapter, toolkit: str) -> dict[Snippet, Check]:
    pasted = (snippet for snippet in chapter.document.snippets if snippet.kind in PASTED)
    return {snippet: check_pasted(snippet, chapter.outcomes, toolkit) for snippet in pasted}


def title_of(chapter: Chapter) -> str:
    tokens = chapter.document.tokens
    first = next((index for index, token in enumerate(tokens) if token.tag == "h1"), None)
    words = (child.content for child in tokens[first + 1].children or ()) if first is not None else ()
    return "".join(words).strip() or chapter.document.path.stem


def tally_of(chapter: Chapter) -> str:
    statuses = Counter(outcome.status for outcome in chapter.outcomes)
    parts = [
        f"{statuses['compiled']} compiled" * bool(statuses["compiled"]),
        f"{statuses['failed']} refused by the compiler" * bool(statuses["failed"]),
        count(statuses["fragment"], "fragment") * bool(statuses["fragment"]),
    ]
    return f"{count(len(chapter.outcomes), 'listing')}: {join(filter(None, parts))}." if statuses else "No listings."


def page_of(chapter: Chapter, toolkit: str, pages: Mapping[Path, str], index_link: str | None) -> str:
    prose = Prose(chapter.document, pages)
    parts: list[Part] = []
    pending: list[Token] = []
    for item in _iter_items(chapter, toolkit):
        if isinstance(item, Token):
            pending.append(item)
        else:
            parts += [render_prose(prose, pending), item]
            pending = []
    parts.append(render_prose(prose, pending))
    return chapter_page(title_of(chapter), f"{tally_of(chapter)} By {toolkit}.", prose.headings, parts, index_link)


def _iter_items(chapter: Chapter, toolkit: str) -> Iterator[Token | Part]:
    document = chapter.document
    cards: dict[int, Part] = {s.token: Filled([Code(s.text)]) for s in document.snippets}
    cards |= {outcome.listing.token: _listing_card(outcome) for outcome in chapter.outcomes}
    cards |= {s.token: _pasted_card(s, check, toolkit) for s, check in check_all_pasted(chapter, toolkit).items()}
    quoted = {verdict.marker: verdict.quotation for verdict in chapter.verdicts if verdict.quotation}
    waiting = list(chapter.verdicts)
    skipped_depth = 0
    for index, token in enumerate(document.tokens):
        if skipped_depth or (token.type != "html_block" and document.marker_around(token) in quoted):
            skipped_depth += token.nesting  # what the block said before gives way to what it says today
            continue
        if token.type in ("fence", "code_block"):
            yield cards.get(index) or Filled([Code(token.content)])
            continue
        yield token
        while token.type == "html_block" and token.map and waiting and waiting[0].marker.line <= token.map[1]:
            verdict = waiting.pop(0)
            if verdict.quotation:
                yield Filled([*verdict.quotation.blocks, Text(verdict.quotation.caption, "muted")])
            else:
                yield Filled([Text(f"This block was not checked. {verdict.reason}", "warning")])


def describe(outcome: Outcome) -> str:
    """What became of a listing, in a few words."""
    if outcome.status == "fragment" or outcome.inspection is None:
        return "fragment"
    if outcome.status == "failed":
        return "does not compile, as the chapter says" if outcome.is_expected else "does not compile"
    return f"compiled for {join(str(target.arch) for target in outcome.inspection.targets)}".removesuffix(" for ")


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
    title, language = PASTED[pasted.kind]
    if check.against is None:
        verdict = Text("not checked: no listing that it could come from was compiled", "muted")
    else:
        subject = f"what {toolkit} gives for the listing on line {check.against.listing.line}"
        verdict = Text(f"differs from {subject}", "warning") if check.differences else Text(f"agrees with {subject}")
    folds = explain_pasted(pasted)
    folds += [Fold(f"What {toolkit} gives", [Code(check.today, language)])] if check.today else []
    return PastedCard(pasted.line, f"Quoted {title}", Code(pasted.text, language), verdict, check.differences, folds)
