"""Builds the context that an excerpt needs: definitions from other listings, headers, guesses and a wrapper."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from inspector.model.record import Record
from inspector.render.words import quoted
from inspector.source.excerpts import Mention, Piece
from inspector.source.syntax import text_of
from inspector.teach.compile.units import ASSUMED, Row, rows_of
from inspector.teach.listings.code_index import CodeEntry, CodeIndex
from inspector.teach.listings.definitions import Borrowed, Usage, borrow, iter_preamble
from inspector.teach.listings.guessing import Guess, Guesser
from inspector.teach.listings.inference import is_operand
from inspector.teach.listings.name_errors import NameChecker
from inspector.teach.listings.standard_names import is_installed, is_standard, lines_needed, runtime_functions
from inspector.teach.listings.structure import Structure, is_global
from inspector.teach.listings.wrapping import Wrapping, side_of
from inspector.teach.read.document import Document, Snippet

_MAX_NAMES_SHOWN = 12


class Context(Record):
    rows: tuple[Row, ...]  # including the listing's own
    assumed: tuple[str, ...] = ()
    is_guess: bool = False  # it needed more than other listings and standard headers
    is_side_known: bool = True
    needs_linking: bool = False
    bare_rows: tuple[Row, ...] = ()  # `rows` without the borrowed and guessed declarations


class ContextBuilder:
    """Builds the context of one listing."""

    def __init__(
        self,
        document: Document,
        listing: Snippet,
        code_index: CodeIndex,
        toolkit_headers: Path,
        macros: Collection[str] = (),
    ) -> None:
        """`macros` are the names that -D flags define."""
        self._macros = macros
        self._document = document
        self._structure = code_index.entry_of(document, listing).structure
        self._chapter = code_index.in_chapter(document, listing)
        self._elsewhere = list(code_index.in_other_chapters(document))
        self._headers = toolkit_headers
        self.names = NameChecker(self._structure, toolkit_headers)

    def build(self, name: str, undefined: Collection[str] | None) -> Context:
        """Builds the context. `undefined` holds the names that nvcc has reported so far, or None before any compile."""
        structure, missed = self._structure, undefined or ()
        own, left_out = self._without_foreign()
        defined = {name for piece in own if piece.role != "prototype" for name in piece.defines}
        borrowed = borrow(
            self._wanted(own, missed), defined, self._chapter, () if undefined is None else self._elsewhere
        )
        pieces = [*(definition.piece for definition in borrowed), *own]
        device_names = {name for piece in pieces if _is_for_device(piece) for name in piece.defines}
        wrapping = Wrapping(own, device_names) if structure.has_statements else None
        guesses = list(self._iter_guesses(pieces, missed))
        supplied = {*(guess.name for guess in guesses), *(name for piece in pieces for name in piece.defines)}
        is_stuck = undefined is not None and not (missed and supplied.issuperset(missed))
        preamble = self._preamble([*(definition.entry for definition in borrowed), *self._chapter]) if is_stuck else []
        standard = lines_needed(
            "\n".join([*(definition.piece.text for definition in (*preamble, *borrowed)), *(p.text for p in own)])
        )

        rows = rows_of("\n".join(structure.lines), name)
        for piece in left_out:
            rows[piece.row : piece.last_row + 1] = [Row("", row.at) for row in rows[piece.row : piece.last_row + 1]]
        rows += rows_of(structure.ending, ASSUMED) if structure.ending else []
        outside = [piece for piece in pieces if not (wrapping and piece in wrapping.sides)]
        headers = [*(row for line in standard for row in rows_of(line, ASSUMED)), *self._rows(preamble)]
        declarations = [row for code in _iter_global(guesses, outside, device_names) for row in rows_of(code, ASSUMED)]
        declarations += self._rows(borrowed)
        guessed = [*_describe_omissions(structure, left_out), *([wrapping.sentence] if wrapping else ())]
        if guesses:
            shown = quoted((guess.shown for guess in guesses), _MAX_NAMES_SHOWN)
            guessed.append(f"Guessed declarations: {shown}.")
        added = [f"Added {quoted(standard, _MAX_NAMES_SHOWN)}."] if standard else []
        return Context(
            (*headers, *declarations, *(wrapping.wrap(rows, guesses) if wrapping else rows)),
            assumed=(*self._describe_borrowed([*borrowed, *preamble]), *added, *guessed),
            is_guess=bool(guessed),
            is_side_known=wrapping is None or wrapping.is_side_known,
            needs_linking=any(guess.needs_linking for guess in guesses),
            bare_rows=(*headers, *(wrapping.wrap(rows, ()) if wrapping else rows)),
        )

    def libraries_of(self, piece: Piece) -> list[str]:
        """The namespaces that a piece uses and that neither CUDA nor the chapter defines."""
        scopes = {mention.name for mention in piece.mentions if mention.kind == "scope"}
        return sorted(scope for scope in scopes if not is_standard(scope) and scope not in self._declared)

    @cached_property
    def _declared(self) -> set[str]:
        names = {name for entry in self._chapter for piece in entry.structure.pieces for name in piece.defines}
        return names | {"cg", *(name for piece in self._structure.pieces for name in piece.defines)}

    def _wanted(self, own: Sequence[Piece], missed: Collection[str]) -> dict[str, Usage]:
        """The names to look up in other listings. If the listing has includes, only those that nvcc reported."""
        wanted = dict.fromkeys(sorted(missed), Usage())
        for piece in own:
            for mention in piece.mentions:
                name = mention.name
                if name in missed or not (self._structure.has_includes or is_standard(name) or name in self._macros):
                    is_on_device = bool(piece.qualifiers & {"global", "device"})
                    wanted[name] = Usage(is_on_device, is_operand(mention.node), mention.kind == "launch")
        return wanted

    def _without_foreign(self) -> tuple[Sequence[Piece], Sequence[Piece]]:
        """Splits off the host functions that need a missing library, such as a kernel's PyTorch binding."""
        pieces = self._structure.pieces
        if self._structure.has_includes or not any("global" in piece.qualifiers for piece in pieces):
            return pieces, ()
        on_host = (
            piece for piece in pieces if piece.role == "function" and not piece.qualifiers & {"global", "device"}
        )
        foreign = [piece for piece in on_host if self.libraries_of(piece)]
        return [piece for piece in pieces if piece not in foreign], foreign

    def _iter_guesses(self, pieces: Sequence[Piece], missed: Collection[str]) -> Iterator[Guess]:
        """Guesses declarations. A name that a header might declare is only guessed once nvcc has reported it."""
        known = {*self._macros, *(name for piece in pieces for name in piece.defines)}
        known |= {text_of(binding.name) for piece in pieces if piece.role == "type" for binding in piece.bindings}
        lacking: dict[str, list[Mention]] = {}
        for mention in (mention for piece in pieces if piece.role != "macro" for mention in piece.mentions):
            if mention.name not in known:
                lacking.setdefault(mention.name, []).append(mention)
        guesser = Guesser(pieces, self._chapter, runtime_functions(self._headers)) if lacking else None
        for name, mentions in lacking.items():
            is_certain = name in missed or not (
                mentions[0].kind == "call" or self._structure.has_includes or is_standard(name)
            )
            may_guess = is_certain and (not self._structure.is_program or name.isupper())  # as `-DN=32` would
            if guesser and may_guess and not self.names.explain(name) and (guess := guesser.guess(mentions)):
                yield guess

    def _preamble(self, entries: Sequence[CodeEntry]) -> list[Borrowed]:
        """The `#include` and `using` lines of other listings, without duplicates or headers that are not installed."""
        lines = set(map(_without_comment, self._structure.pieces))
        borrowed = []
        for definition in iter_preamble(entries):
            line = _without_comment(definition.piece)
            header = re.search(r"<(.+)>", line)
            if definition.piece.role == "using":
                is_usable = all(is_standard(mention.name) for mention in definition.piece.mentions)
            else:
                is_usable = bool(header and is_installed(header[1], self._headers) and header[1] != "cuda_runtime.h")
            if is_usable and line not in lines:
                lines.add(line)
                borrowed.append(definition)
        return sorted(borrowed, key=lambda definition: definition.piece.role)

    def _rows(self, borrowed: Sequence[Borrowed]) -> Iterator[Row]:
        for definition in borrowed:
            text = _without_comment(definition.piece) if definition.piece.role == "include" else definition.piece.text
            yield from rows_of(text, definition.entry.label(self._document), definition.piece.row + 1)

    def _describe_borrowed(self, borrowed: Sequence[Borrowed]) -> Iterator[str]:
        def label(definition: Borrowed) -> str:
            return definition.entry.label(self._document)

        for entry, group in groupby(sorted(borrowed, key=label), key=label):
            names = (
                definition.piece.defines[0] if definition.piece.defines else _without_comment(definition.piece)
                for definition in group
            )
            yield f"Uses {quoted(names, _MAX_NAMES_SHOWN)} from {entry}."


def _iter_global(
    guesses: Sequence[Guess], definitions: Sequence[Piece], device_names: Collection[str]
) -> Iterator[str]:
    """Yields the guesses that belong at file scope. A variable is declared for the side that uses it."""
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


def _describe_omissions(structure: Structure, left_out: Sequence[Piece]) -> Iterator[str]:
    if structure.has_dots:
        yield "Compiled without the code that `...` stands for."
    if structure.ending:
        yield f"Added a closing `{structure.ending}`."
    if left_out:
        scopes = (m.name for piece in left_out for m in piece.mentions if m.kind == "scope" and not is_standard(m.name))
        names = quoted(name for piece in left_out for name in piece.defines)
        libraries = quoted(f"{scope}::" for scope in scopes)
        yield f"Compiled without {names}, because the library for {libraries} is not available."


def _without_comment(piece: Piece) -> str:
    return re.split(r"/[/*]", piece.text, maxsplit=1)[0].strip()
