"""A chapter's title and its language."""

import re
from itertools import pairwise

from inspector.teach.output.links import heading_text
from inspector.teach.read.course import declared_language
from inspector.teach.read.document import Document
from inspector.teach.read.markdown import front_matter

_TITLE = re.compile(r"""(?m)^title\s*[:=]\s*(["']?)(\S.*?)\1\s*$""")
_HTML_TITLE = re.compile(r"(?is)<h1\b[^>]*>(.*?)</h1>")
# What is common in one language and rare in the others. Japanese goes before Chinese, whose characters it has too.
_SIGNS = {
    "ja": r"[\u3040-\u30ff]{2}",
    "zh": r"[的是在了和]",
    "ko": r"[\uac00-\ud7af]{2}",
    "ru": r"\b(?:что|это|для|как|или)\b",
    "en": r"\b(?:the|and|of|is|that|with)\b",
    "de": r"\b(?:der|die|und|ist|das|nicht|wird)\b",
    "fr": r"\b(?:les|est|des|dans|une|pour|chaque)\b",
    "es": r"\b(?:el|los|las|del|es|una|y)\b",
    "pt": r"\b(?:não|uma|são|os|em|com)\b",
    "it": r"\b(?:il|che|della|di|è|gli)\b",
}
_SAMPLE = 20_000  # characters


def declared_title(document: Document) -> str | None:
    found = _TITLE.search(front_matter(document.text))
    return found[2] if found else None


def title_of(document: Document) -> str:
    """The title in the front matter, or else the top-level heading, or else the file's name."""
    headings = [
        (token.tag, heading_text(inline).strip()) if token.type == "heading_open" else ("h1", html)
        for token, inline in pairwise([*document.tokens, *document.tokens[:1]])
        if (html := _html_title(token.content) if token.type == "html_block" else "") or token.type == "heading_open"
    ]
    top = min(headings, key=lambda heading: heading[0], default=("", ""))
    is_title = top[0] == "h1" or sum(tag == top[0] for tag, _ in headings) == 1
    return declared_title(document) or (top[1] if is_title and top[1] else document.path.stem)


def has_own_title(document: Document) -> bool:
    title = title_of(document)
    return any(
        token.tag == "h1"
        or _html_title(token.content)
        or (token.type == "heading_open" and heading_text(inline) == title)
        for token, inline in pairwise([*document.tokens, *document.tokens[:1]])
        if token.type in ("heading_open", "html_block")
    )


def language_of(document: Document) -> str:
    """The page's `lang`: from the front matter, the site's configuration or the text itself."""
    text = " ".join(token.content for token in document.tokens if token.type == "inline")[:_SAMPLE].lower()
    counts = {language: len(re.findall(sign, text)) for language, sign in _SIGNS.items()}
    likeliest = max(counts, key=counts.__getitem__)
    suggested = likeliest if counts[likeliest] else None
    course = document.course.language
    is_translation = suggested and counts[likeliest] > 20 and not (course or "").startswith(suggested)
    return declared_language(front_matter(document.text)) or (None if is_translation else course) or suggested or "en"


def _html_title(html: str) -> str:
    found = _HTML_TITLE.search(html)
    return re.sub(r"<[^>]*>", "", found[1]).strip() if found else ""
