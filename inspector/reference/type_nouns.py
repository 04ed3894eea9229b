"""PTX's types in words: `f16x2` is a "pair of halves"."""

import re

from inspector.reference import load_table

_TYPE = re.compile(r"(?P<element>[a-z]+(?P<bits>\d+)(?:[mf]\d)?|pred)(?:x(?P<lanes>[24]))?")
_INTEGERS = {"s": "signed {}-bit integer", "u": "unsigned {}-bit integer", "b": "{}-bit value"}


def type_noun(name: str, *, plural: bool = False) -> str | None:
    match = _TYPE.fullmatch(name)
    if not match:
        return None
    element = match["element"]
    noun: str | None = load_table("ptx_modifiers")["types"].get(element)
    if noun is None and element[1:].isdigit() and element[0] in _INTEGERS:
        noun = _INTEGERS[element[0]].format(match["bits"])
    if noun is None:
        return None
    if match["lanes"]:
        vector = "pair" if match["lanes"] == "2" else "4-vector"
        return f"{_plural(vector) if plural else vector} of {_plural(noun)}"
    return _plural(noun) if plural else noun


def _plural(noun: str) -> str:
    if noun == "half":
        return "halves"
    head, of, tail = noun.partition(" of ")
    return f"{head}s{of}{tail}"
