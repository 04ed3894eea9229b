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
        for operand in (*graph.nodes[number][2], *graph.carried.get(number, ())):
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
    colour_of = colours.__getitem__
    for number in live:
        label, width, operands, weights = graph.nodes[number]
        key: Hashable
        if weights is not None:
            key = (label, width, *sorted(zip(map(colour_of, operands), weights, strict=True)))
        elif number in graph.carried:
            arriving = tuple(sorted(previous[value] for value in graph.carried[number]))
            key = (label, width, previous[number], arriving, *map(colour_of, operands))
        else:
            key = (label, width, *map(colour_of, operands))
        colours[number] = palette.setdefault(key, len(palette))
    return colours


def loose_colours(graph: Graph, palette: Palette, adopted: Mapping[int, int]) -> list[int]:
    """Colours that ignore what happened before, so that one change does not recolour all that follows it.

    They prove nothing: they only line up a listing. A node that is like none in the palette takes its colour
    from `adopted`, if it is there.
    """
    colours: list[int] = []
    seen_as: list[int] = []  # by its users
    for number, (label, width, operands, weights) in enumerate(graph.nodes):
        seen = map((colours if label == "result" else seen_as).__getitem__, operands)
        key = (label, width, *(seen if weights is None else sorted(zip(seen, weights, strict=True))))
        colour = adopted[number] if number in adopted and key not in palette else palette.setdefault(key, len(palette))
        colours.append(colour)
        seen_as.append(-1 if width == STATE else colour)
    return colours
