"""Which nodes of two graphs stand for the same value.

Nodes get one colour when their labels and their operands' colours agree. A loop's nodes are first taken to be
equal, and are split round by round until what their back edges carry agrees too.
"""

from collections.abc import Hashable, Mapping, Sequence

from inspector.diff.values import STATE, Graph

_MOST_ROUNDS = 150  # each lets a difference travel once round a loop

Palette = dict[Hashable, int]


def live_nodes(graph: Graph) -> list[int]:
    """Those that the function's effects depend on, operands first."""
    live, pending = set(graph.roots), list(graph.roots)
    while pending:
        number = pending.pop()
        operands = graph.nodes[number][2]
        for operand in (*operands, *graph.carried[number]) if number in graph.carried else operands:
            if operand not in live:
                live.add(operand)
                pending.append(operand)
    return sorted(live)


def do_the_same(old: Graph, new: Graph) -> bool:
    graphs = (old, new)
    live = [live_nodes(graph) for graph in graphs]
    colours: list[list[int]] = [[0] * len(graph.nodes) for graph in graphs]
    classes = 0
    for _ in range(_MOST_ROUNDS):
        palette: Palette = {}
        colours = [_colour(*side, palette) for side in zip(graphs, live, colours, strict=True)]
        if {colours[0][root] for root in old.roots} != {colours[1][root] for root in new.roots}:
            return False
        loops = {
            own[n] for graph, nodes, own in zip(graphs, live, colours, strict=True) for n in nodes if n in graph.carried
        }
        if len(loops) == classes:
            return True
        classes = len(loops)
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
