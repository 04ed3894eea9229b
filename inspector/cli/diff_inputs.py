"""What `cuinspect diff` is given: two files or two folders, either of them in the work tree or at a revision."""

import gc
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from inspector.analysis.selection import is_named
from inspector.api.comparing import Input, Question, compare_alone, compare_inputs
from inspector.api.diff_options import SideOptions
from inspector.api.folders import comparable, files_to_compare, holds_many_inputs
from inspector.api.inputs import is_source, own_headers, require_input
from inspector.cli.batch import run_all
from inspector.cli.options import Settings
from inspector.cli.output import Output
from inspector.diff.folders import failed_file, gathered
from inspector.errors import FormatError, InputError, TimeLimitError
from inspector.model.capture import Depth
from inspector.model.changes import Comparison
from inspector.model.program import Inspection
from inspector.reference.gpus import parse_archs


class DiffSide:
    """One side of the command line."""

    def __init__(self, path: Path, own: SideOptions, shared: Settings, page: Output | None, base: str | None = None):
        self.path, self._arch, self._page = path, own.arch, page
        self._settings = replace(shared, flags=(*shared.flags, *own.flags), toolkit=own.toolkit or shared.toolkit)
        self.inspected: list[Inspection] = []
        self._revision = None
        if base is None:
            require_input(path)
        else:
            from inspector.api.revisions import open_revision

            self._revision = open_revision(base, path, shared.timeout)

    def name(self, path: Path) -> str:
        return f"{path} at {self._revision.name}" if self._revision else str(path)

    def is_folder(self) -> bool:
        return bool(self.path.is_dir() or self.files()) if self._revision else holds_many_inputs(self.path)

    def files(self) -> set[Path]:
        if self._revision is None:
            return files_to_compare(self.path)
        from inspector.api.revisions import files_at

        return comparable(files_at(self._revision, self.path))

    def ignored(self, folder: Path, files: set[Path]) -> set[Path]:
        top = folder.resolve()
        ignored = self._revision.ignored(top / file for file in files) if self._revision else set()
        return {file for file in files if top / file in ignored}

    def input(self, path: Path) -> Input:
        is_built = path.exists() and not is_source(path)
        return Input(self.name(path), partial(self._inspect, path), is_built, self._arch, self._settings.toolkit)

    def inspect_whole(self, depth: Depth) -> Inspection:
        return self._inspect(self.path, (self._arch,) if self._arch else self._settings.archs, depth)

    def _inspect(self, path: Path, archs: tuple[str, ...], depth: Depth | None = None) -> Inspection:
        settings = replace(self._settings, archs=archs)
        if self._revision:
            from inspector.api.revisions import inspect_at

            request, read_options = settings.request(path), settings.read_options(depth)
            inspection = inspect_at(
                self._revision, request, read_options=read_options, compile_commands=settings.compile_commands
            )
        else:
            inspection = settings.inspect_whole(path, depth)
            if self._page:
                self._page.require_not_among([path, *own_headers(path, inspection)])
        self.inspected += [inspection] * bool(settings.assumptions)
        return inspection


def compare_sides(old: DiffSide, new: DiffSide | None, question: Question) -> Comparison:
    """With no `new`, it steps through the architectures of `old`."""
    kinds = {side.is_folder() for side in (old, new) if side}
    if kinds == {False}:
        return compare_inputs(old.input(old.path), new.input(new.path) if new else None, question)
    if kinds != {True}:
        raise InputError("One side is a folder of sources and the other is not. Name two files, or two folders.")
    if question.pairs:
        raise InputError("--pair names two kernels, so it takes files and not folders.")
    return _compare_folders(old, new, question)


def _compare_folders(old: DiffSide, new: DiffSide | None, question: Question) -> Comparison:
    if len(parse_archs(question.archs)) < 2 and new is None:
        raise InputError(f"There is nothing to compare {old.path} with. Name a second folder, two -a, or --base.")
    other = new or old
    olds, news = old.files(), other.files()
    news -= old.ignored(other.path, news - olds)
    if not (files := sorted(olds | news)):
        raise InputError(f"There is no .cu, .ptx, .cubin or .fatbin file under {other.path}.")
    lenient = msgspec.structs.replace(question, is_one_of_many=True)

    def compare(file: Path) -> Comparison:
        before, after = old.input(old.path / file), other.input(other.path / file)
        try:
            if file in olds and file in news:
                return compare_inputs(before, after if new else None, lenient)
            return compare_alone(before, after, lenient, is_added=file in news)
        except (InputError, FormatError, TimeLimitError) as error:
            return failed_file(before.name, after.name, question.level, str(error))
        finally:
            gc.collect(0)  # the command has turned the collector off

    name = " → ".join(dict.fromkeys((old.name(old.path), other.name(other.path))))
    comparison = gathered(name, dict(zip(map(str, files), run_all(compare, files, "Comparing"), strict=True)))
    symbols = {symbol for kernel in comparison.kernels for symbol in (kernel.old_symbol, kernel.new_symbol) if symbol}
    for pattern in () if any(step.error for step in comparison.steps) else question.kernels:
        if not any(is_named(symbol, pattern) for symbol in symbols):
            raise InputError(f"No file under {other.path} has a kernel {pattern!r}.")
    return comparison
