"""The line of the kernel that an instruction counts for, and the lines of the helpers that it is inside."""

from collections import Counter
from collections.abc import Collection, Sequence

from inspector.ir.operations import Operation
from inspector.model.code import user_lines
from inspector.model.source import Location

Chain = tuple[Location, ...]  # a call, then the lines within it, outermost first

_SHORTEST_BODY = 10  # lines with instructions


class KernelLines:
    def __init__(self, operations: Sequence[Operation], files: Collection[str]) -> None:
        self._files = files
        self._chains: dict[int, Chain] = {}  # by the id of an origin, since neighbouring instructions share theirs
        self._wrappers = _wrapping_calls(Counter(map(self._chain, operations)))

    def chain_of(self, operation: Operation, callers: Sequence[Operation] = ()) -> Chain:
        """Where no line is the user's, the outermost one."""
        chain = sum(map(self._chain, callers), ()) + self._chain(operation)
        if not chain:
            return tuple(frame.at for frame in next(iter(callers), operation).instruction.origin[-1:])
        for call in self._wrappers:
            if chain[0] == call and chain[1:]:
                chain = chain[1:]
        return chain

    def line_of(self, operation: Operation, callers: Sequence[Operation] = ()) -> Location | None:
        return next(iter(self.chain_of(operation, callers)), None)

    def _chain(self, operation: Operation) -> Chain:
        origin = operation.instruction.origin
        if id(origin) not in self._chains:
            self._chains[id(origin)] = tuple(dict.fromkeys(reversed(user_lines(origin, self._files))))
        return self._chains[id(origin)]


def _wrapping_calls(instructions: Counter[Chain]) -> Chain:
    """A kernel that hands most of its work to one long function has that function as its body."""
    calls = Counter[Location]()
    for chain, count in instructions.items():
        if chain[1:]:
            calls[chain[0]] += count
    if not calls:
        return ()
    call, count = calls.most_common(1)[0]
    inside = Counter({chain[1:]: count for chain, count in instructions.items() if chain[1:] and chain[0] == call})
    own_lines, callee_lines = ({chain[0] for chain in chains if chain} for chains in (instructions, inside))
    is_body = 2 * count > instructions.total() and len(callee_lines) >= max(_SHORTEST_BODY, len(own_lines))
    return (call, *_wrapping_calls(inside)) if is_body else ()
