"""What `--fail-on` found, and what it could not look at."""

from collections.abc import Iterator, Sequence
from typing import get_args

from inspector.model.changes import Comparison, Cost, KernelChange
from inspector.render.words import count, join

_REMEDIES = {
    "differs": "no trial had an outcome",
    "spills": "only a compile says what ptxas spilled",
    "occupancy": "the size of the blocks is not known; give it with --block",
}


def iter_failures(comparison: Comparison, kinds: Sequence[str]) -> Iterator[str]:
    for kind in kinds:
        if titles := [kernel.title for kernel in comparison.kernels if kind in kernel.consequences]:
            yield f"--fail-on {kind}: {join(titles)}."


def iter_unchecked(comparison: Comparison, kinds: Sequence[str]) -> Iterator[str]:
    kernels = [kernel for kernel in comparison.kernels if kernel.kind == "kernel" and kernel.old and kernel.new]
    for kind in kinds:
        if titles := [kernel.title for kernel in kernels if not _is_checked(kernel, kind)]:
            reason = _REMEDIES.get(kind, "there is no machine code")
            yield f"--fail-on {kind} could not judge {count(len(titles), 'kernel')} ({join(titles)}): {reason}."


def _is_checked(kernel: KernelChange, kind: str) -> bool:
    if kind == "differs":
        return kernel.verdict != "changed" or bool(kernel.trial and kernel.trial.outcome)
    costs: tuple[Cost, ...] = get_args(Cost)
    sides = [side for side in (kernel.old, kernel.new) if side]
    return all(side.cost(cost) is not None for side in sides for cost in costs if cost == kind)
