"""The definitions that other listings have for a listing's names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from inspector.cxx.excerpts import Piece
from inspector.model.record import Record
from inspector.teach.listings.form import Form, is_global
from inspector.teach.listings.library import Entry
from inspector.teach.listings.standard import is_standard


class Loan(Record):
    lender: Entry
    piece: Piece


class Need(Record):
    is_on_device: bool = False  # then another chapter's host function is only a namesake
    is_operand: bool = False  # and then any function is


def borrow(
    wanted: Mapping[str, Need], own: set[str], chapter: Sequence[Entry], elsewhere: Sequence[Entry]
) -> list[Loan]:
    """Each after those that it uses. Overloads come together, from the first lender that has the name."""
    settled = {"main", *own}
    loans: dict[Loan, None] = {}

    def take(name: str, lenders: Sequence[Entry]) -> None:
        if name in settled or (is_standard(name) and name not in wanted):
            return
        settled.add(name)
        need = wanted.get(name, Need())
        offers = _find(name, lenders)
        offers = offers or [
            offer for offer in _find(name, elsewhere) if not (need.is_on_device and _is_host(offer.piece))
        ]
        offers = [offer for offer in offers if own.isdisjoint(offer.piece.defines)]
        offers = [offer for offer in offers if not (need.is_operand and offer.piece.role in ("function", "prototype"))]
        offers = [offer for offer in offers if offer.piece.role != "prototype"] or offers
        for offer in offers:
            if offer.lender is offers[0].lender:
                settled.update(offer.piece.defines)
                for mention in offer.piece.mentions:
                    take(mention.name, [offer.lender, *lenders])  # its own listing knows best what it means
                loans[offer] = None

    for name in wanted:
        take(name, chapter)
    return list(loans)


def _find(name: str, lenders: Sequence[Entry]) -> list[Loan]:
    return [Loan(lender, piece) for lender in lenders for piece in _offers(lender).get(name, ())]


def _is_host(piece: Piece) -> bool:
    return piece.role in ("function", "prototype") and not piece.qualifiers & {"device", "global"}


def iter_preamble(lenders: Iterable[Entry]) -> Iterator[Loan]:
    """Their `#include` and `using` lines, but for those that only some systems get."""
    for lender in dict.fromkeys(lenders):
        for piece in _iter_unconditional(lender.form):
            if piece.role in ("include", "using"):
                yield Loan(lender, piece)


@lru_cache(maxsize=4096)
def _offers(lender: Entry) -> dict[str, list[Piece]]:
    form = lender.form
    offers: dict[str, list[Piece]] = {}
    for piece in () if form.broken_macro else form.pieces:
        is_constant = piece.text.startswith(("const ", "constexpr ", "static const"))
        is_local = piece.role == "variable" and form.has_statements and not is_global(piece)
        is_usable = piece.role != "statement" and not Form(piece.text).obstacle
        if is_usable and (not is_local or (is_constant and not piece.mentions)):
            for name in piece.defines:
                offers.setdefault(name, []).append(piece)
    return {name: pieces[:1] if pieces[0].role != "function" else pieces for name, pieces in offers.items()}


def _iter_unconditional(form: Form) -> Iterator[Piece]:
    depth = 0
    for piece in form.pieces:
        if piece.role == "condition":
            word = piece.text.lstrip("# ")
            depth += word.startswith("if") - word.startswith("endif")
        elif depth <= 0:
            yield piece
