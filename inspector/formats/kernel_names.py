"""Kernels' names, fast enough for a library that has tens of thousands, each a kilobyte long.

_ZN5image6invertIfEEvPT_  ->  invert, image::invert<float>
"""

import re
from functools import lru_cache
from typing import NamedTuple

from inspector.formats.names import demangle, parse_name, written_scopes

# A kernel is no member and returns void, at most by way of enable_if. Only a template's name says what it returns.
_PLAIN_HEAD = re.compile(
    r"(?P<returns>void |.*>::type )?(?P<scope>(?:\w+::|\(anonymous namespace\)::)*)(?P<base>\w+)"
    r"(?P<arguments>(?(returns)<.*>))"
)


class KernelNames(NamedTuple):
    """The first three fields of a Kernel."""

    symbol: str  # so that equal symbols share their text
    name: str
    title: str


@lru_cache(maxsize=1 << 15)
def kernel_names(symbol: str) -> KernelNames:
    """Gives the same names as `parse_name`, with a fast path for ordinary kernels."""
    text = demangle(symbol)
    head = _PLAIN_HEAD.fullmatch(text, 0, _parameters_start(text))
    if head is None:
        name = parse_name(symbol)
        return KernelNames(symbol, name.base, name.title)
    scopes = written_scopes(head["scope"].split("::"))
    return KernelNames(symbol, head["base"], "::".join([*scopes, head["base"]]) + head["arguments"])


def _parameters_start(text: str) -> int:
    start = len(text)
    if text.endswith(")"):
        unopened = 0
        while (opener := text.rfind("(", 0, start)) >= 0:
            unopened += text.count(")", opener, start) - 1
            start = opener
            if not unopened:
                break
    return start
