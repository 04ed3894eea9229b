"""Branches as arrows in a gutter, one string for each statement.

╭─  @%p1 bra $L__BB0_2;
│   ...
╰▸  $L__BB0_2:
"""

_MAX_COLUMNS = 4  # a branch that finds no free column is drawn as ↑ or ↓


def draw_gutter(targets: dict[int, int], length: int) -> list[str]:
    """Branches to the same label share a column, and short branches get the columns nearest the code."""
    if not targets:
        return [""] * length
    endpoints: dict[int, list[int]] = {}  # by label: its own row, then the rows that branch to it
    for source, target in targets.items():
        endpoints.setdefault(target, [target]).append(source)
    columns: list[list[str]] = []
    tips = [" "] * length
    for rows in sorted(endpoints.values(), key=lambda rows: max(rows) - min(rows)):
        target, *sources = rows
        first, last = min(rows), max(rows)
        tips[target] = "▸"
        column = _free_column(columns, first, last, length)
        if column is None:
            for source in sources:
                tips[source] = "↑" if target < source else "↓"
            continue
        column[first : last + 1] = "│" * (last + 1 - first)
        for row in rows:
            column[row] = "├"
        column[first], column[last] = "╭", "╰"
        for source in sources:
            tips[source] = "─"
    return [_draw_row(cells, tip) for *cells, tip in zip(*reversed(columns), tips, strict=True)]


def _free_column(columns: list[list[str]], first: int, last: int, length: int) -> list[str] | None:
    """The innermost column that is empty in these rows. Adds a column if there is room for one."""
    for column in columns:
        if column[first : last + 1].count(" ") == last + 1 - first:
            return column
    if len(columns) == _MAX_COLUMNS:
        return None
    columns.append([" "] * length)
    return columns[-1]


def _draw_row(cells: list[str], tip: str) -> str:
    """Extends a corner across the columns between it and the code."""
    if tip == " ":
        return "".join(cells) + tip
    corner = next((index for index, cell in enumerate(cells) if cell in "╭╰├"), len(cells))
    crossed = "".join(cells[corner + 1 :]).replace(" ", "─").replace("│", "┼")
    return "".join(cells[: corner + 1]) + crossed + tip
