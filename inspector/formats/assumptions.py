"""Parses the options that supply run-time values.

--assume n=1000 --assume prop.multiProcessorCount=132 --grid 4,4 --block 16,16 --shared 4096
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

from inspector.errors import InputError
from inspector.model.assumptions import Assumptions, Sizes

OPTIONS = ("--assume", "--grid", "--block", "--shared")

_TRUTHS = {"true": 1, "false": 0}
_UNSIGNED = range(1 << 32)


def parse_assumptions(
    assume: Iterable[str] = (), grid: str | None = None, block: str | None = None, shared: str | None = None
) -> Assumptions:
    return Assumptions(
        tuple(dict(map(_named_value, assume)).items()),
        None if grid is None else _sizes("--grid", grid),
        None if block is None else _sizes("--block", block),
        None if shared is None else _bytes(shared),
    )


def parse_option(option: str, text: str) -> Assumptions:
    """Parses the value of one of `OPTIONS`."""
    return parse_assumptions([text]) if option == "--assume" else parse_assumptions((), **{option[2:]: text})


def _named_value(text: str) -> tuple[str, int | float]:
    name, _, written = text.rpartition("=")
    value = _number(written)
    if not name.strip() or value is None:
        raise InputError(f"--assume takes a name and a number, as in n=1000, not {text!r}.")
    if abs(value) >= 2**64 and isinstance(value, int):
        raise InputError(f"--assume {text}: the value does not fit in 64 bits.")
    return "".join(name.split()), value


def _sizes(option: str, text: str) -> Sizes:
    numbers = [_number(part) for part in re.split(r"[,×]|(?<!\b0)x", text)]
    sizes = [number for number in numbers if isinstance(number, int) and number and number in _UNSIGNED]
    if len(sizes) != len(numbers) or len(sizes) > 3:
        raise InputError(f"{option} takes one to three sizes of at least 1, as in 256 or 16,16, not {text!r}.")
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


def _bytes(text: str) -> int:
    number = _number(text)
    if not isinstance(number, int) or number not in _UNSIGNED:
        raise InputError(f"--shared takes a number of bytes, as in 4096, not {text!r}.")
    return number


def _number(text: str) -> int | float | None:
    text = text.strip().lower()
    with suppress(ValueError):
        return int(text, 16 if "0x" in text else 10)
    with suppress(ValueError):
        number = float(text.removesuffix("f"))
        if math.isfinite(number):
            return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return _TRUTHS.get(text)
