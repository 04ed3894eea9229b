"""A chapter, its listings' outcomes and its markers' blocks, gathered into the parts of a page."""

from collections import Counter
from collections.abc import Iterator

from markdown_it.token import Token

from inspector.render.blocks import Code, Text
from inspector.render.html.chapter import ChapterPage, Filled, Neighbours, Part
from inspector.render.words import count, join
from inspector.teach.chapter import Chapter
from inspector.teach.listings.outcomes import Status
from inspector.teach.markers.freshness import Verdict
from inspector.teach.output.cards import cards_of
from inspector.teach.output.heading import has_own_title, language_of, title_of
from inspector.teach.output.links import Links
from inspector.teach.output.prose import Prose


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


def page_of(chapter: Chapter, toolkit: str, links: Links, neighbours: Neighbours) -> str:
    document = chapter.document
    prose = Prose(document, links)
    parts: list[Part] = []
    pending: list[Token] = []
    for item in _iter_items(chapter, toolkit):
        if isinstance(item, Token):
            pending.append(item)
        else:
            parts += [prose.to_html(pending), item]
            pending = []
    parts.append(prose.to_html(pending))
    tally = f"{tally_of(chapter)} By {toolkit}." if chapter.outcomes else ""
    title, language = title_of(document), language_of(document)
    return ChapterPage(title, has_own_title(document), language, tally, prose.headings, parts, neighbours).to_html()


def _iter_items(chapter: Chapter, toolkit: str) -> Iterator[Token | Part]:
    document = chapter.document
    cards = cards_of(chapter, toolkit)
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


def _filled(verdict: Verdict) -> Filled:
    if verdict.quotation:
        return Filled([*verdict.quotation.blocks, Text(verdict.quotation.caption, "muted")])
    return Filled([Text("This block was not checked against today's compiler.", "muted")])
