"""Sphinx's directives, which reStructuredText and MyST only spell differently.

.. literalinclude:: add.cu          ```{literalinclude} add.cu
   :lines: 3-9                      :lines: 3-9
"""

import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial

from markdown_it.token import Token

from inspector.model.record import Record
from inspector.teach.read.classify import file_name_in
from inspector.teach.read.includes import Include, Includer
from inspector.teach.read.tokens import (
    admonition,
    enclosed,
    folded,
    formula,
    inline_token,
    picture,
    tab,
    verbatim,
)

_OPTION = re.compile(r"\s*:([\w-]+):(?:\s+(.*))?")
_CODE = ("code-block", "code", "sourcecode", "code-cell", "code-tab")
_TEXT = ("parsed-literal", "mermaid", "graphviz", "raw", "bibliography")
_TABS = ("tab", "group-tab", "tab-item", "tabbed")
_FOLDED = ("solution", "dropdown", "toggle", "collapse", "details", "instructor-note")
_TRANSPARENT = ("tabs", "tab-set", "container", "div", "only", "grid", "glossary", "rst-class", "list-table", "table")
_SILENT = ("index", "meta", "highlight", "contents", "tableofcontents", "sectionauthor", "role", "default-role")
_TITLED = ("admonition", "topic", "sidebar", "rubric", "card", "grid-item-card", "callout")
_UNTITLED = ("note", "tip", "hint", "warning", "caution", "danger", "attention", "important", "error", "seealso")


class Directive(Record):
    name: str
    argument: str
    options: dict[str, str]
    body: list[str]
    row: int
    body_row: int

    @property
    def holds_markup(self) -> bool:
        return self.name not in (*_CODE, *_TEXT, *_SILENT, "math", "toctree")


def read_directive(name: str, argument: str, lines: Sequence[str], row: int, first_row: int) -> Directive:
    """`lines` are those below its name, from `first_row` on."""
    options: dict[str, str] = {}
    start = 0
    if lines and lines[0].strip() == "---" and "---" in (rest := [line.strip() for line in lines[1:]]):
        start = rest.index("---") + 2
        options = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in rest[: start - 2])}
    while start < len(lines) and (option := _OPTION.fullmatch(lines[start])):
        options[option[1]] = (option[2] or "").strip()
        start += 1
    while start < len(lines) and not lines[start].strip():
        start += 1
    return Directive(name.lower(), argument.strip(), options, list(lines[start:]), row, first_row + start)


def is_titled(name: str) -> bool:
    """Whether what follows the directive's name is its title, and not the start of its text."""
    return name.lower() not in _UNTITLED


def directive_tokens(directive: Directive, inside: list[Token], includer: Includer) -> list[Token]:
    """`inside` is its body, already read, if that holds markup."""
    name, argument, row = directive.name, directive.argument, directive.row
    if own := _READERS.get(name):
        return own(directive, includer) + inside
    if name in _SILENT or name in _TRANSPARENT:
        return inside
    if name in _TABS:
        return tab(argument, inside, row)
    if name == "tab-set-code":
        blocks = [token for token in inside if token.type in ("fence", "code_block")]
        return inside if len(blocks) < 2 else [token for block in blocks for token in tab(block.info, [block], row)]
    kind = name.replace("-", " ").capitalize()
    title = argument if name in _TITLED else ": ".join(filter(None, [kind, argument]))
    is_folded = name in _FOLDED or "dropdown" in directive.options.get("class", "")
    if not (is_folded or name in _TITLED or name in _UNTITLED):
        includer.note(f"The `{name}` directive is not known, so its content is shown in a plain box.", row)
    return folded(argument or kind, inside, row) if is_folded else admonition(title, inside, row)


def _code(directive: Directive, _: Includer) -> list[Token]:
    language, _space, title = directive.argument.partition(" ")
    text = textwrap.dedent("\n".join(directive.body)).rstrip()
    block = [
        verbatim(
            text,
            language,
            directive.body_row,
            name=file_name_in(directive.options.get("caption", "")),
            options=directive.options,
        )
    ]
    return tab(title or language, block, directive.row) if directive.name == "code-tab" else block


def _text(directive: Directive, includer: Includer) -> list[Token]:
    if directive.name != "parsed-literal":
        includer.note(f"The `{directive.name}` directive is not rendered, and is shown as text.", directive.row)
    return [verbatim("\n".join([directive.argument, *directive.body]).strip(), "text", directive.body_row)]


def _math(directive: Directive, _: Includer) -> list[Token]:
    equations = re.split(r"\n\s*\n", "\n".join([directive.argument, *directive.body]).strip())
    return [token for equation in equations for token in formula(equation, directive.row)]


def _include_of(directive: Directive) -> Include:
    from inspector.teach.read.literal_include import select_lines  # Sphinx is slow to import

    return partial(select_lines, directive.argument, directive.options)


def _literal_include(directive: Directive, includer: Includer) -> list[Token]:
    options = directive.options
    language = "diff" if "diff" in options else options.get("language") or options.get("code", "")
    return includer.code(
        _include_of(directive),
        language,
        directive.row,
        name=file_name_in(directive.options.get("caption", "")),
        options=options,
    )


def _include(directive: Directive, includer: Includer) -> list[Token]:
    if directive.argument.startswith("<"):  # docutils' own lists of characters
        return []
    if directive.options.keys() & {"code", "literal"}:
        return _literal_include(directive, includer)
    return includer.document(_include_of(directive), directive.row)


def _picture(directive: Directive, _: Includer) -> list[Token]:
    sizes = {key: directive.options[key] for key in ("width", "scale") if key in directive.options}
    image = picture(directive.argument, directive.options.get("alt", ""), **sizes)
    return enclosed("paragraph", "p", [inline_token([image], directive.row)], directive.row)


def _toctree(directive: Directive, _: Includer) -> list[Token]:
    entries = "\n".join(filter(None, map(str.strip, directive.body)))
    rows = [directive.row, directive.row + 1]
    return [Token("toctree", "", 0, map=rows, content=entries, meta={"options": directive.options}, block=True)]


_READERS: dict[str, Callable[[Directive, Includer], list[Token]]] = {
    **dict.fromkeys(_CODE, _code),
    **dict.fromkeys(_TEXT, _text),
    "literalinclude": _literal_include,
    "include": _include,
    "image": _picture,
    "figure": _picture,
    "math": _math,
    "toctree": _toctree,
}
