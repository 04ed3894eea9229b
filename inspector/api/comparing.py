"""Builds two inputs for matching architectures, and compares them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from inspector.analysis.binary.packages import iter_library_notes
from inspector.analysis.selection import is_named, select_kernels
from inspector.api.completing import assembled_target
from inspector.api.inputs import is_source
from inspector.api.inspecting import PathLike, inspect
from inspector.diff.arch_branches import later_branches
from inspector.diff.builds import compare_builds
from inspector.diff.named_pairs import NamedPair
from inspector.diff.side import Side
from inspector.errors import InputError, InspectorError
from inspector.formats.nvcc.flags import names_arch
from inspector.model.architecture import Arch
from inspector.model.capture import DEFAULT_TIMEOUT, Note, ReadOptions
from inspector.model.changes import Comparison, Level
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.reference.gpus import parse_arch, parse_archs


class DiffInput(Record):
    """One side of a comparison. It is inspected only once the architectures to build it for are known."""

    name: str  # as the user typed it, to distinguish two files of the same name
    inspect: Callable[[tuple[str, ...]], Inspection]
    is_built: bool
    arch: str | None = None
    toolkit: Path | None = None


class DiffOptions(Record):
    """What to compare, and at which level."""

    archs: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    level: Level = "ptx"
    raw: bool = False
    timeout: float = DEFAULT_TIMEOUT
    max_trials: int | None = None  # in each step
    pairs: tuple[NamedPair, ...] = ()
    needs_resources: bool = False  # assemble PTX inputs to learn their registers and spills
    is_part_of_folder: bool = False  # `kernels` may then name kernels of other files

    @classmethod
    def of(cls, options: Mapping[str, Any], archs: tuple[str, ...], timeout: float) -> Self:
        """Reads the options of `diff`, as click parsed them."""
        return cls(
            archs=archs,
            kernels=options["kernels"],
            level=options["level"],
            raw=options["raw"],
            timeout=timeout,
            pairs=options["pairs"],
            needs_resources=bool(set(options.get("fail_on", ())) - {"changed", "differs", "findings"}),
        )

    @property
    def patterns(self) -> tuple[str, ...]:
        """The name patterns of the kernels to keep. An empty tuple keeps all."""
        return self.kernels and (*self.kernels, *(name for pair in self.pairs for name in pair))


_DEFAULTS = DiffOptions()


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
    inputs = _input(old, old_arch), _input(new, new_arch)
    before, after = _inspect_both(*inputs, archs=())
    if old == new and not (old_arch or new_arch) and len(before.targets) > 1:
        return compare_architectures(before, DiffOptions(level=level))
    return _compare_pairs(_pairs(before, after, old_arch, new_arch), *inputs, DiffOptions(level=level))


def compare_architectures(inspection: Inspection, options: DiffOptions = _DEFAULTS) -> Comparison:
    """Each step from one architecture to the next: through those that are asked for, or all that were built."""
    targets = [_target(inspection, arch) for arch in parse_archs(options.archs)] or _targets(inspection)
    if len(targets) < 2:
        raise InputError(
            f"{inspection.name} has code for {targets[0].arch} only, so there is nothing to compare it with. "
            "Give a second file, two architectures (-a sm_80 -a sm_90), --base, --pair, --new-flags or --new-toolkit."
        )
    _require_in_either(inspection, inspection, options)
    sides = (_side(inspection, target, options.kernels) for target in targets)
    return compare_builds(list(pairwise(sides)), options.level, options.raw, max_trials=options.max_trials)


def compare_inputs(old: DiffInput, new: DiffInput | None, options: DiffOptions = _DEFAULTS) -> Comparison:
    """What `cuinspect diff` does. With no `new`, it compares the pairs of `old`, or else its architectures."""
    if new is None and not options.pairs:
        return compare_architectures(old.inspect(options.archs), options)
    if new is None:
        before = after = old.inspect(options.archs)
    else:
        before, after = _inspect_both(old, new, options.archs)
    pairs = _pairs(before, after, old.arch, (new or old).arch, options.patterns)
    _require_in_either(before, after, options)
    comparison = _compare_pairs(pairs, old, new or old, options)
    return replace(comparison, notes=(*comparison.notes, *iter_library_notes(before, after)))


def compare_alone(old: DiffInput, new: DiffInput, options: DiffOptions, *, is_added: bool) -> Comparison:
    """Lists the kernels of a file that exists in only one of two folders as added or removed."""
    present, absent = (new, old) if is_added else (old, new)
    inspection = present.inspect((present.arch,) if present.arch else options.archs)
    inspection = replace(inspection, name=present.name)
    nothing = Inspection(absent.name)
    pairs = []
    for target in _targets(inspection):
        module = target.ptx and replace(target.ptx, functions=(), variables=(), prototypes=())
        empty = replace(target, ptx=module, sass=(), kernels=(), ptx_text=None)
        sides = _side(nothing, empty, ()), _side(inspection, target, options.kernels)
        pairs.append(sides if is_added else sides[::-1])
    return _compare_pairs(pairs, old, new, options)


def _input(given: Inspection | PathLike, arch: str | None) -> DiffInput:
    if isinstance(given, Inspection):
        return DiffInput(given.name, lambda _: given, is_built=True, arch=arch)
    path = Path(given)
    return DiffInput(str(path), lambda archs: inspect(path, archs=archs), not is_source(path), arch)


def _inspect_both(old: DiffInput, new: DiffInput, archs: tuple[str, ...]) -> tuple[Inspection, Inspection]:
    """By default, a source is built for the architectures of the built file that it is compared with."""

    def inspect_side(side: DiffInput, stored: Inspection | None = None) -> Inspection:
        if side.arch:
            return side.inspect((side.arch,))
        if stored and not archs and not side.is_built:
            return side.inspect(tuple(str(target.arch) for target in stored.targets))
        return side.inspect(archs)

    if new.is_built:
        after = inspect_side(new)
        before = inspect_side(old, after)
    else:
        before = inspect_side(old)
        after = inspect_side(new, before if old.is_built else None)
    is_arch_given = archs or old.arch or new.arch or names_arch((*before.flags, *after.flags))
    if not (is_arch_given or old.is_built or new.is_built) and len(before.targets) == len(after.targets) == 1:
        before, after = _with_default_archs(old, new, before, after)
    if before.name == after.name and old.name != new.name:
        return replace(before, name=old.name), replace(after, name=new.name)
    return before, after


def _with_default_archs(
    old: DiffInput, new: DiffInput, before: Inspection, after: Inspection
) -> tuple[Inspection, Inspection]:
    """Chooses the architectures for two sources when the user gives none.

    Of two toolkits' defaults it takes the later one, which both support. It adds an architecture for each branch on
    `__CUDA_ARCH__`, since an edit there would otherwise pass as identical.
    """
    default = max(before.targets[0].arch, after.targets[0].arch)
    if before.targets[0].arch != default:
        before = old.inspect((str(default),))
    if after.targets[0].arch != default:
        after = new.inspect((str(default),))
    later = tuple(map(str, later_branches((*before.files, *after.files), default)))
    if not later:
        return before, after
    with suppress(InputError):  # the toolkit is too old for one of them
        wider = old.inspect((str(default), *later)), new.inspect((str(default), *later))
        if not any(inspection.failed for inspection in wider):
            return wider
    note = Note(
        f"The source tests `__CUDA_ARCH__`, but does not compile for all of {', '.join(later)}.",
        f"Only {default} was compared. Choose other architectures with -a.",
    )
    return before, replace(after, notes=(*after.notes, note))


def _pairs(
    old: Inspection, new: Inspection, old_arch: str | None, new_arch: str | None, kernels: Sequence[str] = ()
) -> list[tuple[Side, Side]]:
    olds = [_target(old, parse_arch(old_arch))] if old_arch else _targets(old)
    news = [_target(new, parse_arch(new_arch))] if new_arch else _targets(new)
    pairs = [(a, b) for a in olds for b in news if a.arch == b.arch or len(olds) == len(news) == 1]
    if not pairs:
        raise InputError(
            f"{old.name} ({_arch_list(old)}) and {new.name} ({_arch_list(new)}) share no architecture. "
            "Choose with --old-arch and --new-arch."
        )
    return [(_side(old, before, kernels), _side(new, after, kernels)) for before, after in pairs]


def _side(inspection: Inspection, target: Target, patterns: Sequence[str]) -> Side:
    """Selects kernels but keeps all of the code, since a verdict depends on every function that is reached."""
    if not patterns:
        return Side(inspection, target, is_selection=bool(inspection.selection))
    chosen = (kernel for kernel in target.kernels if any(is_named(kernel.symbol, pattern) for pattern in patterns))
    return Side(inspection, replace(target, kernels=tuple(chosen)), is_selection=True)


def _require_in_either(old: Inspection, new: Inspection, options: DiffOptions) -> None:
    """A pattern may name a kernel that was added or removed, but must name one."""
    if not options.is_part_of_folder:
        select_kernels(new, [p for p in options.kernels if not any(is_named(k.symbol, p) for k in old.kernels)])


def _compare_pairs(pairs: list[tuple[Side, Side]], old: DiffInput, new: DiffInput, options: DiffOptions) -> Comparison:
    """ptxas is slow, so a PTX input is assembled only on request, or if only its SASS can differ."""
    level, raw, timeout = options.level, options.raw, options.timeout

    def with_machine_code() -> Comparison:
        sides = [(_assembled(a, old.toolkit, timeout), _assembled(b, new.toolkit, timeout)) for a, b in pairs]
        return compare_builds(sides, level, raw, options.pairs)

    if level == "sass" or options.needs_resources:
        return with_machine_code()
    comparison = compare_builds(pairs, level, raw, options.pairs)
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
    reading = ReadOptions(kernels=tuple(side.kernels) if side.is_selection else ())
    machine, notes = assembled_target(inspection.name, target, target.arch, reading, toolkit, timeout)
    if machine is None:
        return side
    kernels = tuple(kernel for kernel in machine.kernels if kernel.symbol in side.kernels)
    target = replace(target, sass=machine.sass, kernels=kernels, has_cubin=True)
    return Side(replace(inspection, notes=(*inspection.notes, *notes)), target, side.is_selection)


def _targets(inspection: Inspection) -> Sequence[Target]:
    if inspection.failed:
        errors = inspection.errors
        reason = f": {errors[0].at or errors[0].tool}: {errors[0].message}" if errors else "."
        raise InputError(f"{inspection.name} does not compile, so it cannot be compared{reason}")
    damage = next((image.damage for image in inspection.images if image.damage), None)
    if damage:
        raise InputError(f"{inspection.name} is damaged, so it cannot be compared: {damage}.")
    if inspection.binary and inspection.binary.is_cut_short:
        raise InputError(f"{inspection.name} is damaged, so it cannot be compared.")
    if not inspection.targets:
        raise InputError(f"{inspection.name} has no device code to compare.")
    return inspection.targets


def _target(inspection: Inspection, arch: Arch) -> Target:
    for target in _targets(inspection):
        if target.arch == arch:
            return target
    raise InputError(f"{inspection.name} has no code for {arch}. It has {_arch_list(inspection)}.")


def _arch_list(inspection: Inspection) -> str:
    return ", ".join(str(target.arch) for target in inspection.targets)
