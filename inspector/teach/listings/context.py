"""What a listing needs from the listings above it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from inspector.formats.comments import blank_comments
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.render.words import join, quoted
from inspector.teach.compile.units import Row, rows_of
from inspector.teach.listings.pieces import Piece, has_main, identifiers, is_worth_compiling, split_pieces
from inspector.teach.read.document import Snippet
from inspector.teach.read.shapes import masked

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
_LOCAL = re.compile(r"\b(?!return|else|define)\w+[\s*&]+(\w+)\s*(?=[=;,)\[])")


class Loan(Record):
    rows: tuple[Row, ...]
    notes: tuple[str, ...]


class _Offer(Record):
    lender: int  # the line of its listing
    line: int
    piece: Piece


def borrow(listing: Snippet, earlier: Sequence[Snippet], complaints: str) -> Loan:
    """The latest definition of each name that the listing lacks, what those need in turn, and the headers."""
    pieces = split_pieces(listing.text)
    offers = [offer for lender in earlier for offer in _offers(lender)]
    own = {"main", *(name for piece in pieces if piece.role != "prototype" for name in piece.names)}
    # A name that looks declared here may still be the missing one: `a * N;` has the shape of a declaration.
    wanted = _free_names(listing.text) | (identifiers(listing.text) & set(re.findall(r"\w+", complaints)))
    definitions = _definitions(wanted, [offer for offer in offers if own.isdisjoint(offer.piece.names)])
    is_program = has_main(pieces) and any(piece.role == "include" for piece in pieces)
    includes = _includes(offers, listing) if definitions or not is_program else []
    rows = [row for offer in (*includes, *definitions) for row in rows_of(offer.piece.text, LENT, offer.line)]
    headers = [] if is_program else _standard_headers("\n".join([*(row.text for row in rows), listing.text]))
    header_rows = [Row(f"#include <{header}>", Location(LENT, listing.line)) for header in headers]
    return Loan((*header_rows, *rows), _notes(definitions, includes, headers))


def _free_names(code: str) -> set[str]:
    return identifiers(code) - set(_LOCAL.findall(masked(code)))


def _includes(offers: list[_Offer], listing: Snippet) -> list[_Offer]:
    """Each that the listing lacks, once."""
    by_text = {_without_comment(offer.piece.text): offer for offer in offers if offer.piece.role == "include"}
    return [offer for text, offer in by_text.items() if text not in listing.text]


def _definitions(wanted: set[str], offers: list[_Offer]) -> list[_Offer]:
    """Each after those that it uses. Overloads come together, from the last listing that has the name."""
    by_name: defaultdict[str, list[_Offer]] = defaultdict(list)
    for offer in offers:
        for name in offer.piece.names:
            by_name[name].append(offer)
    taken: dict[_Offer, None] = {}

    def take(names: set[str]) -> None:
        for name in sorted(names):
            candidates = by_name.pop(name, [])
            candidates = [offer for offer in candidates if offer.piece.role != "prototype"] or candidates
            for offer in candidates:
                if offer.lender == candidates[-1].lender:
                    take(_free_names(offer.piece.text))
                    taken[offer] = None

    take(wanted)
    return list(taken)


@lru_cache(maxsize=1024)
def _offers(lender: Snippet) -> list[_Offer]:
    pieces = split_pieces(lender.text)
    is_file = is_worth_compiling(pieces) and all(piece.role != "statement" for piece in pieces)
    offers = []
    open_conditions = 0
    for piece in pieces:
        if re.match(r"#\s*if", piece.text):
            open_conditions += 1
        elif re.match(r"#\s*endif", piece.text):
            open_conditions -= 1
        is_local = piece.role == "variable" and not is_file and not _GLOBAL.search(piece.text)
        is_for_some_systems = piece.role == "include" and open_conditions > 0
        if piece.role not in ("statement", "directive") and not is_local and not is_for_some_systems:
            offers.append(_Offer(lender.line, lender.line + piece.offset, piece))
    return offers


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
    return blank_comments(line).strip()
