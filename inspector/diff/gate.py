"""Evaluates `--fail-on`."""

from collections.abc import Sequence
from typing import get_args

from inspector.model.changes import Comparison, GateResult, KernelChange, Resource, Transition


def check_gate(comparison: Comparison, kinds: Sequence[str]) -> list[GateResult]:
    return [_check_findings(comparison) if kind == "findings" else _check_kernels(comparison, kind) for kind in kinds]


def fails(comparison: Comparison, kinds: Sequence[str]) -> bool:
    """With no kinds, any change to the code fails, and so does a broken launch of unchanged code."""
    if not kinds:
        return any(result.failed for result in check_gate(comparison, ("changed", "differs", "findings")))
    return any(result.failed or result.unchecked for result in check_gate(comparison, kinds))


def _check_findings(comparison: Comparison) -> GateResult:
    steps = [step for step in comparison.steps if not step.error]
    findings = (finding for step in steps for finding in step.new_findings or () if not finding.is_advice)
    unchecked = (step for step in steps if step.new_findings is None and step.changed)
    return GateResult("findings", tuple(findings), tuple(unchecked))


def _check_kernels(comparison: Comparison, kind: str) -> GateResult:
    def programs(outcome: str | None) -> list[Transition]:
        return [s for s in comparison.steps if kind == "differs" and s.output and s.output.outcome == outcome]

    return GateResult(
        kind,
        failed=(*(kernel for kernel in comparison.kernels if kind in kernel.consequences), *programs("differs")),
        unchecked=(*(kernel for kernel in comparison.kernels if _is_unchecked(kernel, kind)), *programs(None)),
    )


def _is_unchecked(kernel: KernelChange, kind: str) -> bool:
    old, new = kernel.old, kernel.new
    if kernel.kind != "kernel" or new is None or kind == "changed":
        return False
    if kind == "differs":
        return kernel.trial is not None and kernel.outcome is None
    if kernel.verdict == "identical" and old == new and new.code_bytes and not kernel.machine:
        return False
    if kind == "occupancy":
        return old is not None and None in (old.blocks_per_sm, new.blocks_per_sm)
    resource = next(resource for resource in get_args(Resource) if resource == kind)
    return new.cost(resource) != 0 and any(side and side.cost(resource) is None for side in (old, new))
