"""Compares paths: two files or two folders, each in the work tree or at a git revision."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.selection import is_named
from inspector.api.comparing import DiffInput, DiffOptions, compare_alone, compare_inputs
from inspector.api.compiling import with_build_flags
from inspector.api.diff_options import SideOptions
from inspector.api.folders import comparable, files_to_compare, holds_many_inputs
from inspector.api.inputs import is_source, own_headers, require_input
from inspector.api.inspecting import inspect_request
from inspector.api.revisions import files_at, inspect_at, open_revision
from inspector.diff.folders import as_added_file, failed_comparison, merge_comparisons
from inspector.diff.renames import find_renames
from inspector.errors import FormatError, InputError, TimeLimitError
from inspector.model.capture import Depth, ReadOptions, Relocation, Request
from inspector.model.changes import Comparison
from inspector.model.program import Inspection
from inspector.reference.gpus import parse_archs


class DiffPath:
    """One side of `cuinspect diff`: a file or a folder, with the settings to build it."""

    def __init__(
        self,
        request: Request,
        own: SideOptions,
        read_options: ReadOptions,
        *,
        cache: bool = True,
        compile_commands: Path | None = None,
        base: str | None = None,
        runs: bool = False,
    ) -> None:
        self._runs = runs
        self.path = request.path
        self.files_read: set[Path] = set()  # in the work tree; an output must not overwrite them
        self.inspections: list[Inspection] = []  # kept only if there are assumptions to validate
        self._request = replace(request, flags=(*request.flags, *own.flags), toolkit=own.toolkit or request.toolkit)
        self._arch, self._read_options, self._cache, self._compile_commands = (
            own.arch,
            read_options,
            cache,
            compile_commands,
        )
        self._revision = None if base is None else open_revision(base, self.path, request.timeout)
        if base is None:
            require_input(self.path)

    def label(self, path: Path) -> str:
        return f"{path} at {self._revision.name}" if self._revision else str(path)

    def is_folder(self) -> bool:
        return bool(self.path.is_dir() or self.files()) if self._revision else holds_many_inputs(self.path)

    def files(self) -> set[Path]:
        """The comparable files of a folder, relative to it."""
        return comparable(files_at(self._revision, self.path)) if self._revision else files_to_compare(self.path)

    def lines_of(self, file: Path) -> list[str]:
        """Of one of `files`. A folder has none."""
        path = self.path.resolve() / file
        if self._revision:
            ((_, content),) = self._revision.iter_contents([self._revision.blobs[path]])
        else:
            content = path.read_bytes() if path.is_file() else b""
        return content.decode(errors="replace").splitlines()

    def keep_to_own_tree(self, other: "DiffPath") -> None:
        """Makes a search path inside the other side's tree mean the same place in this side's."""
        own, others = (path if path.is_dir() else path.parent for path in (self.path.resolve(), other.path.resolve()))
        while own.name == others.name and own != others:  # the trees of old/src and new/src are old and new
            own, others = own.parent, others.parent
        if own != others:
            self._request = replace(self._request, relocation=Relocation(others, own))

    def ignored_by_git(self, folder: Path, files: set[Path]) -> set[Path]:
        top = folder.resolve()
        ignored = self._revision.ignored(top / file for file in files) if self._revision else set()
        return {file for file in files if top / file in ignored}

    def input(self, path: Path) -> DiffInput:
        is_built = path.exists() and not is_source(path)
        return DiffInput(self.label(path), partial(self._inspect, path), is_built, self._arch, self._request.toolkit)

    def inspect(self, depth: Depth) -> Inspection:
        archs = (self._arch,) if self._arch else tuple(map(str, self._request.archs))
        return self._inspect(self.path, archs, depth)

    def _inspect(self, path: Path, archs: tuple[str, ...], depth: Depth = Depth.SASS) -> Inspection:
        request = replace(self._request, path=path, archs=parse_archs(archs))
        read_options, commands = replace(self._read_options, depth=depth), self._compile_commands
        finish = self._with_run if self._runs else lambda inspection, _: inspection
        if self._revision:
            inspection = inspect_at(self._revision, request, read_options, commands, finish)
        else:
            require_input(path)
            inspection = inspect_request(
                request, cache=self._cache, read_options=read_options, compile_commands=commands
            )
            self.files_read.update((path, *own_headers(path, inspection)))
            if self._runs and commands:
                request, _ = with_build_flags(request, commands)
            inspection = finish(inspection, request)
        if request.assumptions.words:
            self.inspections.append(inspection)
        return inspection

    def _with_run(self, inspection: Inspection, request: Request) -> Inspection:
        from inspector.api.running import inspection_with_run
        from inspector.diff.trial.real_runs import LaunchRecorder

        recorder, cache = LaunchRecorder(inspection.user_files), self._cache and not self._revision
        observed = inspection_with_run(inspection, request, cache=cache, watch=recorder.watch)
        return replace(observed, run=observed.run and recorder.attach_to(observed.run))


def are_folders(old: DiffPath, new: DiffPath | None) -> bool:
    if new and new.is_folder() != old.is_folder():
        raise InputError("One side is a folder of sources and the other is not. Give two files, or two folders.")
    return old.is_folder()


def compare_files(old: DiffPath, new: DiffPath | None, options: DiffOptions) -> Comparison:
    """Without `new`, compares the named pairs of `old`, or else its architectures."""
    return compare_inputs(old.input(old.path), new.input(new.path) if new else None, options)


class FolderDiff:
    """A comparison of two folders, split into one job per file so that the caller can run them in parallel."""

    def __init__(self, old: DiffPath, new: DiffPath | None, options: DiffOptions) -> None:
        if options.pairs:
            raise InputError("--pair names two kernels, so it takes files and not folders.")
        if new is None and len(parse_archs(options.archs)) < 2:
            raise InputError(f"There is nothing to compare {old.path} with. Give a second folder, two -a, or --base.")
        self._old, self._new, self._has_two_sides = old, new or old, new is not None
        self._options = replace(options, is_part_of_folder=True)
        self._old_files, self._new_files = old.files(), self._new.files()
        self._new_files -= old.ignored_by_git(self._new.path, self._new_files - self._old_files)
        self.files = sorted(self._old_files | self._new_files)
        if not self.files:
            raise InputError(f"There is no .cu, .ptx, .cubin or .fatbin file under {self._new.path}.")
        removed, added = self._old_files - self._new_files, self._new_files - self._old_files
        self._renames = find_renames(
            {file: old.lines_of(file) for file in sorted(removed) if added},
            {file: self._new.lines_of(file) for file in sorted(added) if removed},
        )

    def compare_file(self, file: Path) -> Comparison:
        """A file that cannot be compared gives a step with an error, so that the other files still are."""
        old, new = (side.input(side.path / file) for side in (self._old, self._new))
        try:
            if file in self._old_files and file in self._new_files:
                return compare_inputs(old, new if self._has_two_sides else None, self._options)
            if file in self._renames:
                old = self._old.input(self._old.path / self._renames[file])
                return as_added_file(compare_inputs(old, new, self._options))
            return compare_alone(old, new, self._options, is_added=file in self._new_files)
        except (InputError, FormatError, TimeLimitError) as error:
            return failed_comparison(old.name, new.name, self._options.level, str(error))

    def merge(self, comparisons: Sequence[Comparison]) -> Comparison:
        """`comparisons` has the result of `compare_file` for each of `files`."""
        name = " → ".join(dict.fromkeys(side.label(side.path) for side in (self._old, self._new)))
        merged = merge_comparisons(name, dict(zip(map(str, self.files), comparisons, strict=True)))
        if any(step.error for step in merged.steps):
            return merged
        symbols = {symbol for kernel in merged.kernels for symbol in (kernel.old_symbol, kernel.new_symbol) if symbol}
        for pattern in self._options.kernels:
            if not any(is_named(symbol, pattern) for symbol in symbols):
                raise InputError(f"No file under {self._new.path} has a kernel {pattern!r}.")
        return merged
