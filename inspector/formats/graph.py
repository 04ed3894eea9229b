"""Following references: from kernels to what they call, and on."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Vertex = TypeVar("_Vertex", bound=Hashable)


def reachable(
    starts: Iterable[_Vertex], successors: Callable[[_Vertex], Iterable[_Vertex]], about: int | None = None
) -> list[_Vertex]:
    """The starts and all that they lead to, each once, nearest first. The walk ends once it has `about` so many."""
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
