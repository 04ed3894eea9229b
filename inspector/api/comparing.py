"""Two inputs -> Inspections -> Comparison."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.selection import select_kernels
from inspector.api.inspecting import PathLike, inspect
from inspector.diff.builds import compare_builds
from inspector.diff.side import Side
from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.model.capture import DEFAULT_TIMEOUT
from inspector.model.changes import Comparison, Level
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.reference.gpus import parse_arch, parse_archs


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
    before = old if isinstance(old, Inspection) else inspect(old, archs=_listed(old_arch or _only_arch(new)))
    after = new if isinstance(new, Inspection) else inspect(new, archs=_listed(new_arch or _only_arch(before)))
    if old == new and not (old_arch or new_arch) and len(before.targets) > 1:
        return compare_architectures(before, level=level)
    return compare_builds(list(_iter_pairs(before, after, old_arch, new_arch)), level)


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

    def build(side: Input, other: Inspection | None = None) -> Inspection:
        wanted = _listed(side.arch) or archs or _listed(_only_arch(other))
        return inspect(side.path, archs=wanted, flags=side.flags, toolkit=side.toolkit, cache=cache, timeout=timeout)

    if new is None:
        return compare_architectures(select_kernels(build(old), kernels), parse_archs(archs), level=level, raw=raw)
    # A source is built for the architecture of the stored file that it is held against.
    if _is_source(old.path) and not _is_source(new.path):
        after = build(new)
        before = build(old, after)
    else:
        before = build(old)
        after = build(new, None if _is_source(old.path) else before)
    if old.path.name == new.path.name and old.path != new.path:
        before, after = replace(before, name=str(old.path)), replace(after, name=str(new.path))
    before, after = _select_in_either(before, after, kernels)
    return compare_builds(list(_iter_pairs(before, after, old.arch, new.arch)), level, raw)


def _is_source(path: Path) -> bool:
    return path.suffix.lower() in (".cu", ".cuh")


def _listed(arch: str | None) -> tuple[str, ...]:
    return (arch,) if arch else ()


def _only_arch(other: object) -> str | None:
    return str(other.targets[0].arch) if isinstance(other, Inspection) and len(other.targets) == 1 else None


def _targets(inspection: Inspection) -> Sequence[Target]:
    if inspection.failed:
        errors = [d for d in inspection.diagnostics if d.severity == "error"]
        reason = f": {errors[0].at or errors[0].tool}: {errors[0].message}" if errors else "."
        raise InputError(f"{inspection.name} does not compile, so it cannot be compared{reason}")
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
