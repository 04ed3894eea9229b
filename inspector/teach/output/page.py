"""Assembles a chapter's page from its text, its listings' cards and its markers' blocks."""

from collections import Counter
from collections.abc import Iterator

from markdown_it.token import Token

from inspector.render.blocks import Code, Text
from inspector.render.html.chapter import ChapterPage, Neighbours, Part, PlainBlocks
from inspector.render.words import count, join
from inspector.teach.chapter import Chapter
from inspector.teach.listings.results import Status
from inspector.teach.markers.freshness import BlockResult
from inspector.teach.output.cards import cards_of
from inspector.teach.output.links import Links
from inspector.teach.output.metadata import has_own_title, language_of, title_of
from inspector.teach.output.prose import Prose


def tally_of(chapter: Chapter) -> str:
    if not chapter.results:
        return "No listings."
    statuses = Counter(result.status for result in chapter.results)
    phrases: dict[Status, str] = {
        "compiled": f"{statuses['compiled']} compiled",
        "failed": f"{statuses['failed']} failed",
        "fragment": count(statuses["fragment"], "fragment"),
    }
    tally = join(phrase for status, phrase in phrases.items() if statuses[status])
    return f"{count(len(chapter.results), 'listing')}: {tally}."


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
    tally = f"{tally_of(chapter)} Checked with {toolkit}." if chapter.results else ""
    title, language = title_of(document), language_of(document)
    return ChapterPage(title, has_own_title(document), language, tally, prose.headings, parts, neighbours).to_html()


def _iter_items(chapter: Chapter, toolkit: str) -> Iterator[Token | Part]:
    document = chapter.document
    cards = cards_of(chapter, toolkit)
    refilled = {block.marker for block in chapter.blocks if block.content}
    waiting = list(chapter.blocks)
    skipped_depth = 0
    for index, token in enumerate(document.tokens):
        if skipped_depth or (token.type != "html_block" and document.marker_around(token) in refilled):
            skipped_depth += token.nesting  # the stored block is replaced by the current one
        elif token.type in ("fence", "code_block"):
            yield cards.get(index) or PlainBlocks([Code(token.content)])
        else:
            yield token
            while token.type == "html_block" and token.map and waiting and waiting[0].marker.line <= token.map[1]:
                yield _filled(waiting.pop(0))


def _filled(block: BlockResult) -> PlainBlocks:
    if block.content:
        return PlainBlocks([*block.content.blocks, Text(block.content.caption, "muted")])
    return PlainBlocks([Text("This block was not checked against the current compiler.", "muted")])
