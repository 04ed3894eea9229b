"""Jekyll's Liquid tags and kramdown's attributes, Hugo's `highlight`, and Quarto's includes.

{% highlight cuda linenos %}        ~~~
{% include_relative add.cu %}       ...
{% endhighlight %}                  ~~~
                                    {: .language-cuda}
"""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from inspector.teach.read.course import NoSuchFileError
from inspector.teach.read.includes import Include, Includer, SkippedIncludeError, between
from inspector.teach.read.tokens import first_row, verbatim

_HIGHLIGHT = re.compile(r"""(?:\{%-?|\{\{<)\s*highlight\s+"?([\w+#-]+).*?(?:%\}|>\}\})\s*""")
_END = re.compile(r"\{%-?\s*endhighlight\s*-?%\}|\{\{<\s*/\s*highlight\s*>\}\}")
_RAW = re.compile(r"\{%-?\s*(?:end)?raw\s*-?%\}")
_ATTRIBUTES = re.compile(r"\{:\s*(?:\.(?:language-)?([\w+#-]+))?[^}]*\}\s*")
_INCLUDE = re.compile(r"""\s*\{%-?\s*include(_relative|-markdown)?\s+["']?([^\s"'{}%]+)["']?\s*-?%\}\s*""")
_SHORTCODE = re.compile(r"""\s*\{\{<\s*include\s+["']?([^\s"']+)["']?\s*>\}\}\s*""")
_FENCE_ATTRIBUTE = re.compile(r"""\b(include|start-line|end-line)=["']?([^\s"'}]+)""")
_LINK = re.compile(r"(?<=\]\()(?:\{\{[^{}]*\}\})?(?:\{%\s*(?:link|post_url)\s+(\S+)\s*%\})?")


def read_include(line: str) -> Include | None:
    if shortcode := _SHORTCODE.fullmatch(line):
        return lambda includer: includer.read(shortcode[1], includer.chapter_folder)
    found = _INCLUDE.fullmatch(line)
    if not found or found[2].endswith(".html"):
        return None
    variant, name = found.groups()

    def select(includer: Includer) -> list[str]:
        try:
            return includer.read(name, includer.folder, includer.course.top / "_includes", includer.course.top / "docs")
        except NoSuchFileError:
            if variant or not name.endswith(".md"):
                raise
            raise SkippedIncludeError(f"`{line.strip()}` is skipped: the file may be part of the theme.") from None

    return select


def read_fence_include(info: str) -> Include | None:
    """Reads Quarto's `{.cpp include="add.cu" start-line=3}`."""
    attributes = dict(_FENCE_ATTRIBUTE.findall(info))
    first, last = (attributes.get(key, "") for key in ("start-line", "end-line"))
    if "include" not in attributes or not re.fullmatch(r"\d{0,18}", first + last):
        return None
    return lambda includer: includer.read(attributes["include"], includer.chapter_folder)[between(first, last)]


def without_raw_tags(block: Token) -> Token:
    """Removes `{% raw %}` from a code block. It keeps Liquid from reading `{{1, 2}}` as a variable."""
    if not _RAW.search(block.content):
        return block
    text = _RAW.sub("", block.content).rstrip()
    code = text.lstrip("\n")
    row = first_row(block) + len(text) - len(code)
    return verbatim(code, block.info, row, **block.meta)


def with_plain_links(text: str) -> str:
    return _LINK.sub(lambda link: f"/{link[1]}" if link[1] else "", text)


def tag_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    def line(row: int) -> str:
        return state.src[state.bMarks[row] + state.tShift[row] : state.eMarks[row]]

    if state.is_code_block(start):
        return False
    attributes, opening = _ATTRIBUTES.fullmatch(line(start)), _HIGHLIGHT.fullmatch(line(start))
    if opening and not _END.search(state.src, state.eMarks[start]):
        return False
    last = next((row for row in range(start + 1, end) if _END.match(line(row))), None) if opening else start
    if last is None or not (opening or attributes or _RAW.fullmatch(line(start).strip())):
        return False
    if silent:
        return True
    if opening:
        fence = state.push("fence", "code", 0)
        fence.info, fence.map = opening[1], [start, last + 1]
        fence.content = _RAW.sub("", state.getLines(start + 1, last, state.sCount[start], True))
    elif attributes and attributes[1] not in (None, "source", "code") and state.tokens and not state.tokens[-1].info:
        state.tokens[-1].info = attributes[1]
    state.line = last + 1
    return True
