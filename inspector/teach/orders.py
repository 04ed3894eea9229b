"""A marker, read and checked: what to compile and what to show of it."""

from collections.abc import Mapping
from pathlib import Path

import click

from inspector.api.inputs import is_source
from inspector.api.options import OUTPUT_VIEW
from inspector.errors import InputError
from inspector.formats.options import iter_flags, refusal
from inspector.model.capture import Depth, Reading
from inspector.model.record import Record
from inspector.teach.commands import Words, read_words
from inspector.teach.compiler import Job
from inspector.teach.document import Document, Snippet
from inspector.teach.markers import Marker
from inspector.teach.units import build_unit


class Order(Record):
    marker: Marker
    words: Words
    jobs: tuple[Job, ...]  # one for each source
    listing: Snippet | None  # the first source, where it is in the document

    @property
    def needs_run(self) -> bool:
        return OUTPUT_VIEW in self.words.options.get("views", ())


def read_order(marker: Marker, document: Document, commands: Mapping[str, click.Command]) -> Order:
    words = read_words(commands[marker.verb], marker.arguments)
    options = words.options
    for option in commands[marker.verb].params:
        if isinstance(options.get(option.name or ""), Path):  # it could name a program to run or a file to write
            raise InputError(f"`{option.opts[0]}` is not among the options that a document may give.")
    for flags in (words.flags, options.get("old_flags") or (), options.get("new_flags") or ()):
        for flag, is_harmless in iter_flags(flags):
            if not is_harmless:
                raise InputError(refusal(flag))
    if len(words.sources) > (most := 2 if marker.verb == "diff" else 1):
        raise InputError(f"`{words.sources[most]}` is one source too many. Flags for nvcc go after `--`.")
    sources = [_find_source(name, document, marker.line) for name in words.sources] or [_nearest(document, marker.line)]
    jobs = (_job(source, words, document) for source in sources)
    return Order(marker, words, tuple(jobs), sources[0] if isinstance(sources[0], Snippet) else None)


def _job(source: Snippet | Path, words: Words, document: Document) -> Job:
    options, reading = words.options, None
    if isinstance(source, Path) and "views" in options and not is_source(source):
        depth = Depth.KERNELS if options["as_json"] else words.showing.depth
        reading = Reading(depth, options["kernels"], everywhere=options["everywhere"])
    compiled = source if isinstance(source, Path) else build_unit(document, source)
    return Job(compiled, document.folder, options["archs"], words.flags, reading)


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
            return folder / name
    raise InputError(f"{name} is neither a listing of this document nor a file beside it.")
