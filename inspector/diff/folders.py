"""Merges the comparisons of a folder's files into one, with a step for each file."""

from collections.abc import Mapping

from msgspec.structs import replace

from inspector.model.changes import Build, Comparison, Level, Transition


def failed_comparison(old_name: str, new_name: str, level: Level, error: str) -> Comparison:
    old, new = (Build(name, name, None, {}) for name in (old_name, new_name))
    return Comparison(new_name, (Transition(old, new, level, (), error=error),))


def merge_comparisons(name: str, files: Mapping[str, Comparison]) -> Comparison:
    steps = (replace(step, file=file) for file, comparison in files.items() for step in comparison.steps)
    notes = dict.fromkeys(note for comparison in files.values() for note in comparison.notes)
    return Comparison(name, tuple(steps), tuple(notes))
