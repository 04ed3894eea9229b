"""What a listing needs from the listings above it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from inspector.model.record import Record
from inspector.render.words import join, quoted
from inspector.teach.document import Snippet
from inspector.teach.pieces import Piece, has_main, identifiers, is_worth_compiling, split_pieces
from inspector.teach.shapes import masked
from inspector.teach.units import Row, rows_of

LENT = "chapter"  # the file name of lent lines, which keep the chapter's line numbers
_STANDARD_HEADERS = {
    "cstdio": r"f?printf|puts|stderr",
    "cstdlib": r"exit|s?rand|EXIT_FAILURE",
    "cstdint": r"u?int\d+_t|u?intptr_t",
    "cassert": r"assert",
    "cfloat": r"(?:FLT|DBL)_(?:MAX|MIN|EPSILON)",
    "iostream": r"cout|cerr",
    "vector": r"vector",
    "cuda_fp16.h": r"_*half2?",
    "cuda_bf16.h": r"_*nv_bfloat162?",
    "cooperative_groups.h": r"cooperative_groups",
}
_GLOBAL = re.compile(r"\b(?:const|constexpr|static|extern|__device__|__constant__|__managed__)\b")
_LOCAL = re.compile(r"\b(?!return|else)\w+[\s*&]+(\w+)\s*(?=[=;,)\[])")


class Loan(Record):
    rows: tuple[Row, ...]
    notes: tuple[str, ...]


class _Offer(Record):
    line: int
    piece: Piece


def borrow(listing: Snippet, earlier: Sequence[Snippet], complaints: str) -> Loan:
    """The latest definition of each name that the listing lacks, what those need in turn, and the headers."""
    pieces = split_pieces(listing.text)
    offers = [offer for lender in earlier for offer in _offers(lender)]
    own = {name for piece in pieces if piece.role != "prototype" for name in piece.names}
    # A name that looks declared here may still be the missing one: `a * N;` has the shape of a declaration.
    local = set(_LOCAL.findall(masked(listing.text))) - identifiers(complaints.replace('"', " "))
    wanted, taken = identifiers(listing.text) - own - local - {"main"}, set[_Offer]()
    settled = set(own)
    while wanted:
        name = wanted.pop()
        settled.add(name)
        candidates = [offer for offer in offers if name in offer.piece.names and own.isdisjoint(offer.piece.names)]
        bodies = [offer for offer in candidates if offer.piece.role != "prototype"]
        for offer in (bodies or candidates)[-1:]:
            taken.add(offer)
            wanted |= identifiers(offer.piece.text) - settled - set(_LOCAL.findall(masked(offer.piece.text))[1:])
    definitions = _in_order_of_need(taken)
    includes = {" ".join(offer.piece.text.split()): offer for offer in offers if offer.piece.role == "include"}
    is_complete = has_main(pieces) and any(piece.role == "include" for piece in pieces)
    lent = [*(includes.values() if definitions or not is_complete else ()), *definitions]
    rows = [row for offer in lent for row in rows_of(offer.piece.text, LENT, offer.line)]
    text = "\n".join([*(row.text for row in rows), listing.text])
    headers = [] if is_complete else _standard_headers(text)
    notes = _notes(definitions, lent[: len(lent) - len(definitions)], headers)
    return Loan((*(row for header in headers for row in rows_of(f"#include <{header}>", LENT, 0)), *rows), notes)


@lru_cache(maxsize=1024)
def _offers(lender: Snippet) -> list[_Offer]:
    pieces = split_pieces(lender.text)
    is_file = is_worth_compiling(pieces) and all(piece.role != "statement" for piece in pieces)
    return [
        _Offer(lender.line + piece.offset, piece)
        for piece in pieces
        if piece.role not in ("statement", "directive")
        and (piece.role != "variable" or is_file or _GLOBAL.search(piece.text))  # else it is some function's local
    ]


def _in_order_of_need(offers: set[_Offer]) -> list[_Offer]:
    """The chapter's order, but for a constant that was revised after the function that uses it."""
    return sorted(offers, key=lambda offer: (offer.piece.role != "macro", offer.piece.role == "function", offer.line))


def _standard_headers(text: str) -> list[str]:
    names = identifiers(text)
    return [
        header
        for header, pattern in _STANDARD_HEADERS.items()
        if f"<{header}>" not in text and any(re.fullmatch(pattern, name) for name in names)
    ]


def _notes(definitions: list[_Offer], includes: list[_Offer], headers: list[str]) -> tuple[str, ...]:
    lent = [f"`{offer.piece.names[0]}` (line {offer.line})" for offer in definitions]
    lent += [f"`{_without_comment(offer.piece.text)}` (line {offer.line})" for offer in includes]
    notes = [f"It was given {join(lent, 8)} from earlier listings."] if lent else []
    if headers:
        notes.append(f"It was given {quoted(f'#include <{header}>' for header in headers)}, which it leaves out.")
    return tuple(notes)


def _without_comment(line: str) -> str:
    return re.split(r"\s+/[/*]", line)[0].strip()
