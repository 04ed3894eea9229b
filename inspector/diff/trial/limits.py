"""Which launches are fair to both sides."""

from collections import defaultdict
from collections.abc import Sequence

from inspector.analysis.launch.concrete import concrete_launches
from inspector.diff.side import Side
from inspector.diff.trial.arguments import Argument
from inspector.diff.trial.cases import Limits
from inspector.diff.trial.subject import Subject
from inspector.formats.ptx.outline import nvvm_version
from inspector.ir.evaluator.inputs import Dim3
from inspector.ir.operations import Literal, Special
from inspector.lift.ptx.literals import parse_integer

_LARGEST_BOUND = 4096


def is_other_compiler(old: Side, new: Side) -> bool:
    versions = {nvvm_version(side.target.ptx_text or "") for side in (old, new)}
    return old.target.arch != new.target.arch or len(versions) > 1 or old.inspection.compiler != new.inspection.compiler


def limits_of(sides: Sequence[Side], subjects: Sequence[Subject], arguments: Sequence[Argument]) -> Limits | None:
    """None if no block suits both."""
    kernels = [side.kernels[subject.symbol] for side, subject in zip(sides, subjects, strict=True)]
    operations = [operation for subject in subjects for operation in subject.iter_operations()]
    tests = (operation for operation in operations if operation.opcode.base == "setp")
    compared = (parse_integer(source.text) for test in tests for source in test.sources if isinstance(source, Literal))
    launches = [concrete_launches(side.inspection, kernel, None) for side, kernel in zip(sides, kernels, strict=True)]
    # A kernel may be right for no block but the one that it is launched with.
    settled: list[set[Dim3]] = [
        {launch.block for launch in own if launch.block_origin != "picked" or kernel.required_block}
        for own, kernel in zip(launches, kernels, strict=True)
    ]
    most_threads = min(kernel.launch_bound or 1024 for kernel in kernels)
    blocks = sorted(
        b for b in (settled[0] or settled[1]) & (settled[1] or settled[0]) if 0 < b[0] * b[1] * b[2] <= most_threads
    )
    if any(settled) and not blocks:
        return None
    assumptions = sides[1].inspection.assumptions
    widths = (
        o.opcode.bits // 8 * o.opcode.lanes
        for o in operations
        if o.opcode.base in ("ld", "st") and o.opcode.space != "param"
    )
    return Limits(
        specials={source.name for o in operations for source in o.sources if isinstance(source, Special)},
        bounds=sorted({number for number in compared if number is not None and abs(number) <= _LARGEST_BOUND}),
        blocks=blocks,
        most_threads=most_threads,
        grid=assumptions.grid,
        fixed=dict(assumptions.values),
        overlapping=_overlapping(sides, subjects, arguments),
        step=max(widths, default=16),
    )


def _overlapping(sides: Sequence[Side], subjects: Sequence[Subject], arguments: Sequence[Argument]) -> list[Argument]:
    """C++ lets only pointers to one type overlap, and none that is `__restrict__`."""
    if any("restrict" in flag for side in sides for flag in side.inspection.flags):
        return []
    # Two compilers may each act on a promise inside the kernel, which the PTX does not show.
    if is_other_compiler(*sides) and any(side.may_restrict for side in sides):
        return []
    declared = [side.kernels[subject.symbol].params for side, subject in zip(sides, subjects, strict=True)]
    groups: defaultdict[str, list[Argument]] = defaultdict(list)
    for argument in arguments:
        is_restricted = any("restrict" in (own[argument.parameter].type or "").lower() for own in declared)
        if argument.kind == "pointer" and not is_restricted:
            groups[(argument.pointee or "").replace("const", "").strip()].append(argument)
    largest = max(groups.values(), key=len, default=[])
    return sorted(largest, key=lambda argument: ("const" in (argument.pointee or ""), -argument.parameter))
