"""Two inputs -> Inspections -> Comparison."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.selection import select_kernels
from inspector.api.inputs import is_source
from inspector.api.inspecting import PathLike, inspect_request
from inspector.diff.builds import compare_builds
from inspector.diff.side import Side
from inspector.errors import InputError, InspectorError
from inspector.model.architecture import Arch
from inspector.model.capture import DEFAULT_TIMEOUT, Note, Reading, Request
from inspector.model.changes import Comparison, Level
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.reference.gpus import parse_arch, parse_archs
from inspector.toolchain.assembler import assembled


class Input(Record):
    """One side of `cuinspect diff`, and how to build it."""

    path: Path
    arch: str | None = None
    flags: tuple[str, ...] = ()
    toolkit: Path | None = None


def compare(
    old: Inspection | PathLike,
    new: Inspection | PathLike,
    *,
    old_arch: str | None = None,
    new_arch: str | None = None,
    level: Level = "ptx",
) -> Comparison:
    """Say for each kernel whether `new` computes what `old` does. Each is an Inspection or a path.

    Where no architecture is named, two inputs are compared at each one that they share,
    and an input that is given twice is compared from each of its architectures to the next.
    """
    if level not in ("ptx", "sass"):
        raise InputError(f"level={level!r} must be 'ptx' or 'sass'.")
    before, after = _inspect_both(
        old if isinstance(old, Inspection) else Input(Path(old), old_arch),
        new if isinstance(new, Inspection) else Input(Path(new), new_arch),
        _Builder(),
    )
    if old == new and not (old_arch or new_arch) and len(before.targets) > 1:
        return compare_architectures(before, level=level)
    return _compare_pairs(list(_iter_pairs(before, after, old_arch, new_arch)), level, raw=False)


def compare_architectures(
    inspection: Inspection, archs: Sequence[Arch] = (), *, level: Level = "ptx", raw: bool = False
) -> Comparison:
    """Each step from one architecture to the next: through `archs`, or through all that were built."""
    targets = [_target(inspection, arch) for arch in archs] or _targets(inspection)
    if len(targets) < 2:
        raise InputError(
            f"{inspection.name} gives only {targets[0].arch}, so there is nothing to compare it with. "
            "Name a second file, two architectures (-a sm_80 -a sm_90), --new-flags or --new-toolkit."
        )
    return compare_builds(list(pairwise(Side(inspection, target) for target in targets)), level, raw)


def compare_inputs(
    old: Input,
    new: Input | None,
    *,
    archs: Sequence[str] = (),
    kernels: Sequence[str] = (),
    level: Level = "ptx",
    raw: bool = False,
    cache: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
) -> Comparison:
    """What `cuinspect diff` does. With no `new`, it steps through the architectures of `old`."""
    builder = _Builder(parse_archs(archs), tuple(kernels), cache, timeout)
    if new is None:
        return compare_architectures(select_kernels(builder.build(old), kernels), builder.archs, level=level, raw=raw)
    before, after = _select_in_either(*_inspect_both(old, new, builder), kernels)
    pairs = list(_iter_pairs(before, after, old.arch, new.arch))
    return _compare_pairs(pairs, level, raw, (old.toolkit, new.toolkit), timeout)


def _compare_pairs(
    pairs: list[tuple[Side, Side]],
    level: Level,
    raw: bool,
    toolkits: tuple[Path | None, Path | None] = (None, None),
    timeout: float = DEFAULT_TIMEOUT,
) -> Comparison:
    """PTX that has no machine code is assembled only where that is what is left to show: ptxas is slow."""

    def with_machine_code() -> Comparison:
        assembled = [(_assembled(a, toolkits[0], timeout), _assembled(b, toolkits[1], timeout)) for a, b in pairs]
        return compare_builds(assembled, level, raw)

    if level == "sass":
        return with_machine_code()
    comparison = compare_builds(pairs, level, raw)
    lacks_sass = any(
        a.target.arch != b.target.arch and not (a.target.has_cubin and b.target.has_cubin) for a, b in pairs
    )
    if lacks_sass and not raw and all(kernel.verdict == "identical" for kernel in comparison.kernels):
        try:
            return with_machine_code()
        except InspectorError as error:
            return replace(comparison, notes=(*comparison.notes, Note("There is no SASS to show.", str(error))))
    return comparison


def _assembled(side: Side, toolkit: Path | None, timeout: float) -> Side:
    target, inspection = side.target, side.inspection
    if target.has_cubin or not target.ptx_text:
        return side
    with assembled(target.ptx_text, inspection.name, target.arch, toolkit, timeout) as cubin:
        request = Request(cubin, toolkit=toolkit, timeout=timeout)
        built = inspect_request(request, reading=Reading(kernels=inspection.selection))
    machine = _targets(select_kernels(built, inspection.selection))[0]
    return Side(inspection, replace(target, sass=machine.sass, kernels=machine.kernels, has_cubin=True))


class _Builder(Record):
    archs: tuple[Arch, ...] = ()
    kernels: tuple[str, ...] = ()
    cache: bool = True
    timeout: float = DEFAULT_TIMEOUT

    def build(self, side: Input | Inspection, stored: Inspection | None = None) -> Inspection:
        """Unless told otherwise, a source is built for the architectures of the stored code that it is held against."""
        if isinstance(side, Inspection):
            return side
        archs = (parse_arch(side.arch),) if side.arch else self.archs
        if stored and not archs and _is_source(side):
            archs = tuple(target.arch for target in stored.targets)
        request = Request(side.path, archs, side.flags, side.toolkit, self.timeout)
        return inspect_request(request, cache=self.cache, reading=Reading(kernels=self.kernels))


def _is_source(side: Input | Inspection) -> bool:
    return isinstance(side, Input) and is_source(side.path)


def _inspect_both(old: Input | Inspection, new: Input | Inspection, builder: _Builder) -> tuple[Inspection, Inspection]:
    if _is_source(old) and not _is_source(new):
        after = builder.build(new)
        before = builder.build(old, after)
    else:
        before = builder.build(old)
        after = builder.build(new, None if _is_source(old) else before)
    if isinstance(old, Input) and isinstance(new, Input) and before.name == after.name and old.path != new.path:
        return replace(before, name=str(old.path)), replace(after, name=str(new.path))
    return before, after


def _targets(inspection: Inspection) -> Sequence[Target]:
    if inspection.failed:
        errors = [d for d in inspection.diagnostics if d.severity == "error"]
        reason = f": {errors[0].at or errors[0].tool}: {errors[0].message}" if errors else "."
        raise InputError(f"{inspection.name} does not compile, so it cannot be compared{reason}")
    damage = next((image.damage for image in inspection.images if image.damage), None)
    if damage or (inspection.binary and inspection.binary.is_cut_short):
        raise InputError(
            f"{inspection.name} is damaged, so it cannot be compared" + (f": {damage}." if damage else ".")
        )
    if not inspection.targets:
        raise InputError(f"{inspection.name} holds no device code to compare.")
    return inspection.targets


def _target(inspection: Inspection, arch: Arch) -> Target:
    for target in _targets(inspection):
        if target.arch == arch:
            return target
    raise InputError(f"{inspection.name} has no code for {arch}. It has {_arch_list(inspection)}.")


def _arch_list(inspection: Inspection) -> str:
    return ", ".join(str(target.arch) for target in inspection.targets)


def _iter_pairs(
    old: Inspection, new: Inspection, old_arch: str | None, new_arch: str | None
) -> Iterator[tuple[Side, Side]]:
    olds = [_target(old, parse_arch(old_arch))] if old_arch else _targets(old)
    news = [_target(new, parse_arch(new_arch))] if new_arch else _targets(new)
    pairs = [(a, b) for a in olds for b in news if a.arch == b.arch or len(olds) == len(news) == 1]
    if not pairs:
        raise InputError(
            f"{old.name} ({_arch_list(old)}) and {new.name} ({_arch_list(new)}) share no architecture. "
            "Choose with --old-arch and --new-arch."
        )
    return ((Side(old, before), Side(new, after)) for before, after in pairs)


def _select_in_either(old: Inspection, new: Inspection, patterns: Sequence[str]) -> tuple[Inspection, Inspection]:
    """A pattern may name a kernel that was added or removed."""
    if not patterns:
        return old, new
    in_old, in_new = _matching(old, patterns), _matching(new, patterns)
    select_kernels(new, [pattern for pattern in patterns if pattern not in in_old])  # refuses what neither has
    return _narrowed(old, in_old), _narrowed(new, in_new)


def _matching(inspection: Inspection, patterns: Sequence[str]) -> list[str]:
    found = []
    for pattern in patterns:
        with suppress(InputError):
            select_kernels(inspection, [pattern])
            found.append(pattern)
    return found


def _narrowed(inspection: Inspection, patterns: Sequence[str]) -> Inspection:
    if patterns:
        return select_kernels(inspection, patterns)
    emptied = (
        replace(target, ptx=target.ptx and replace(target.ptx, functions=()), sass=target.sass and (), kernels=())
        for target in inspection.targets
    )
    return replace(inspection, targets=tuple(emptied))
