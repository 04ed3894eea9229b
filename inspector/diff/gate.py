"""Evaluates `--fail-on`."""

from collections.abc import Sequence
from typing import get_args

from inspector.model.changes import Comparison, GateResult, KernelChange, Resource


def check_gate(comparison: Comparison, kinds: Sequence[str]) -> list[GateResult]:
    kernels = comparison.kernels
    return [
        GateResult(
            kind,
            failed=tuple(kernel.title for kernel in kernels if kind in kernel.consequences),
            unchecked=tuple(kernel.title for kernel in kernels if _is_unchecked(kernel, kind)),
        )
        for kind in kinds
    ]


def _is_unchecked(kernel: KernelChange, kind: str) -> bool:
    if kernel.kind != "kernel" or not (kernel.old and kernel.new):
        return False
    if kind == "differs":
        return kernel.verdict == "changed" and kernel.outcome is None
    resources: list[Resource] = [resource for resource in get_args(Resource) if resource == kind]
    return any(side.cost(resource) is None for side in (kernel.old, kernel.new) for resource in resources)
