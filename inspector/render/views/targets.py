"""A view that has a group for each architecture."""

from collections.abc import Callable, Iterable

from inspector.model.program import Inspection, Target
from inspector.render.blocks import Block, Group
from inspector.render.views.absence import no_kernels


def for_each_target(inspection: Inspection, subject: str, blocks: Callable[[Target], Iterable[Block]]) -> list[Block]:
    """Architectures with no kernels are left out."""
    groups: list[Block] = [
        Group(f"{subject} on {target.arch}", tuple(blocks(target)), target.arch)
        for target in inspection.targets
        if target.kernels
    ]
    return groups or [no_kernels(inspection)]
