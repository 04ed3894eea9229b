"""Tables too long for a page's markup. Their rows travel as data, and only the first are drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from inspector.render.blocks import Cell, Table, cell_text
from inspector.render.html.markup import script_data

FIRST_ROWS = 100


@dataclass
class LongTable:
    noun: str
    table: Table  # of the first rows; cells are plain text here, with no backticks
    details: list[Sequence[str]]  # for each of those, what opening its first cell shows
    total: int
    code_columns: tuple[int, ...]
    data: Markup


def long_table(
    noun: str,
    headers: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    code_columns: tuple[int, ...] = (),
    keys: Sequence[int] = (),
) -> LongTable:
    """Cells beyond the headers are a row's details. `keys` has a number for each row, by which a tile selects it."""
    rows, width = list(rows), len(headers)
    first = rows[:FIRST_ROWS]
    table = Table(tuple(headers), tuple(tuple(row[:width]) for row in first))
    details: list[Sequence[str]] = [[cell_text(cell) for cell in row[width:]] for row in first]
    return LongTable(noun, table, details, len(rows), code_columns, _encoded(rows, keys))


def _encoded(rows: list[Sequence[Cell]], keys: Sequence[int]) -> Markup:
    """Each text is held once, and a cell names it as `-1 - index`. A number stands for itself."""
    texts: dict[str, int] = {}

    def encoded(cell: Cell) -> int:
        return cell if isinstance(cell, int) else -1 - texts.setdefault(cell_text(cell), len(texts))

    cells = [[encoded(cell) for cell in row] for row in rows]
    return script_data({"rows": cells, "texts": list(texts), "keys": keys})
