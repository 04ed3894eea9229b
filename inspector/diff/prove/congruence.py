"""Decides which nodes of two value graphs stand for the same value.

Two nodes get one colour if their shapes and their operands' colours agree. Loop nodes are first assumed to be equal,
and are split round by round until what their back edges carry agrees too.
"""

from collections.abc import Hashable, Mapping

from inspector.diff.prove.graph import STATE, Shape, ValueGraph
from inspector.formats.graph import reachable
from inspector.ir.expr import Expr

_MAX_ROUNDS = 150  # each lets a difference travel once around a loop

Palette = dict[Hashable, int]
Colours = dict[Expr, int]


def are_congruent(old: ValueGraph, new: ValueGraph) -> bool:
    """Whether both functions have the same effects."""
    sides = _Colouring(old), _Colouring(new)
    loop_classes = 0
    for _ in range(_MAX_ROUNDS):
        palette: Palette = {}
        old_colours, new_colours = (side.refine(palette) for side in sides)
        if {old_colours[root] for root in old.roots} != {new_colours[root] for root in new.roots}:
            return False
        loop_colours = {side.colours[node] for side in sides for node in side.loop_nodes}
        if len(loop_colours) == loop_classes:  # this round split none
            return True
        loop_classes = len(loop_colours)
    return False


class _Colouring:
    """The colours of the nodes that a function's effects depend on."""

    def __init__(self, graph: ValueGraph) -> None:
        live = graph.ordered(reachable(graph.roots, lambda node: (*node.operands, *graph.carried.get(node, ()))))
        self.colours: Colours = dict.fromkeys(live, 0)
        self.loop_nodes = graph.carried.keys() & live
        self._nodes = [(node, graph.shape(node), graph.carried.get(node)) for node in live]

    def refine(self, palette: Palette) -> Colours:
        previous = self.colours
        colours: Colours = {}
        for node, shape, carried in self._nodes:
            key = _key(node, shape, colours)
            if carried is not None:
                key = key, previous[node], tuple(sorted(previous[value] for value in carried))
            colours[node] = palette.setdefault(key, len(palette))
        self.colours = colours
        return colours


def _key(node: Expr, shape: Shape, colours: Colours) -> Hashable:
    operands = map(colours.__getitem__, node.operands)
    return shape.label, *(operands if shape.weights is None else sorted(zip(operands, shape.weights, strict=True)))


def loose_colours(graph: ValueGraph, palette: Palette, adopted: Mapping[Expr, int]) -> Colours:
    """Colours that ignore what happened earlier, so that one change does not recolour all that follows it.

    They prove nothing, and only align a listing. A node that is like none in the palette takes its colour from
    `adopted`, if it is there.
    """
    colours: Colours = {}
    seen_as: Colours = {}  # by its users
    for node in graph.nodes:
        key = _key(node, graph.shape(node), colours if node.attribute == "result" else seen_as)
        colour = adopted[node] if node in adopted and key not in palette else palette.setdefault(key, len(palette))
        colours[node] = colour
        seen_as[node] = -1 if node.bits == STATE else colour
    return colours
