"""Removes terminal control codes from text. Every message passes through this module, so it imports little."""

import re

# Control codes other than tab and line feed, and those that reorder the text around them.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_ANY_CONTROL = re.compile(_CONTROL)
# The class comes first, so that `re` can skip to it: a library's listing has many megabytes.
_CONTROL_BUT_STYLE = re.compile(rf"{_CONTROL}(?!(?<=\x1b)\[[\d;]*m)")


def printable(text: str, *, styled: bool = False) -> str:
    """`styled` keeps colour codes. Use it only for text whose pieces were made printable before they were styled."""
    return (_CONTROL_BUT_STYLE if styled else _ANY_CONTROL).sub("\ufffd", text)


def printable_json(text: str) -> str:
    """Escapes the control codes that a JSON encoder leaves as they are. The decoded value does not change."""
    return _ANY_CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
