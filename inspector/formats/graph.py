"""Graph reachability."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Vertex = TypeVar("_Vertex", bound=Hashable)


def reachable(
    starts: Iterable[_Vertex], successors: Callable[[_Vertex], Iterable[_Vertex]], about: int | None = None
) -> list[_Vertex]:
    """Returns the vertices reachable from `starts`, breadth first. `about` is an approximate limit on their number."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for vertex in found:  # which grows on the way
        if about and len(found) >= about:
            break
        for successor in successors(vertex):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found
