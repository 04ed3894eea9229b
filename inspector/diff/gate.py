"""Evaluates `--fail-on`."""

from collections.abc import Sequence
from typing import get_args

from inspector.model.changes import Comparison, GateResult, KernelChange, Resource


def check_gate(comparison: Comparison, kinds: Sequence[str]) -> list[GateResult]:
    return [_check_findings(comparison) if kind == "findings" else _check_kernels(comparison, kind) for kind in kinds]


def fails(comparison: Comparison, kinds: Sequence[str]) -> bool:
    """With no kinds, any change to the code fails, and so does a broken launch of unchanged code."""
    return any(result.failed for result in check_gate(comparison, kinds or ("changed", "differs", "findings")))


def _check_findings(comparison: Comparison) -> GateResult:
    steps = [step for step in comparison.steps if not step.error]
    findings = (finding for step in steps for finding in step.new_findings or () if not finding.is_advice)
    unchecked = (step.title for step in steps if step.new_findings is None)
    return GateResult("findings", tuple(finding.kind for finding in findings), tuple(unchecked))


def _check_kernels(comparison: Comparison, kind: str) -> GateResult:
    return GateResult(
        kind,
        failed=tuple(kernel.title for kernel in comparison.kernels if kind in kernel.consequences),
        unchecked=tuple(kernel.title for kernel in comparison.kernels if _is_unchecked(kernel, kind)),
    )


def _is_unchecked(kernel: KernelChange, kind: str) -> bool:
    if kernel.kind != "kernel" or not (kernel.old and kernel.new):
        return False
    if kind == "differs":
        return kernel.trial is not None and kernel.outcome is None
    resources: list[Resource] = [resource for resource in get_args(Resource) if resource == kind]
    return any(side.cost(resource) is None for side in (kernel.old, kernel.new) for resource in resources)
