"""mdBook's includes.

{{#include add.cu}}    {{#include add.cu:3:9}}    {{#include add.cu:kernel}}
"""

import re

from inspector.teach.read.includes import Include, between

_INCLUDE = re.compile(r"\s*\{\{\s*#(?:rustdoc_)?include\s+([^:}]+?)(?::(?:(\d{0,9})(:?)(\d{0,9})|([\w-]+)))?\s*\}\}\s*")


def read_include(line: str) -> Include | None:
    if not (found := _INCLUDE.fullmatch(line)):
        return None
    name, first, colon, last, anchor = found.groups(default="")
    if anchor:
        return Include(name, after=rf"ANCHOR:\s*{anchor}(?![\w-])", before=rf"ANCHOR_END:\s*{anchor}(?![\w-])")
    return Include(name, (between(first, last if colon else first),))
