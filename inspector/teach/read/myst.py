"""MyST's directives and roles, and the `:::` boxes that other generators share with it.

````{tab-set-code}
```{code-block} cuda
"""

import re
from collections.abc import Callable, Iterator

from markdown_it.token import Token
from msgspec.structs import replace

from inspector.teach.read.classify import CODE_TAGS
from inspector.teach.read.directives import directive_tokens, read_directive
from inspector.teach.read.includes import Includer
from inspector.teach.read.tokens import as_quoted, first_line, moved, role

_DIRECTIVE = re.compile(r"\s*\{([a-z][\w:-]*)\}(.*)", re.I)
_BOX = re.compile(r"[\s{.]*(?:callout-)?([\w-]*)(?:[^}]*\})?(.*)")  # `::: tip Title` and `::: {.callout-tip}`
_CELL_LANGUAGES = {*CODE_TAGS, "python", "r", "bash", "sh", "julia", "rcpp"}  # Quarto's ```{python} is no directive


def is_directive(token: Token) -> bool:
    named = _DIRECTIVE.fullmatch(token.info) if token.type == "fence" else None
    return token.type == "colon_fence" or bool(named and named[1].lower() not in _CELL_LANGUAGES)


def read_fence(token: Token, parse: Callable[[str], list[Token]], includer: Includer) -> list[Token]:
    head = _DIRECTIVE.fullmatch(token.info) or _BOX.match(token.info)
    name, argument = head.groups() if head else ("", "")
    row = first_line(token) - 1
    if name == "eval-rst":
        from inspector.teach.read.rst import parse_rst  # docutils takes a while to load

        return as_quoted(moved(parse_rst(token.content, includer), row + 1))
    directive = read_directive(name or "div", argument, token.content.split("\n"), row, row + 1)
    options = {key: re.sub(r"""^(["'])(.*)\1$""", r"\2", value) for key, value in directive.options.items()}
    directive = replace(directive, options=options)  # MyST's are YAML, and may be quoted
    # Blank lines keep the body's own line numbers.
    inside = parse("\n" * directive.body_row + "\n".join(directive.body)) if directive.holds_markup else []
    tokens = directive_tokens(directive, inside, includer)
    return tokens if token.type == "colon_fence" else as_quoted(tokens)


def iter_with_roles(children: list[Token]) -> Iterator[Token]:
    for child in children:
        yield from role(child.meta["name"], child.content) if child.type == "myst_role" else [child]
