"""What a listing is given so that it compiles: definitions from other listings, headers, guesses and a function."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from inspector.cxx.excerpts import Mention, Piece
from inspector.cxx.inference import is_operand
from inspector.cxx.syntax import text_of
from inspector.model.record import Record
from inspector.render.words import quoted
from inspector.teach.compile.units import ASSUMED, Row, rows_of
from inspector.teach.listings.definitions import Loan, Need, borrow, iter_preamble
from inspector.teach.listings.form import Form, is_global
from inspector.teach.listings.guessing import Guess, Guesser
from inspector.teach.listings.library import Entry, Library
from inspector.teach.listings.standard import is_installed, is_standard, lines_needed, runtime_functions
from inspector.teach.listings.wrapping import Wrapping, side_of
from inspector.teach.read.document import Document, Snippet

_MOST_NAMED = 12


class Context(Record):
    rows: tuple[Row, ...]  # with the listing's own among them
    assumed: tuple[str, ...] = ()
    is_guess: bool = False  # more than other listings and standard headers went into it
    is_side_known: bool = True
    needs_linking: bool = False


class Supplier:
    """For one listing."""

    def __init__(
        self,
        document: Document,
        listing: Snippet,
        library: Library,
        toolkit_headers: Path,
        macros: Collection[str] = (),
    ) -> None:
        """`macros` are those that flags define."""
        self._macros = macros
        self._document = document
        self._form = library.entry_of(document, listing).form
        self._chapter = library.in_chapter(document, listing)
        self._elsewhere = list(library.in_other_chapters(document))
        self._headers = toolkit_headers

    def meant_by(self, name: str) -> str | None:
        return Guesser(self._form.pieces, (), runtime_functions(self._headers)).meant_by(name)

    def supply(self, name: str, undefined: Collection[str] | None) -> Context:
        """`undefined` are the names that the compiler has missed so far, or None if it has not been asked."""
        form, missed = self._form, undefined or ()
        own, left_out = self._without_foreign()
        defined = {name for piece in own if piece.role != "prototype" for name in piece.defines}
        loans = borrow(self._wanted(own, missed), defined, self._chapter, () if undefined is None else self._elsewhere)
        pieces = [*(loan.piece for loan in loans), *own]
        device_names = {name for piece in pieces if _is_for_device(piece) for name in piece.defines}
        wrapping = Wrapping(own, device_names) if form.has_statements else None
        guesses = list(self._iter_guesses(pieces, missed))
        supplied = {*(guess.name for guess in guesses), *(name for piece in pieces for name in piece.defines)}
        is_stuck = undefined is not None and not (missed and supplied.issuperset(missed))
        preamble = self._preamble([*(loan.lender for loan in loans), *self._chapter]) if is_stuck else []
        standard = lines_needed("\n".join([*(loan.piece.text for loan in (*preamble, *loans)), *(p.text for p in own)]))

        rows = rows_of("\n".join(form.lines), name)
        for piece in left_out:
            rows[piece.row : piece.last_row + 1] = [Row("", row.at) for row in rows[piece.row : piece.last_row + 1]]
        rows += rows_of(form.ending, ASSUMED) if form.ending else []
        outside = [piece for piece in pieces if not (wrapping and piece in wrapping.sides)]
        given = [
            *(row for line in standard for row in rows_of(line, ASSUMED)),
            *self._rows(preamble),
            *(row for code in _iter_global(guesses, outside, device_names) for row in rows_of(code, ASSUMED)),
            *self._rows(loans),
        ]
        guessed = [*_iter_cuts(form, left_out), *([wrapping.sentence] if wrapping else ())]
        if guesses:
            shown = quoted((guess.shown for guess in guesses), _MOST_NAMED)
            guessed.append(f"What it does not declare is guessed from its use: {shown}.")
        added = [f"It is given {quoted(standard, _MOST_NAMED)}."] if standard else []
        return Context(
            (*given, *(wrapping.wrap(rows, guesses) if wrapping else rows)),
            assumed=(*self._iter_credits([*loans, *preamble]), *added, *guessed),
            is_guess=bool(guessed),
            is_side_known=wrapping is None or wrapping.is_side_known,
            needs_linking=any(guess.needs_linking for guess in guesses),
        )

    def libraries_of(self, piece: Piece) -> list[str]:
        """The namespaces that it uses, and that neither CUDA nor the chapter has."""
        scopes = {mention.name for mention in piece.mentions if mention.kind == "scope"}
        return sorted(scope for scope in scopes if not is_standard(scope) and scope not in self._declared)

    @cached_property
    def _declared(self) -> set[str]:
        names = {name for entry in self._chapter for piece in entry.form.pieces for name in piece.defines}
        return names | {"cg", *(name for piece in self._form.pieces for name in piece.defines)}

    def _wanted(self, own: Sequence[Piece], missed: Collection[str]) -> dict[str, Need]:
        """With headers of its own, a listing lacks only what the compiler misses."""
        wanted = dict.fromkeys(sorted(missed), Need())
        for piece in own:
            for mention in piece.mentions:
                name = mention.name
                if name in missed or not (self._form.has_includes or is_standard(name) or name in self._macros):
                    wanted[name] = Need(bool(piece.qualifiers & {"global", "device"}), is_operand(mention.node))
        return wanted

    def _without_foreign(self) -> tuple[Sequence[Piece], Sequence[Piece]]:
        """A kernel often stands beside the host function that binds it to a library such as PyTorch."""
        pieces = self._form.pieces
        if self._form.has_includes or not any("global" in piece.qualifiers for piece in pieces):
            return pieces, ()
        on_host = (
            piece for piece in pieces if piece.role == "function" and not piece.qualifiers & {"global", "device"}
        )
        foreign = [piece for piece in on_host if self.libraries_of(piece)]
        return [piece for piece in pieces if piece not in foreign], foreign

    def _iter_guesses(self, pieces: Sequence[Piece], missed: Collection[str]) -> Iterator[Guess]:
        """Functions and names from unseen headers wait until the compiler has missed them."""
        known = {*self._macros, *(name for piece in pieces for name in piece.defines)}
        known |= {text_of(binding.name) for piece in pieces if piece.role == "type" for binding in piece.bindings}
        lacking: dict[str, list[Mention]] = {}
        for mention in (mention for piece in pieces if piece.role != "macro" for mention in piece.mentions):
            if mention.name not in known:
                lacking.setdefault(mention.name, []).append(mention)
        guesser = Guesser(pieces, self._chapter, runtime_functions(self._headers)) if lacking else None
        for name, mentions in lacking.items():
            is_certain = name in missed or not (
                mentions[0].kind == "call" or self._form.has_includes or is_standard(name)
            )
            may_guess = is_certain and (not self._form.is_program or name.isupper())  # as `-DN=32` would
            if guesser and may_guess and (guess := guesser.guess(mentions)):
                yield guess

    def _preamble(self, lenders: Sequence[Entry]) -> list[Loan]:
        """Each line once, and no header that would stop the compile."""
        lines = set(map(_without_comment, self._form.pieces))
        loans = []
        for loan in iter_preamble(lenders):
            line = _without_comment(loan.piece)
            header = re.search(r"<(.+)>", line)
            if loan.piece.role == "using":
                is_usable = all(is_standard(mention.name) for mention in loan.piece.mentions)
            else:
                is_usable = bool(header and is_installed(header[1], self._headers) and header[1] != "cuda_runtime.h")
            if is_usable and line not in lines:
                lines.add(line)
                loans.append(loan)
        return sorted(loans, key=lambda loan: loan.piece.role)

    def _rows(self, loans: Sequence[Loan]) -> Iterator[Row]:
        for loan in loans:
            text = _without_comment(loan.piece) if loan.piece.role == "include" else loan.piece.text
            yield from rows_of(text, loan.lender.label(self._document), loan.piece.row + 1)

    def _iter_credits(self, loans: Sequence[Loan]) -> Iterator[str]:
        def label(loan: Loan) -> str:
            return loan.lender.label(self._document)

        for lender, lent in groupby(sorted(loans, key=label), key=label):
            names = (loan.piece.defines[0] if loan.piece.defines else _without_comment(loan.piece) for loan in lent)
            yield f"It is given {quoted(names, _MOST_NAMED)} from {lender}."


def _iter_global(
    guesses: Sequence[Guess], definitions: Sequence[Piece], device_names: Collection[str]
) -> Iterator[str]:
    """The guesses that stand outside all functions. A variable lives on the side that uses it."""
    for guess in guesses:
        users = [piece for piece in definitions if any(mention.name == guess.name for mention in piece.mentions)]
        on_device = {
            bool(piece.qualifiers & {"global", "device"}) and side_of(piece, device_names) != "host" for piece in users
        }
        if guess.is_variable and users:
            memory = "__managed__" if len(on_device) > 1 else "__device__" if True in on_device else "extern"
            yield f"{memory} {guess.code};"
        elif not guess.is_variable and (users or not guess.is_local):
            yield guess.code


def _is_for_device(piece: Piece) -> bool:
    is_marked = bool(piece.qualifiers & {"device", "constant"}) and not piece.qualifiers & {"host", "global"}
    return is_marked and (piece.role == "function" or (piece.role == "variable" and is_global(piece)))


def _iter_cuts(form: Form, left_out: Sequence[Piece]) -> Iterator[str]:
    if form.has_dots:
        yield "What its `...` stands for is left out."
    if form.ending:
        yield f"It is ended with `{form.ending}`."
    if left_out:
        scopes = (m.name for piece in left_out for m in piece.mentions if m.kind == "scope" and not is_standard(m.name))
        names = quoted(name for piece in left_out for name in piece.defines)
        libraries = quoted(f"{scope}::" for scope in scopes)
        yield f"It is compiled without {names}, for lack of the library behind {libraries}."


def _without_comment(piece: Piece) -> str:
    return re.split(r"/[/*]", piece.text, maxsplit=1)[0].strip()
