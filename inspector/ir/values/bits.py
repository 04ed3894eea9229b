"""Fields of bits, in one form however they were cut out: by a mask, a shift, a conversion or a vector's elements.

A value may have any width. A field is the high part of a low part, and fields side by side are a sum.
"""

from collections.abc import Callable, Sequence

from inspector.ir.polynomials import Polynomial
from inspector.ir.values.graph import Graph
from inspector.ir.values.ranges import largest, unwrapped

_EXTENSIONS = ("zero-extend", "sign-extend")


class BitGraph(Graph):
    def __init__(self) -> None:
        super().__init__()
        self._resized: dict[tuple[int, int, bool], int] = {}

    def resize(self, value: int, width: int, signed: bool = False) -> int:
        own_width = self.width(value)
        if own_width == width:
            return value
        key = value, width, signed and own_width < width
        if key not in self._resized:
            self._resized[key] = self._low(value, width) if own_width > width else self._extend(value, width, signed)
        return self._resized[key]

    def field(self, value: int, start: int, end: int) -> int:
        return self.high(self.resize(value, end), start)

    def high(self, value: int, start: int) -> int:
        """The bits from `start` up, of which there must be one."""
        label, own_width, operands, _ = self.nodes[value]
        width = own_width - start
        if not start:
            return value
        if label in _EXTENSIONS and (inner := self.width(operands[0])):
            if label == "zero-extend" and start >= inner:
                return self.constant(width, 0)
            return self.resize(self.high(operands[0], min(start, inner - 1)), width, label == "sign-extend")
        if isinstance(label, tuple) and label[0] == "high":
            return self.high(operands[0], label[1] + start)
        return self._high_of_sum(value, start) if label == "sum" else self.node(("high", start), width, (value,))

    def concatenate(self, parts: Sequence[int]) -> int:
        """The lowest comes first."""
        whole = parts[-1]
        for low in reversed(parts[:-1]):
            label, width, operands, _ = self.nodes[whole]
            shift = self.width(low)
            start = label[1] - shift if isinstance(label, tuple) and label[0] == "high" else -1
            if start >= 0 and self.field(operands[0], start, start + shift) == low:
                whole = self.high(operands[0], start)
            elif label == "sign-extend" and operands[0] == self.high(low, shift - 1):
                whole = self.resize(low, width + shift, signed=True)
            else:
                whole = self.add(
                    width + shift, self.resize(low, width + shift), self.place(whole, shift, width + shift)
                )
        return whole

    def narrowed(self, values: Sequence[int], signed: bool) -> list[int] | None:
        """In as few bits as hold them all. None if one may be negative, since only then does their type matter."""
        bits = max(largest(self, value).bit_length() for value in values) or 1
        if signed and bits == self.width(values[0]):
            return None
        return [self.resize(value, bits) for value in values]

    def place(self, part: int, start: int, width: int) -> int:
        """`part` at bit `start` of a value whose other bits are 0."""
        return self.trimmed(self.scale(width, self.resize(part, width), 1 << start))

    def trimmed(self, value: int) -> int:
        """Without the bits of its fields that a factor pushes out at the top."""
        label, width, terms, weights = self.nodes[value]
        for term, weight in zip(terms, weights or (), strict=False) if label == "sum" else ():
            kept = width - _trailing_zeros(weight)
            if self.label(term) == "zero-extend" and self.width(self.operands(term)[0]) >= kept:
                part = self.resize(self.operands(term)[0], kept)
                rest = self._rebuilt(self.terms(part), width, lambda factor: self._lengthen(factor, width))
                value = self.add(width, value, self.scale(width, self.add(width, rest, term, -1), weight))
        return value

    def _lengthen(self, factor: int, width: int) -> int:
        """Where its new bits do not matter."""
        label, _, operands, _ = self.nodes[factor]
        is_resized = label == "truncate" or label in _EXTENSIONS
        return self.resize(operands[0] if is_resized else factor, width, label == "sign-extend")

    def _extend(self, value: int, width: int, signed: bool) -> int:
        own_width = self.width(value)
        if own_width and (exact := unwrapped(self, self.terms(value), own_width, signed)):
            return self._rebuilt(exact[0], width, lambda factor: self._lengthen(factor, width))
        return self.node(_EXTENSIONS[signed], width, (value,))

    def _low(self, value: int, width: int) -> int:
        """Dropping high bits goes through sums and products."""
        return self._rebuilt(self.terms(value), width, lambda factor: self._low_of_factor(factor, width))

    def _low_of_factor(self, factor: int, width: int) -> int:
        label, _, operands, _ = self.nodes[factor]
        if label in _EXTENSIONS:
            return self.resize(operands[0], width, signed=label == "sign-extend")
        if isinstance(label, tuple) and label[0] == "address":  # as `mov.u32` gives it
            return self.node(label, width)
        if isinstance(label, tuple) and label[0] == "high":
            return self.field(operands[0], label[1], label[1] + width)
        return self.node("truncate", width, operands if label == "truncate" else (factor,))

    def _high_of_sum(self, value: int, start: int) -> int:
        """Terms with `cut` low zeros take no carry from below, if the others together stay under that bit."""
        width, terms = self.width(value), self.terms(value)
        cuts = {min(start, _trailing_zeros(weight)) for weight in terms.values()}
        for cut in sorted((cuts | {start}) - {0}, reverse=True):
            lower, upper = self._split(terms, cut, width)
            if (exact := unwrapped(self, lower, width, signed=False)) and not exact[1][1] >> cut:
                return self.high(upper(), start - cut)
        lower, upper = self._split(terms, start, width)
        rest = self.sum(width, lower)
        carried = self.node(("high", start), width - start, (value,)) if rest == value else self.high(rest, start)
        return self.add(width - start, upper(), carried)

    def _split(self, terms: Polynomial[int], cut: int, width: int) -> tuple[Polynomial[int], Callable[[], int]]:
        """The terms that reach below bit `cut`, and a way to make the sum of the others, shifted down."""
        step = 1 << cut
        lower = {product: weight if product else weight % step for product, weight in terms.items() if weight % step}
        upper = {product: weight >> cut for product, weight in terms.items() if not (product and weight % step)}
        return lower, lambda: self._rebuilt(upper, width - cut, lambda factor: self._low_of_factor(factor, width - cut))

    def _rebuilt(self, terms: Polynomial[int], width: int, convert: Callable[[int], int]) -> int:
        """The same sum at another width."""
        total = self.constant(width, 0)
        for factors, weight in terms.items():
            if weight % (1 << width):
                product = self.constant(width, weight)
                for factor in factors:
                    product = self.multiply(width, product, convert(factor))
                total = self.add(width, total, product)
        return total


def _trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1
