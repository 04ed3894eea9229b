"""Numbers as they are written."""

import re

_INTEGER = re.compile(r"(0x[0-9a-f]+|0|[1-9]\d{0,20})[ul]{0,3}", re.I)
_REAL = re.compile(r"([-+]?(?:(?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?|\d+e[-+]?\d+))f?", re.I)


def integer_literal(text: str) -> int | None:
    match = _INTEGER.fullmatch(text.replace("'", ""))
    return int(match[1], 0) if match else None


def real_literal(text: str) -> float | None:
    match = _REAL.fullmatch(text.replace("'", ""))
    return float(match[1]) if match else None
