"""Markdown, with what MyST, mdBook, MkDocs, Jekyll and GitHub add to it, as tokens that keep their line numbers."""

import re
from collections.abc import Iterator
from functools import cache, partial

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin
from mdit_py_plugins.myst_role import myst_role_plugin

from inspector.teach.read import jekyll, mdbook, mkdocs, myst
from inspector.teach.read.includes import Include, Includer
from inspector.teach.read.tokens import first_line, first_row, formula, label

# Settings only, so that a chapter which opens with a rule keeps its text.
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?>(?:#.*\n)*)[\w\"'][\w\"' .-]*:(?:[ \t].*)?\n(?:(?!```|~~~).*\n)*?(?:---|\.\.\.)[ \t]*$"
    r"|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+[ \t]*$",
    re.M,
)
_ALERT = re.compile(r"\A\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]", re.I)
_FENCE_LANGUAGE = re.compile(r"[\s{.]*([\w+#-]+)(?![\w+#=-])")
_UNEXPANDED = re.compile(r"\{\{\s*[<#%]\s*\w+|\{%-?\s*\w+")  # shortcodes, mdBook's helpers and Liquid tags
_HIDELINES = re.compile(r"\bhidelines=([^\s,]+)")
_DEEPEST_DIRECTIVE = 20


@cache
def markdown_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(colon_fence_plugin).use(myst_role_plugin).use(myst_block_plugin)
    parser.disable(["myst_line_comment", "myst_block_break"])  # outside MyST, such lines are text
    parser.block.ruler.before("fence", "box", mkdocs.box_rule)
    parser.block.ruler.before("fence", "liquid", jekyll.tag_rule, {"alt": ["paragraph", "blockquote", "list"]})
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_blank_lines=False, double_inline=True)
    parser.core.ruler.before("inline", "generators", _prepare_inlines)
    return parser


def front_matter(text: str) -> str:
    found = _FRONT_MATTER.match(text)
    return found[0] if found else ""


def parse_markdown(text: str, includer: Includer) -> list[Token]:
    settings = front_matter(text)
    tokens = _parse("\n" * settings.count("\n") + text.removeprefix(settings), includer, {}, depth=0)
    _continue_numbering(tokens)
    return tokens


def fence_language(token: Token) -> str:
    language = _FENCE_LANGUAGE.match(token.info)
    return language[1].lower() if language else ""


def _parse(text: str, includer: Includer, links: dict[str, object], depth: int) -> list[Token]:
    tokens = markdown_parser().parse(text, links)
    parse_inside = partial(_parse, includer=includer, links=links, depth=depth + 1)
    read: list[Token] = []
    for token in tokens:
        if myst.is_directive(token) and depth < _DEEPEST_DIRECTIVE:
            read += myst.read_fence(token, parse_inside, includer)
        elif token.type == "myst_target":
            read.append(label(token.content, first_line(token) - 1))
        elif token.type.startswith("math_block") or (token.type == "fence" and token.info.strip() == "math"):
            read += formula(token.content, first_line(token) - 1)
        elif token.type in ("fence", "code_block"):
            read += _expand_code(token, includer)
        elif token.type == "paragraph_close" and (included := list(_iter_included(read[-1], includer))):
            read[-2:] = included
        else:
            token.children = token.children and list(myst.iter_with_roles(token.children))
            read.append(token)
    return read


def _continue_numbering(tokens: list[Token]) -> None:
    """Continues a numbered list after an unindented listing, which CommonMark treats as the end of the list."""
    numbers: list[int] = []  # the next of each open list
    interrupted = 1
    for token in tokens:
        if token.type == "ordered_list_open":
            numbers.append(int(token.attrs.get("start", interrupted)))
            token.attrs |= {"start": numbers[-1]} if numbers[-1] != 1 else {}
        elif token.type == "list_item_open" and token.info and numbers:
            numbers[-1] += 1
        if token.type == "ordered_list_close":
            interrupted = numbers.pop()
        elif token.type not in ("fence", "code_block"):
            interrupted = 1


def _read_include(line: str) -> Include | None:
    return mdbook.read_include(line) or mkdocs.read_include(line) or jekyll.read_include(line)


def _include_in(text: str) -> Include | None:
    """The include that expands `text`, or None if no line of it includes anything."""
    lines = text.strip("\n").split("\n")
    if mkdocs.SNIPPET.search(text):
        from inspector.teach.read.snippets import expand_snippets

        return partial(expand_snippets, lines)
    includes = list(map(_read_include, lines))

    def expand(includer: Includer) -> list[str]:
        parts = (include(includer) if include else [line] for line, include in zip(lines, includes, strict=True))
        return [line for part in parts for line in part]

    return expand if any(includes) else None


def _expand_code(block: Token, includer: Includer) -> list[Token]:
    """Does to a code block what the site's generator would."""
    language = fence_language(block)
    if language in ("md", "markdown"):
        return [block]
    if include := jekyll.read_fence_include(block.info) or _include_in(block.content):
        row = first_row(block) if block.content else first_line(block) - 1
        block, *error = includer.code(include, block.info, row)
        if error:
            return [block, *error]
    block = jekyll.without_raw_tags(block)
    own_prefix = _HIDELINES.search(block.info)
    prefix = own_prefix[1] if own_prefix else includer.course.hidden_line_prefix(language)
    return [mdbook.without_hidden_lines(block, prefix) if prefix else block]


def _iter_included(inline: Token, includer: Includer) -> Iterator[Token]:
    """The tokens that replace a paragraph of includes. Yields nothing for any other paragraph."""
    start = first_line(inline) - 1
    if mkdocs.SNIPPET.search(inline.content) and not inline.content.startswith(";"):
        includes = [_include_in(inline.content)]
    else:
        includes = list(map(_read_include, inline.content.split("\n")))
    if all(includes):
        for row, include in enumerate(filter(None, includes), start=start):
            yield from includer.document(include, row)
    elif unexpanded := _UNEXPANDED.search(re.sub(r"`[^`]*`", "", inline.content)):
        includer.note(f"`{unexpanded[0]}` is not supported here, and is shown as text.", start)


def _prepare_inlines(state: StateCore) -> None:
    """Rewrites Jekyll's links and GitHub's `> [!NOTE]` before inline parsing."""
    for index, token in enumerate(state.tokens):
        if token.type == "inline":
            token.content = jekyll.with_plain_links(token.content)
            if state.tokens[index - 2].type == "blockquote_open":
                token.content = _ALERT.sub(lambda alert: f"**{alert[1].capitalize()}:**", token.content)
