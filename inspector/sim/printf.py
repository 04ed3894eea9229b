"""Formats the output of device `printf`. Text has one character for each byte, as Latin-1 does."""

import math
import re
import struct
from collections.abc import Callable, Iterator, Sequence

CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\*|\d{0,4})(?:\.(?P<precision>\*|\d{0,4}))?(?P<length>ll|[hl]?)"
    r"(?P<type>[%cdiouxXpeEfFgGaAs])"
)
_FLOATS = "eEfFgGaA"
_UNSUPPORTED = re.compile(r"%%|(%[-+ #0]*[*\d]*(?:\.[*\d]*)?(?:(?:hh|[ztj])[diouxX]|L[eEfFgGaA]))")


def unsupported_conversion(format_text: str) -> str | None:
    """The first conversion of C's whose length modifier the GPU does not know."""
    return next(filter(None, _UNSUPPORTED.findall(format_text)), None)


def iter_argument_slots(format_text: str) -> Iterator[tuple[int, int]]:
    """The offset and size of each argument in the buffer that `vprintf` is given."""
    end = 0
    for match in CONVERSION.finditer(format_text):
        sizes = [4] * (match["width"], match["precision"]).count("*")
        if match["type"] != "%":
            sizes.append(8 if match["type"] in "ps" + _FLOATS or match["length"].startswith("l") else 4)
        for size in sizes:
            offset = end + -end % size
            yield offset, size
            end = offset + size


def format_output(
    format_text: str, arguments: Sequence[int | None], string_at: Callable[[int], str | None]
) -> str | None:
    """None if an argument or a string is unknown."""
    known = [argument for argument in arguments if argument is not None]
    if len(known) < len(arguments):
        return None
    values, pieces, end = iter(known), [], 0
    for match in CONVERSION.finditer(format_text):
        converted = _convert(match, values, string_at)
        if converted is None:
            return None
        pieces += [format_text[end : match.start()], converted]
        end = match.end()
    return "".join(pieces) + format_text[end:]


def _convert(match: re.Match[str], values: Iterator[int], string_at: Callable[[int], str | None]) -> str | None:
    flags, kind = match["flags"], match["type"]
    if kind == "%":
        return "%"
    width = _signed(next(values), 32) if match["width"] == "*" else int(match["width"] or 0)
    precision = None if match["precision"] is None else match["precision"] or "0"
    digits = _signed(next(values), 32) if precision == "*" else int(precision or -1)
    value = next(values)
    if kind in "csp":
        text = chr(value % 256) if kind == "c" else _pointer(value) if kind == "p" else _string(value, string_at)
        if text is None:
            return None
        prefix, body, pads_with_zeros = "", text[:digits] if kind == "s" and digits >= 0 else text, False
    elif kind in _FLOATS:
        number = struct.unpack("<d", value.to_bytes(8, "little"))[0]
        prefix, body = _sign(math.copysign(1, number) < 0, flags), _float(abs(number), kind, flags, digits)
        pads_with_zeros = math.isfinite(number)
    else:
        prefix, body = _integer(value, {"h": 16, "": 32}.get(match["length"], 64), kind, flags, digits)
        pads_with_zeros = digits < 0
    if "-" in flags or width < 0:
        return (prefix + body).ljust(abs(width))
    if "0" in flags and pads_with_zeros:
        return prefix + body.rjust(width - len(prefix), "0")
    return (prefix + body).rjust(width)


def _signed(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _pointer(address: int) -> str:
    return hex(address) if address else "(nil)"


def _string(address: int, string_at: Callable[[int], str | None]) -> str | None:
    return string_at(address) if address else "(null)"


def _integer(value: int, bits: int, kind: str, flags: str, digits: int) -> tuple[str, str]:
    """The sign or base prefix, and the digits."""
    number = _signed(value, bits) if kind in "di" else value % (1 << bits)
    body = format(abs(number), kind if kind in "oxX" else "d").rjust(digits, "0") if number or digits else ""
    if kind in "di":
        return _sign(number < 0, flags), body
    if "#" in flags and kind == "o":
        return "", body if body.startswith("0") else "0" + body
    return "0" + kind if "#" in flags and kind in "xX" and number else "", body


def _float(magnitude: float, kind: str, flags: str, digits: int) -> str:
    if kind in "aA" and math.isfinite(magnitude):
        text = re.sub(r"\.?0*p", "p", magnitude.hex()) if magnitude else "0x0p+0"
        return text if kind == "a" else text.upper()
    kind = {"a": "f", "A": "F"}.get(kind, kind)
    return format(magnitude, f"{'#' * ('#' in flags)}.{6 if digits < 0 else digits}{kind}")
