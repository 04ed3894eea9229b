"""A marker, read and checked: what to compile and what to show of it."""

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
from inspector.teach.compile.compiler import Job
from inspector.teach.compile.units import build_unit
from inspector.teach.markers.commands import Words, diff, read_words, show
from inspector.teach.read.document import Document, Snippet
from inspector.teach.read.markers import Marker


class MarkerRequest(Record):
    marker: Marker
    words: Words
    jobs: tuple[Job, ...]  # one for each source
    listing: Snippet | None  # the first source, where it is in the document

    @property
    def needs_run(self) -> bool:
        return OUTPUT_VIEW in self.words.options.get("views", ())

    @property
    def expects_error(self) -> bool:
        return bool(self.words.options.get("expect_error"))


def read_request(marker: Marker, document: Document) -> MarkerRequest:
    command, most_sources = (diff, 2) if marker.verb == "diff" else (show, 1)
    words = read_words(command, marker.arguments)
    _require_harmless(command, words)
    if len(words.sources) > most_sources:
        raise InputError(f"`{words.sources[most_sources]}` is one source too many. Flags for nvcc go after `--`.")
    sources = [_find_source(name, document, marker.line) for name in words.sources] or [_nearest(document, marker.line)]
    jobs = tuple(_job(source, command, words, document) for source in sources)
    return MarkerRequest(marker, words, jobs, sources[0] if isinstance(sources[0], Snippet) else None)


def _require_harmless(command: click.Command, words: Words) -> None:
    for option in command.params:
        if isinstance(words.options.get(option.name or ""), Path):  # it could name a program to run or a file to write
            raise InputError(f"`{option.opts[0]}` is not among the options that a document may give.")
    flag_lists = [words.flags]
    if command is diff:
        flag_lists += [side_options(words.options, side).flags for side in ("old", "new")]
    for flags in flag_lists:
        require_allowed_in_document(flags)


def _job(source: Snippet | Path, command: click.Command, words: Words, document: Document) -> Job:
    options = words.options
    if isinstance(source, Snippet):
        return Job(
            build_unit(document, source),
            document.folder,
            options["archs"],
            words.flags,
            None,
            words.assumptions,
            words.probed_views,
        )
    reading = None
    if not is_source(source):
        reading = ReadOptions(_depth(command, words), options["kernels"], everywhere=options["everywhere"])
        if command is not diff:
            reading = replace(reading, assembles=words.showing.assembles)
    return Job(source, document.folder, options["archs"], words.flags, reading, words.assumptions, words.probed_views)


def _depth(command: click.Command, words: Words) -> Depth:
    if command is diff:
        return Depth.SASS
    return words.showing.json_depth if words.options["as_json"] else words.showing.depth


def _nearest(document: Document, line: int) -> Snippet:
    if listing := document.listing_above(line):
        return listing
    raise InputError("This marker names no source, and no listing stands above it.")


def _find_source(name: str, document: Document, line: int) -> Snippet | Path:
    """What the reader sees goes before a file of the same name."""
    if listing := document.listing_named(name, line):
        return listing
    if Path(name).is_absolute():
        raise InputError(f"{name} is an absolute path. Name it from the document's folder.")
    for folder in (document.folder, document.path.parent.absolute()):  # which differ if the document is a link
        if (folder / name).exists():
            require_input(folder / name)
            return folder / name
    raise InputError(f"{name} is neither a listing of this document nor a file beside it.")
