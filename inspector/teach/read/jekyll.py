"""Jekyll's Liquid tags and kramdown's attributes, and Hugo's spelling of `highlight`.

{% highlight cuda linenos %}        ~~~
{% include_relative add.cu %}       ...
{% endhighlight %}                  ~~~
                                    {: .language-cuda}
"""

import re

from markdown_it.rules_block import StateBlock

from inspector.teach.read.includes import Include

_HIGHLIGHT = re.compile(r"""(?:\{%-?|\{\{<)\s*highlight\s+"?([\w+#-]+).*?(?:%\}|>\}\})\s*""")
_END = re.compile(r"\{%-?\s*endhighlight\s*-?%\}|\{\{<\s*/\s*highlight\s*>\}\}")
_RAW = re.compile(r"\{%-?\s*(?:end)?raw\s*-?%\}")
_ATTRIBUTES = re.compile(r"\{:\s*(?:\.(?:language-)?([\w+#-]+))?[^}]*\}\s*")
_INCLUDE = re.compile(r"""\s*\{%-?\s*include(_relative|-markdown)?\s+["']?([^\s"'{}%]+)["']?\s*-?%\}\s*""")
_LINK = re.compile(r"(?<=\]\()(?:\{\{[^{}]*\}\})?(?:\{%\s*(?:link|post_url)\s+(\S+)\s*%\})?")


def read_include(line: str) -> Include | None:
    found = _INCLUDE.fullmatch(line)
    if not found or found[2].endswith(".html"):
        return None
    return Include(found[2], elsewhere=("_includes", "docs"), may_be_absent=not found[1] and found[2].endswith(".md"))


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
