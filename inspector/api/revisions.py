"""Inspects a file as it was at a git revision."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from inspector.api.compiling import with_build_flags
from inspector.api.inputs import is_source
from inspector.api.inspecting import inspect_request
from inspector.errors import InputError
from inspector.model.capture import Note, ReadOptions, Request
from inspector.model.program import Inspection
from inspector.render.words import join
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.git import Revision
from inspector.toolchain.snapshot import Snapshot


def open_revision(name: str, path: Path, timeout: float) -> Revision:
    """Opens a revision of the repository that contains `path`. The path itself may have been deleted since."""
    folder = next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.is_dir())
    return Revision(name, folder, timeout)


def files_at(revision: Revision, folder: Path) -> list[Path]:
    """The revision's files under the folder, relative to it."""
    top = folder.resolve()
    return [path.relative_to(top) for path in revision.blobs if path.is_relative_to(top)]


def inspect_at(
    revision: Revision,
    request: Request,
    read_options: ReadOptions,
    compile_commands: Path | None,
    finish: Callable[[Inspection, Request], Inspection],
) -> Inspection:
    """`finish` gets a source's inspection while the revision's files still exist."""
    original = request.path.parent.resolve() / request.path.name
    if original not in revision.blobs:
        raise InputError(f"{request.path} is not in revision {revision.name}, so there is nothing to compare it with.")
    if compile_commands:
        request, _ = with_build_flags(request, compile_commands)
    with tempfile.TemporaryDirectory(prefix="cuinspect-") as folder:
        snapshot = Snapshot(revision, Path(folder).resolve(), replace(request, path=original))
        moved = snapshot.request
        if not is_source(moved.path):
            return inspect_request(replace(moved, flags=()), cache=False, read_options=read_options)
        inspection, untracked = _compile(revision, snapshot)
        inspection = finish(inspection, moved)
        # Show the flags with the work tree's paths, as the user gave them.
        added = set(prepare_flags(moved).shown)
        own = (flag for flag in inspection.flags if flag not in added)
    inspection = replace(inspection, flags=(*own, *prepare_flags(request).shown))
    if not untracked:
        return inspection
    note = Note(
        f"Revision {revision.name} lacks {_listed(untracked, revision)}, so both sides use the copy in the work tree."
    )
    return replace(inspection, notes=(*inspection.notes, note))


def _compile(revision: Revision, snapshot: Snapshot) -> tuple[Inspection, list[Path]]:
    """Also returns the untracked headers that were read. No edited one may come from the work tree."""
    adopted: list[Path] = []
    while True:
        inspection = inspect_request(snapshot.request, cache=False)
        outside = snapshot.taken_from_work_tree(file.name for file in inspection.files)
        tracked = [path for path in outside if path in revision.blobs]
        edited = [
            blob.path
            for blob, content in revision.iter_contents([revision.blobs[path] for path in tracked])
            if content != blob.path.read_bytes()
        ]
        untracked = [path for path in outside if path not in tracked and path not in adopted]
        adopted += untracked
        if not edited:
            return inspection, adopted
        if not untracked:
            raise InputError(
                f"{_listed(edited, revision)} changed since {revision.name}, but is included by a path that always "
                "leads to the work tree. Include it through a folder on the search path, such as one given with -I."
            )
        snapshot.adopt(untracked)


def _listed(paths: list[Path], revision: Revision) -> str:
    return join([str(path.relative_to(revision.root)) for path in paths])
