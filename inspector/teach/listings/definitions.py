"""Finds definitions in other listings for the names that a listing uses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from inspector.model.record import Record
from inspector.source.excerpts import Piece
from inspector.teach.listings.code_index import CodeEntry
from inspector.teach.listings.standard_names import is_standard
from inspector.teach.listings.structure import Structure, is_global


class Borrowed(Record):
    entry: CodeEntry
    piece: Piece


class Usage(Record):
    is_on_device: bool = False  # if so, a host function in another chapter is not a match
    is_operand: bool = False  # if so, no function is a match
    is_launched: bool = False  # if so, only a kernel is a match

    def accepts(self, definition: Piece) -> bool:
        if self.is_launched:
            return "global" in definition.qualifiers or definition.role == "macro"
        return not (self.is_operand and definition.role in ("function", "prototype"))


def borrow(
    wanted: Mapping[str, Usage], own: set[str], chapter: Sequence[CodeEntry], elsewhere: Sequence[CodeEntry]
) -> list[Borrowed]:
    """Returns definitions in dependency order. All overloads of a name come from the first listing that has it."""
    settled = {"main", *own}
    borrowed: dict[Borrowed, None] = {}

    def take(name: str, entries: Sequence[CodeEntry]) -> None:
        if name in settled or (is_standard(name) and name not in wanted):
            return
        settled.add(name)
        usage = wanted.get(name, Usage())
        candidates = _find(name, usage, entries)
        if not candidates:
            candidates = [c for c in _find(name, usage, elsewhere) if not (usage.is_on_device and _is_host(c.piece))]
        candidates = [candidate for candidate in candidates if own.isdisjoint(candidate.piece.defines)]
        candidates = [candidate for candidate in candidates if candidate.piece.role != "prototype"] or candidates
        for candidate in candidates:
            if candidate.entry is candidates[0].entry:
                settled.update(candidate.piece.defines)
                for mention in candidate.piece.mentions:
                    take(mention.name, [candidate.entry, *entries])  # look in the same listing first
                borrowed[candidate] = None

    for name in wanted:
        take(name, chapter)
    return list(borrowed)


def _find(name: str, usage: Usage, entries: Sequence[CodeEntry]) -> list[Borrowed]:
    found = (Borrowed(entry, piece) for entry in entries for piece in _definitions_of(entry).get(name, ()))
    return [definition for definition in found if usage.accepts(definition.piece)]


def _is_host(piece: Piece) -> bool:
    return piece.role in ("function", "prototype") and not piece.qualifiers & {"device", "global"}


def iter_preamble(entries: Iterable[CodeEntry]) -> Iterator[Borrowed]:
    """Yields the `#include` and `using` lines of the listings, except those inside `#if`."""
    for entry in dict.fromkeys(entries):
        for piece in _iter_unconditional(entry.structure):
            if piece.role in ("include", "using"):
                yield Borrowed(entry, piece)


@lru_cache(maxsize=4096)
def _definitions_of(entry: CodeEntry) -> dict[str, list[Piece]]:
    structure = entry.structure
    candidates: dict[str, list[Piece]] = {}
    if structure.broken_macro:
        return candidates
    for piece in structure.pieces:
        is_constant = piece.text.startswith(("const ", "constexpr ", "static const"))
        is_local = piece.role == "variable" and structure.has_statements and not is_global(piece)
        is_usable = piece.role != "statement" and not Structure(piece.text).fragment_reason
        if is_usable and (not is_local or (is_constant and not piece.mentions)):
            for name in piece.defines:
                candidates.setdefault(name, []).append(piece)
    return {name: pieces[:1] if pieces[0].role != "function" else pieces for name, pieces in candidates.items()}


def _iter_unconditional(structure: Structure) -> Iterator[Piece]:
    depth = 0
    for piece in structure.pieces:
        if piece.role == "condition":
            word = piece.text.lstrip("# ")
            depth += word.startswith("if") - word.startswith("endif")
        elif depth <= 0:
            yield piece
