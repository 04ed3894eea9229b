"""The text of one thread's `printf`. A value that is not a known integer is printed as `?`."""

import re

from inspector.ir.evaluator.trace import Call
from inspector.ir.evaluator.transfers import CONVERSION
from inspector.ir.evaluator.values import in_lane, signed

_BITS = {"hh": 8, "h": 16, None: 32}
_WIDEST_FIELD = 3  # digits


def printed_text(call: Call, lane: int) -> str:
    values = iter([in_lane(argument, lane) for argument in call.arguments])

    def converted(match: re.Match[str]) -> str:
        width, precision, length, conversion = match.groups()
        if conversion == "%":
            return "%"
        *stars, value = (next(values, -1) for _ in range((width, precision).count("*") + 1))
        is_plain = not stars and precision is None and len(width) <= _WIDEST_FIELD and "#" not in match[0]
        if value < 0 or conversion not in "diouxXc" or not is_plain:
            return "?"
        bits = 8 if conversion == "c" else _BITS.get(length, 64)
        number = signed(value, bits) if conversion in "di" else value % (1 << bits)
        flags = match[0][: match.end(1) - match.start()]
        return ((flags if conversion in "di" else re.sub("[+ ]", "", flags)) + conversion) % number

    return CONVERSION.sub(converted, call.format or "")
