"""Finds a function's `catch` blocks, which only the edges for exceptions lead to."""

from collections import defaultdict
from collections.abc import Iterator

from inspector.formats.gimple import BasicBlock, Call, GimpleFunction, Reference, Unparsed
from inspector.formats.graph import reachable


def iter_handlers(function: GimpleFunction) -> Iterator[tuple[int, int]]:
    """Yields each handler's first block, after the last block that can throw to it. That block stands for them all."""
    blocks = {block.number: block for block in function.blocks}
    predecessors: defaultdict[int, list[int]] = defaultdict(list)
    for block in function.blocks:
        for successor in block.successors:
            predecessors[successor].append(block.number)
    handlers = [block.number for block in function.blocks if _begins_catch(block)]
    if not handlers:
        return
    following = {a.number: b.number for a, b in zip(function.blocks, function.blocks[1:], strict=False)}

    def normal_successors(number: int) -> list[int]:
        block = blocks[number]
        last = block.statements[-1][0] if block.statements else None
        may_throw = isinstance(last, Call | Unparsed) and not block.gotos
        return (
            [n for n in block.successors if n == following.get(number)]
            if may_throw
            else block.gotos or block.successors
        )

    normal = set(reachable([function.blocks[0].number], normal_successors))
    for handler in handlers:
        unwinding = reachable(predecessors[handler], lambda number: () if number in normal else predecessors[number])
        if throwers := normal.intersection(unwinding):
            yield max(throwers), handler


def _begins_catch(block: BasicBlock) -> bool:
    callees = (statement.callee for statement, _ in block.statements if isinstance(statement, Call))
    return any(
        isinstance(callee, Reference) and str(callee.base).startswith("__cxa_begin_catchD") for callee in callees
    )
