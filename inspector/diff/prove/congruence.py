"""Which nodes of two graphs stand for the same value.

Nodes get one colour when their labels and their operands' colours agree. A loop's nodes are first taken to be
equal, and are split round by round until what their back edges carry agrees too.
"""

from collections.abc import Hashable, Mapping, Sequence

from inspector.ir.values.graph import STATE, Graph

_MOST_ROUNDS = 150  # each lets a difference travel once round a loop

Palette = dict[Hashable, int]


def _live_nodes(graph: Graph) -> list[int]:
    """Those that the function's effects depend on, operands first."""
    live, pending = set(graph.roots), list(graph.roots)
    while pending:
        number = pending.pop()
        for operand in (*graph.operands(number), *graph.carried.get(number, ())):
            if operand not in live:
                live.add(operand)
                pending.append(operand)
    return sorted(live)


def do_the_same(old: Graph, new: Graph) -> bool:
    old_live, new_live = _live_nodes(old), _live_nodes(new)
    old_loops, new_loops = old.carried.keys() & old_live, new.carried.keys() & new_live
    old_colours, new_colours = [0] * len(old.nodes), [0] * len(new.nodes)
    classes = 0  # of loop nodes
    for _ in range(_MOST_ROUNDS):
        palette: Palette = {}
        old_colours = _colour(old, old_live, old_colours, palette)
        new_colours = _colour(new, new_live, new_colours, palette)
        if {old_colours[root] for root in old.roots} != {new_colours[root] for root in new.roots}:
            return False
        loop_colours = {old_colours[node] for node in old_loops} | {new_colours[node] for node in new_loops}
        if len(loop_colours) == classes:  # this round split none
            return True
        classes = len(loop_colours)
    return False


def _colour(graph: Graph, live: Sequence[int], previous: Sequence[int], palette: Palette) -> list[int]:
    colours = [0] * len(graph.nodes)
    for number in live:
        label, width, operands, weights = graph.nodes[number]
        key: Hashable = (label, width, _coloured(operands, weights, colours))
        if number in graph.carried:
            key = (key, previous[number], tuple(sorted(previous[value] for value in graph.carried[number])))
        colours[number] = palette.setdefault(key, len(palette))
    return colours


def _coloured(operands: tuple[int, ...], weights: tuple[int, ...] | None, colours: Sequence[int]) -> Hashable:
    """A node's operands by their colours. Nearly all have one or two, which need no loop and no sort."""
    if len(operands) == 1:
        return colours[operands[0]], weights
    if len(operands) == 2:
        one, other = colours[operands[0]], colours[operands[1]]
        if weights is None:
            return one, other
        first, second = (one, weights[0]), (other, weights[1])
        return (first, second) if first < second else (second, first)
    seen = [colours[operand] for operand in operands]
    return tuple(seen if weights is None else sorted(zip(seen, weights, strict=True)))


def loose_colours(graph: Graph, palette: Palette, adopted: Mapping[int, int]) -> list[int]:
    """Colours that ignore what happened before, so that one change does not recolour all that follows it.

    They prove nothing: they only line up a listing. A node that is like none in the palette takes its colour
    from `adopted`, if it is there.
    """
    colours: list[int] = []
    seen_as: list[int] = []  # by its users
    for number, (label, width, operands, weights) in enumerate(graph.nodes):
        key = (label, width, _coloured(operands, weights, colours if label == "result" else seen_as))
        colour = adopted[number] if number in adopted and key not in palette else palette.setdefault(key, len(palette))
        colours.append(colour)
        seen_as.append(-1 if width == STATE else colour)
    return colours
