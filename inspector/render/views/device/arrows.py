"""Branches as arrows in a gutter, one string for each statement.

╭─  @%p1 bra $L__BB0_2;
│   ...
╰▸  $L__BB0_2:
"""

from collections import defaultdict

from inspector.ir.function import Function

_LANES = 4  # a branch that finds none free only points its way


def branch_targets(function: Function) -> dict[int, int]:
    """For the position of each direct branch, that of its label."""
    branches = (o for o in function.operations if o.opcode.base in ("bra", "BRA", "JMP") and len(o.targets) == 1)
    return {branch.position: branch.targets[0] for branch in branches}


def draw_gutter(targets: dict[int, int], length: int) -> list[str]:
    """Branches to one label share a lane, and short ones get the lanes nearest the code."""
    if not targets:
        return [""] * length
    ends: defaultdict[int, list[int]] = defaultdict(list)
    for source, target in targets.items():
        ends[target].append(source)
    taken = [bytearray(length) for _ in range(_LANES)]
    lanes: list[list[str]] = []
    tips = [" "] * length
    for target, sources in sorted(ends.items(), key=lambda item: max(item[0], *item[1]) - min(item[0], *item[1])):
        first, last = min(target, *sources), max(target, *sources)
        free = next((n for n, rows in enumerate(taken) if rows.find(1, first, last + 1) < 0), None)
        tips[target] = "▸"
        for source in sources:
            tips[source] = "─" if free is not None else "↑" if target < source else "↓"
        if free is None:
            continue
        if free == len(lanes):
            lanes.append([" "] * length)
        taken[free][first : last + 1] = b"\1" * (last + 1 - first)
        lanes[free][first : last + 1] = "│" * (last + 1 - first)
        for row in (target, *sources):
            lanes[free][row] = "╭" if row == first else "╰" if row == last else "├"
    return [
        _join(cells) + tip if tip != " " else "".join(cells) + tip
        for *cells, tip in zip(*reversed(lanes), tips, strict=True)
    ]


def _join(cells: list[str]) -> str:
    """Carries a corner across the lanes between it and the code."""
    corner = next((index for index, cell in enumerate(cells) if cell in "╭╰├"), len(cells))
    return "".join(cells[: corner + 1]) + "".join(cells[corner + 1 :]).replace(" ", "─").replace("│", "┼")
