"""Constructors for markdown-it tokens, which every format is parsed into. A token's `meta` may hold:

`name`, `origin`   a verbatim block's file name, and the file that it was included from
`is_flat`          all its lines map to one line of the document
`options`          a directive's options
`flags`            the nvcc flags on a notebook cell's magic
`whole`            the block of Python that it was split from
`label`            the name of a cross-reference target
`is_quoted`        it is inside a fence or comes from another file, so markers in it are ignored
"""

import re
from collections.abc import Iterable

from markdown_it.token import Token

LABEL_LINK = "label:"  # the scheme of a link to a label, in whichever chapter that is
_NAMED_TARGET = re.compile(r"(.+?)\s*<([^<>]+)>", re.S)
_PLAIN_ROLES = {"abbr", "term", "guilabel", "menuselection", "download", "cite", "dfn", "numref"}


def first_line(token: Token) -> int:
    """The token's first line, counted from 1, or 0 for a closing token."""
    return token.map[0] + 1 if token.map else 0


def first_row(block: Token) -> int:
    """The row of a code block's first line of code, counted from 0."""
    return first_line(block) - (block.type != "fence")


def text_token(text: str) -> Token:
    return Token("text", "", 0, content=text)


def inline_token(children: list[Token], row: int) -> Token:
    content = "".join(f"`{child.content}`" if child.type == "code_inline" else child.content for child in children)
    return Token("inline", "", 0, map=[row, row + 1], content=content, children=children)


def enclosed(kind: str, tag: str, inside: Iterable[Token], row: int, **attrs: str) -> list[Token]:
    opening = Token(f"{kind}_open", tag, 1, map=[row, row + 1], attrs={**attrs}, block=True)
    return [opening, *inside, Token(f"{kind}_close", tag, -1, block=True)]


def span(kind: str, tag: str, inside: Iterable[Token], **attrs: str) -> list[Token]:
    return [Token(f"{kind}_open", tag, 1, attrs={**attrs}), *inside, Token(f"{kind}_close", tag, -1)]


def element(kind: str, tag: str, text: str, row: int, **attrs: str) -> list[Token]:
    """An element with plain text, in which only `backticks` are markup."""
    pieces = text.split("`") if text.count("`") % 2 == 0 else [text]
    children = [
        Token("code_inline", "code", 0, content=piece) if index % 2 else text_token(piece)
        for index, piece in enumerate(pieces)
    ]
    return enclosed(kind, tag, [inline_token(children, row)], row, **attrs)


def verbatim(text: str, language: str, row: int, **meta: object) -> Token:
    """A code block whose text starts on `row`."""
    rows = [row, row + text.count("\n") + 1]
    return Token("code_block", "code", 0, map=rows, content=f"{text}\n", info=language, meta=meta, block=True)


def picture(address: str, description: str, **attrs: str) -> Token:
    return Token("image", "img", 0, attrs={"src": address, **attrs}, content=description)


def formula(latex: str, row: int) -> list[Token]:
    """Display mathematics."""
    inline = inline_token([Token("math_inline_double", "math", 0, content=latex)], row)
    return enclosed("paragraph", "p", [inline], row)


def label(name: str, row: int) -> Token:
    return Token("label", "", 0, map=[row, row + 1], meta={"label": name}, block=True)


def admonition(title: str, inside: Iterable[Token], row: int) -> list[Token]:
    heading = element("title", "p", title, row, **{"class": "title"}) if title else []
    return enclosed("aside", "div", [*heading, *inside], row, **{"class": "aside"})


def folded(title: str, inside: Iterable[Token], row: int) -> list[Token]:
    return enclosed(
        "details", "details", [*element("title", "summary", title, row), *inside], row, **{"class": "aside"}
    )


def tab(title: str, inside: Iterable[Token], row: int) -> list[Token]:
    return enclosed("tab", "section", inside, row, title=title)


def role(name: str, text: str) -> list[Token]:
    """Sphinx's :doc:`title <target>`, which MyST spells {doc}`title <target>`."""
    named = _NAMED_TARGET.fullmatch(text)
    title, target = named.groups() if named else (text, text)
    if name in ("doc", "ref"):
        return span("link", "a", [text_token(title)], href=target if name == "doc" else LABEL_LINK + target)
    if name == "math":
        return [Token("math_inline", "math", 0, content=text)]
    if name in ("sub", "sup", "kbd"):
        return span(name, name, [text_token(text)])
    return [text_token(title)] if name in _PLAIN_ROLES else [Token("code_inline", "code", 0, content=text)]


def moved(tokens: list[Token], rows: int) -> list[Token]:
    for token in tokens:
        token.map = token.map and [row + rows for row in token.map]
    return tokens


def as_quoted(tokens: list[Token]) -> list[Token]:
    for token in tokens:
        token.meta["is_quoted"] = True
    return tokens
