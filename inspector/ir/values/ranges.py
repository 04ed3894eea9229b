"""What is known of an integer's size and bits. All of it follows from the widths of the narrow values in a sum."""

from inspector.ir.polynomials import Polynomial
from inspector.ir.values.graph import Graph

Range = tuple[int, int]  # both ends are in it


def unwrapped(graph: Graph, terms: Polynomial[int], width: int, signed: bool) -> tuple[Polynomial[int], Range] | None:
    """The same sum over whole numbers, with its range, where it is sure not to wrap round."""
    modulus = 1 << width
    exact: Polynomial[int] = {}
    low = high = 0
    for product, weight in terms.items():
        if not product:
            continue
        span = _product_range(graph, product)
        if span is None:
            return None
        exact[product] = factor = weight - modulus if 2 * weight > modulus else weight
        low, high = low + min(factor * end for end in span), high + max(factor * end for end in span)
    least = -modulus // 2 if signed else 0
    exact[()] = offset = (terms.get((), 0) + low - least) % modulus + least - low
    return (exact, (low + offset, high + offset)) if high + offset < least + modulus else None


def largest(graph: Graph, value: int) -> int:
    """Of the unsigned numbers that it may be."""
    width = graph.width(value)
    found = unwrapped(graph, graph.terms(value), width, signed=False)
    return found[1][1] if found else (1 << width) - 1


def possible_ones(graph: Graph, value: int) -> int:
    """A mask of the bits that are not known to be 0."""
    width, ones = graph.width(value), 0
    for product, weight in graph.terms(value).items():
        span = _product_range(graph, product)
        top = (span[1] * weight).bit_length() if span and span[0] >= 0 else width
        own = (1 << top) - 1 & -(weight & -weight) if product else weight
        both = ones & own
        ones |= own | -(both & -both)  # where two meet, a carry may run all the way up
    return ones & (1 << largest(graph, value).bit_length()) - 1


def _product_range(graph: Graph, product: tuple[int, ...]) -> Range | None:
    low = high = 1
    for factor in product:
        label, _, operands, _ = graph.nodes[factor]
        count = 1 << graph.width(operands[0]) if label in ("zero-extend", "sign-extend") else 1
        if count == 1:
            return None
        least = -count // 2 if label == "sign-extend" else 0
        corners = [end * other for end in (low, high) for other in (least, least + count - 1)]
        low, high = min(corners), max(corners)
    return low, high
