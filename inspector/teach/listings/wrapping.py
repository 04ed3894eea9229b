"""Wraps loose statements in a kernel or a host function."""

from collections.abc import Collection, Sequence
from typing import Literal

from inspector.source.excerpts import Piece
from inspector.teach.compile.units import ASSUMED, Row, rows_of
from inspector.teach.listings.guessing import Guess
from inspector.teach.listings.standard_names import DEVICE_NAME, HOST_NAME
from inspector.teach.listings.structure import is_global

Side = Literal["host", "device"]

_HEADS = {
    ("host", False): "void excerpt",
    ("host", True): "auto excerpt",
    ("device", False): "__global__ void excerpt_kernel",
    ("device", True): "__device__ auto excerpt_function",
}


class Wrapping:
    def __init__(self, pieces: Sequence[Piece], device_names: Collection[str]) -> None:
        """`device_names` are the functions and variables that only device code may use."""
        used_by_definitions = {m.name for piece in pieces if piece.role == "function" for m in piece.mentions}
        self._pieces = pieces
        statements = [piece for piece in pieces if _is_statement(piece, used_by_definitions)]
        signs = [side_of(piece, device_names) for piece in statements]
        self.is_side_known = any(signs)
        self.sides: dict[Piece, Side] = {}
        side: Side = next(filter(None, signs), "host")
        for piece, sign in zip(statements, signs, strict=True):
            side = self.sides[piece] = sign or side

    @property
    def sentence(self) -> str:
        places = {"host": "a host function", "device": "a kernel"}
        if not self.is_side_known:
            return "Wrapped in a function. The code could run on either the host or the device."
        return f"Wrapped in {' and '.join(places[side] for side in dict.fromkeys(self.sides.values()))}."

    def wrap(self, rows: Sequence[Row], guesses: Sequence[Guess]) -> list[Row]:
        """Wraps the listing's rows. Definitions stay at file scope, and `#if` lines are repeated in every part."""
        parts: dict[Side | None, list[Row]] = {None: [], **{side: [] for side in self.sides.values()}}
        declared: dict[Side | None, set[str]] = {side: set() for side in parts}
        depths = dict.fromkeys(parts, 1)
        done = 0
        for piece in self._pieces:
            side = self.sides.get(piece)
            own, done = rows[done : piece.last_row + 1], max(done, piece.last_row + 1)
            if side and not declared[side].isdisjoint(
                piece.defines
            ):  # a redeclaration shows an alternative, so open a scope
                parts[side] += rows_of("{", ASSUMED)
                depths[side] += 1
                declared[side].clear()
            declared[side].update(piece.defines)
            for part_side, part in parts.items():
                if part_side == side or piece.role == "condition":
                    part += own
        wrapped = [*parts.pop(None), *rows[done:]]
        for side, body in parts.items():
            wrapped += [*rows_of(self._head(side, guesses), ASSUMED), *body, *rows_of("}" * depths[side], ASSUMED)]
        return wrapped

    def _head(self, side: Side | None, guesses: Sequence[Guess]) -> str:
        """The wrapper's first line. Guessed variables are parameters, so that the compiler cannot fold them."""
        pieces = [piece for piece, its_side in self.sides.items() if its_side == side]
        used = {mention.name for piece in pieces for mention in piece.mentions}
        parameters = ", ".join(guess.code for guess in guesses if guess.is_variable and guess.name in used)
        locals_ = " ".join(guess.code for guess in guesses if guess.is_local and guess.name in used)
        head = _HEADS[side or "host", any(piece.returns_value for piece in pieces)]
        return f"{head}({parameters}) {{ {locals_}".rstrip()


def side_of(piece: Piece, device_names: Collection[str]) -> Side | None:
    names = {mention.name for mention in piece.mentions}
    if piece.launches or any(map(HOST_NAME.fullmatch, names)):
        return "host"
    is_device = "shared" in piece.qualifiers or any(DEVICE_NAME.fullmatch(n) or n in device_names for n in names)
    return "device" if is_device else None


def _is_statement(piece: Piece, used_by_definitions: set[str]) -> bool:
    if piece.role == "variable":
        return not is_global(piece) and used_by_definitions.isdisjoint(piece.defines)
    return piece.role == "statement" or (piece.role == "pragma" and "once" not in piece.text)
