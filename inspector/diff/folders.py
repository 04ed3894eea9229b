"""Merges the comparisons of a folder's files into one, with a step for each file."""

from collections.abc import Mapping

from msgspec.structs import replace

from inspector.model.changes import Build, Comparison, KernelChange, Level, Transition


def failed_comparison(old_name: str, new_name: str, level: Level, error: str) -> Comparison:
    old, new = (Build(name, name, None, {}) for name in (old_name, new_name))
    return Comparison(new_name, (Transition(old, new, level, (), error=error),))


def as_added_file(comparison: Comparison) -> Comparison:
    """Turns the comparison of a renamed file with its old self into that of an added file.

    The old file lists its own kernels as removed. Each new one keeps what it was compared with, for `--fail-on`.
    """

    def as_added(kernel: KernelChange) -> KernelChange:
        return replace(kernel, verdict="added", old_title=kernel.old and (kernel.old_title or kernel.title))

    steps = (replace(s, kernels=tuple(as_added(k) for k in s.kernels if k.new)) for s in comparison.steps)
    return replace(comparison, steps=tuple(steps))


def merge_comparisons(name: str, files: Mapping[str, Comparison]) -> Comparison:
    steps = (replace(step, file=file) for file, comparison in files.items() for step in comparison.steps)
    notes = dict.fromkeys(note for comparison in files.values() for note in comparison.notes)
    return Comparison(name, tuple(steps), tuple(notes))
