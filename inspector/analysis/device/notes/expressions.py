"""What a register holds, as a C++ expression in the source's names."""

import struct
from math import gcd
from typing import Literal, NamedTuple

from inspector.formats.brackets import bracket_end
from inspector.ir import polynomials
from inspector.ir.polynomials import Polynomial
from inspector.lift.ptx.literals import Bits

Kind = Literal["integer", "float", "predicate", "address"]
Terms = Polynomial[str]

ATOM, CAST, PRODUCT, SUM, COMPARISON, LOOSEST = 6, 5, 4, 3, 2, 1  # how tightly an expression's text binds
_MOST_TERMS = 8
_HIGHEST_DEGREE = 4


class Pointee(NamedTuple):
    """What an address points into."""

    name: str
    size: int | None = None  # of one element, where its type is known
    kind: Kind | None = None  # None for elements that are no plain number
    is_unsigned: bool = False
    is_pointer: bool = True  # else a variable, whose shape PTX does not give


class Expression(NamedTuple):
    kind: Kind
    bits: int
    text: str
    binds: int = ATOM
    terms: Terms | None = None  # an integer, or an address's offset in bytes where that is known
    pointee: Pointee | None = None
    is_natural: bool = False  # it cannot be negative
    is_unsigned: bool = False  # it is, or is computed from, a parameter or an element that was declared so
    is_index: bool = False  # it is computed from `threadIdx` or its kin, which are unsigned too, but small
    epoch: int | None = None  # set where it was read from memory, which may change afterwards

    def within(self, binds: int) -> str:
        return self.text if self.binds >= binds else f"({self.text})"


def is_small(terms: Terms) -> bool:
    """Short enough to read, and with no coefficient that 32-bit arithmetic would have wrapped."""
    return len(terms) <= _MOST_TERMS and all(
        len(product) <= _HIGHEST_DEGREE and abs(coefficient) < 1 << 31 for product, coefficient in terms.items()
    )


def _terms_text(terms: Terms) -> str:
    """In the order that people write: `blockIdx.x * blockDim.x + threadIdx.x - 1`."""
    text = ""
    for product, coefficient in sorted(terms.items(), key=lambda term: (term[1] < 0, -len(term[0]))):
        factors = sorted(product, key=lambda name: ("Idx." not in name, len(name)))
        if abs(coefficient) != 1 or not factors:
            factors.append(str(abs(coefficient)))
        sign = (" - " if text else "-") if coefficient < 0 else " + " if text else ""
        text += sign + " * ".join(factors)
    return text or "0"


def number(value: int, bits: int) -> Expression | None:
    return integer(polynomials.constant(value), bits, is_natural=value >= 0)


def integer(terms: Terms, bits: int, *, is_natural: bool = False) -> Expression | None:
    if not is_small(terms):
        return None
    factor = gcd(*terms.values()) if len(terms) > 1 else 1
    text = _terms_text({product: coefficient // factor for product, coefficient in terms.items()})
    binds = SUM if len(terms) > 1 or text[0] == "-" else PRODUCT if " * " in text else ATOM
    if factor > 1:
        text, binds = f"({text}) * {factor}", PRODUCT
    return Expression("integer", bits, text, binds, terms, is_natural=is_natural)


def opaque_integer(text: str, binds: int, bits: int, *, is_natural: bool = False) -> Expression:
    """One that takes part in sums and products as a whole."""
    name = text if binds >= CAST else f"({text})"
    return Expression("integer", bits, text, binds, polynomials.variable(name), is_natural=is_natural)


def builtin(name: str) -> Expression:
    return opaque_integer(name, ATOM, 32, is_natural=True)._replace(is_index=True)


def address(pointee: Pointee, offset: Terms | None) -> Expression:
    if not pointee.is_pointer:
        text = f"&{pointee.name}" if offset == {} else ""
    elif offset == {}:
        text = pointee.name
    else:
        index = element_index(pointee, offset)
        text = f"&{pointee.name}[{index}]" if index is not None else ""
    return Expression("address", 64, text, CAST, offset, pointee)


def element_index(pointee: Pointee, offset: Terms | None) -> str | None:
    size = pointee.size
    if offset is None or size is None or any(coefficient % size for coefficient in offset.values()):
        return None
    text = _terms_text({product: coefficient // size for product, coefficient in offset.items()})
    return text[1:-1] if text[0] == "(" and bracket_end(text, 0) == len(text) else text


def float_literal(bits: Bits) -> Expression:
    """`0f3F000000` is `0.5f`: the shortest decimal that gives the same bits."""
    data = bits.value.to_bytes(bits.width // 8)
    (value,) = struct.unpack(">f" if bits.width == 32 else ">d", data)
    text = repr(value)
    if text[-1].isalpha():
        text = {"inf": "INFINITY", "-inf": "-INFINITY"}.get(text, "NAN")
    elif bits.width == 32:
        candidates = (float(f"{value:.{digits}g}") for digits in range(1, 10))
        text = f"{next((c for c in candidates if abs(c) < 3.4028235e38 and struct.pack('>f', c) == data), value)}f"
    return Expression("float", bits.width, text, CAST if text[0] == "-" else ATOM)


def infix(left: Expression, symbol: str, right: Expression) -> tuple[str, int]:
    """Operators that people misread are given more parentheses than C++ needs."""
    if symbol in ("+", "-", "*", "/", "%"):
        binds = SUM if symbol in "+-" else PRODUCT
        return f"{left.within(binds)} {symbol} {right.within(binds + 1)}", binds
    if symbol in ("&&", "||"):
        return f"{left.within(COMPARISON)} {symbol} {right.within(COMPARISON)}", LOOSEST
    if symbol in ("&", "|", "^", ">>", "<<"):
        return f"{left.within(CAST)} {symbol} {right.within(CAST)}", LOOSEST
    return f"{left.within(SUM)} {symbol} {right.within(SUM)}", COMPARISON


def as_unsigned(value: Expression) -> Expression:
    cast = "(size_t)" if value.bits == 64 else "(unsigned)"
    return value if value.is_natural else value._replace(text=cast + value.within(CAST), binds=CAST, is_unsigned=True)


def as_signed(value: Expression) -> Expression:
    cast = "(long)" if value.bits == 64 else "(int)"
    if value.is_unsigned or (value.is_index and not value.is_natural):
        return value._replace(text=cast + value.within(CAST), binds=CAST, is_unsigned=False, is_index=False)
    return value


def all_signed(operands: list[Expression]) -> list[Expression]:
    """Even a small `threadIdx.x` needs its cast where it would make a negative operand unsigned."""
    are_natural = all(value.is_natural or value.bits > 32 for value in operands)
    return [as_signed(value._replace(is_natural=value.is_natural and are_natural)) for value in operands]


def sign_extended(value: Expression) -> Expression:
    return opaque_integer(as_signed(value).text, CAST, value.bits) if value.is_unsigned else value


def zero_extended(value: Expression) -> Expression:
    """What may have wrapped around in 32 bits must not be multiplied out in 64."""
    if value.is_natural:
        return value
    whole = value if value.is_index else as_unsigned(value)
    return opaque_integer(whole.text, whole.binds, value.bits, is_natural=True)
