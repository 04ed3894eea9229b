"""Turns a marker into compile jobs, after checking that its options are safe."""

from pathlib import Path

import click
from msgspec.structs import replace

from inspector.api.diff_options import side_options
from inspector.api.inputs import is_source, require_input
from inspector.api.options import OUTPUT_VIEW
from inspector.errors import InputError
from inspector.formats.nvcc.flags import require_allowed_in_document
from inspector.model.capture import Depth, ReadOptions
from inspector.model.record import Record
from inspector.render.json.inspection import json_depth
from inspector.teach.compile.compiler import Job
from inspector.teach.compile.units import build_unit
from inspector.teach.markers.arguments import MarkerArgs, diff, parse_args, show
from inspector.teach.read.document import Document, Snippet
from inspector.teach.read.markers import Marker


class MarkerRequest(Record):
    marker: Marker
    args: MarkerArgs
    jobs: tuple[Job, ...]  # one for each source
    listing: Snippet | None  # the first source, if it is a listing of the document

    @property
    def needs_run(self) -> bool:
        return OUTPUT_VIEW in self.args.options.get("views", ())

    @property
    def expects_error(self) -> bool:
        return bool(self.args.options.get("expect_error"))


def read_request(marker: Marker, document: Document) -> MarkerRequest:
    command, most_sources = (diff, 2) if marker.verb == "diff" else (show, 1)
    args = parse_args(command, marker.arguments)
    _require_harmless(command, args)
    if len(args.sources) > most_sources:
        raise InputError(f"Unexpected argument `{args.sources[most_sources]}`. Flags for nvcc go after `--`.")
    sources = [_find_source(name, document, marker.line) for name in args.sources] or [_nearest(document, marker.line)]
    jobs = tuple(_job(source, command, args, document) for source in sources)
    return MarkerRequest(marker, args, jobs, sources[0] if isinstance(sources[0], Snippet) else None)


def _require_harmless(command: click.Command, args: MarkerArgs) -> None:
    for option in command.params:
        if isinstance(args.options.get(option.name or ""), Path):  # it could name a program to run or a file to write
            raise InputError(f"`{option.opts[0]}` is not allowed in a document.")
    flag_lists = [args.flags]
    if command is diff:
        flag_lists += [side_options(args.options, side).flags for side in ("old", "new")]
    for flags in flag_lists:
        require_allowed_in_document(flags)


def _job(source: Snippet | Path, command: click.Command, args: MarkerArgs, document: Document) -> Job:
    options = args.options
    reading = None
    if isinstance(source, Path) and not is_source(source):
        reading = ReadOptions(_depth(command, args), options["kernels"], everywhere=options["everywhere"])
        if command is not diff:
            reading = replace(reading, assembles=args.showing.assembles)
    unit = build_unit(document, source) if isinstance(source, Snippet) else source
    return Job(unit, document, options["archs"], args.flags, reading, args.assumptions, args.probed_views)


def _depth(command: click.Command, args: MarkerArgs) -> Depth:
    if command is diff:
        return Depth.SASS
    return json_depth(args.showing.views) if args.options["as_json"] else args.showing.depth


def _nearest(document: Document, line: int) -> Snippet:
    if listing := document.listing_above(line):
        return listing
    raise InputError("This marker names no source, and there is no listing above it.")


def _find_source(name: str, document: Document, line: int) -> Snippet | Path:
    """Resolves a source's name. A listing takes precedence over a file of the same name."""
    if listing := document.listing_named(name, line):
        return listing
    if Path(name).is_absolute():
        raise InputError(f"{name} is an absolute path. Use a path relative to the document.")
    for folder in (document.folder, document.path.parent.absolute()):  # which differ if the document is a link
        if (folder / name).exists():
            document.course.require_held(folder / name, name)
            require_input(folder / name)
            return folder / name
    raise InputError(f"{name} is neither a listing of this document nor a file beside it.")
