"""What a marker's block should say today."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from inspector.analysis.selection import select_kernels
from inspector.api.exporting import to_json
from inspector.errors import InputError
from inspector.formats.options import FileOptions, parse_file_options
from inspector.model.changes import Comparison
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.render.blocks import Block, Code, Group, Listing, Table
from inspector.render.markdown import inline, to_markdown
from inspector.render.views.changes import changes_view
from inspector.render.words import join
from inspector.teach.compiler import Compiler, Job
from inspector.teach.orders import Order
from inspector.teach.units import INCLUDE, Unit, rewritten
from inspector.toolchain.sources import read_source

_TIDYING = {
    "ptx": ("laid out anew", "commented"),
    "sass": ("laid out anew", "commented"),
    "stub": ("laid out anew",),
    "launch": ("laid out anew", "abridged"),
}


class Quotation(Record):
    blocks: tuple[Block, ...]
    caption: str
    source: str  # a digest of every source that went into it

    @property
    def markdown(self) -> str:
        return f"{to_markdown(self.blocks)}\n\n*{inline(self.caption)}*"


class NoLongerFailsError(InputError):
    """The marker expects an error, and the source compiles."""

    def __init__(self, name: str, source: str) -> None:
        super().__init__(f"{name} compiles, though the marker expects an error.")
        self.source = source


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:8]


def release_of(version: str) -> str:
    """A caption names no patch release, so that one which changes nothing else leaves every block fresh."""
    return ".".join(version.split(".")[:2])


def quote(order: Order, compiler: Compiler, version: str) -> Quotation:
    return (_quote_show if order.marker.verb == "show" else _quote_diff)(order, compiler, f"nvcc {release_of(version)}")


def _quote_show(order: Order, compiler: Compiler, toolkit: str) -> Quotation:
    (job,) = order.jobs
    options, showing = order.words.options, order.words.showing
    whole = compiler.inspect(job)
    source = _source_digest(job, compiler)
    main = "\n".join(line.text for file in whole.files[:1] for line in file.lines)
    if options["expect_error"] or parse_file_options(main, whole.name).expect_error:
        if not whole.failed:
            raise NoLongerFailsError(whole.name, source)
    elif whole.failed:
        raise InputError(f"{_first_error(whole, order)} If that is meant, add --expect-error to the marker.")
    inspection = select_kernels(whole, options["kernels"])
    _require_whole(inspection, showing.views)
    if options["as_json"]:
        blocks: list[Block] = [Code(to_json(inspection))]
    elif inspection.failed and showing.views == ("diagnostics",):  # the messages say where and what themselves
        blocks = [block for block in showing.blocks(inspection) if not getattr(block, "at", None)]
    else:
        blocks = showing.blocks(inspection, lambda: compiler.run(job))
    blocks = [block for block in blocks if showing.explain or not _is_glossary(block)]
    if len(blocks) == 1 and isinstance(blocks[0], Group) and all(isinstance(b, Listing) for b in blocks[0].blocks):
        blocks = list(blocks[0].blocks)  # the caption says what the title would
    return Quotation(tuple(blocks), _caption(order, inspection, toolkit), source)


def _require_whole(inspection: Inspection, views: tuple[str, ...]) -> None:
    """The terminal can show less and add a note. A document would keep the gap as if it were the answer."""
    binary = inspection.binary
    if binary and (binary.is_cut_short or any(image.damage for image in inspection.images)):
        raise InputError(f"{inspection.name} is damaged. `cuinspect show` says where.")
    if binary and not binary.has_code and not {"ptx", "sass", "elf"}.isdisjoint(views):
        raise InputError(f"{inspection.name} is too large to quote whole. Choose a kernel with -k.")
    if "sass" in views and any(t.has_cubin and t.kernels and t.sass is None for t in inspection.targets):
        raise InputError(" ".join([f"The SASS of {inspection.name} cannot be had.", *map(str, inspection.notes)]))


def _is_glossary(block: Block) -> bool:
    return isinstance(block, Group) and any(isinstance(b, Table) and "Meaning" in b.headers for b in block.blocks)


def _caption(order: Order, inspection: Inspection, toolkit: str) -> str:
    showing = order.words.showing
    archs = [str(target.arch) for target in inspection.targets] or [str(s.arch) for s in inspection.steps if s.arch]
    spans = (f"{lines[0]}–{lines[-1]}" if len(lines) > 1 else str(lines[0]) for lines in showing.lines)
    lines = f"line{'s' * (sum(map(len, showing.lines)) > 1)} {join(spans, 99)} of " if showing.lines else ""
    is_unnamed = order.listing and not order.listing.name
    caption = f"From {lines}{'the listing above' if is_unnamed else f'`{inspection.name}`'}, "
    caption += f"by {toolkit}" if inspection.steps else f"read with the tools of {toolkit},"
    caption = f"{caption} for {join(archs, 99)}" if archs else caption.removesuffix(",")
    extras = [f"`{' '.join(order.words.flags)}`"] * bool(order.words.flags)
    extras += ["hidden set-up lines"] * bool(order.listing and order.listing.set_up)
    caption += f", with {join(extras)}" * bool(extras)
    tidied = [way for view in showing.views for way in _TIDYING.get(view, ()) if not order.words.options["as_json"]]
    return f"{caption}. Tidied: {join(tidied)}." if tidied else f"{caption}."


def _source_digest(job: Job, compiler: Compiler) -> str:
    """Of the text and not the bytes, since git may check a file out with either line end."""
    source = job.source
    if isinstance(source, Path) and source.suffix.lower() not in (".cu", ".cuh", ".ptx"):
        files = sorted(filter(Path.is_file, source.iterdir())) if source.is_dir() else [source]
        return digest(map(_file_digest, files))
    text = source.text if isinstance(source, Unit) else read_source(source)
    headers = compiler.inspect(job).files[1:] if INCLUDE.search(text) else ()
    return digest([text, *(line.text for file in headers for line in file.lines)])


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _first_error(inspection: Inspection, order: Order) -> str:
    error = next(diagnostic for diagnostic in inspection.diagnostics if diagnostic.severity == "error")
    where = str(error.at or error.tool)
    if order.listing and error.at and error.at.file == inspection.name:
        where = f"line {order.listing.line + error.at.line - 1}"
    return f"{inspection.name} does not compile: {where}: {error.message}."


def _quote_diff(order: Order, compiler: Compiler, toolkit: str) -> Quotation:
    options = order.words.options
    comparison = _compare(order, compiler)
    blocks = changes_view(comparison, spelling=options["spelling"], listings=not options["brief"])
    builds = [build for step in comparison.steps for build in (step.old, step.new)]
    names, archs = join((f"`{b.name}`" for b in builds), 99), join((str(b.arch) for b in builds), 99)
    tidied = "" if options["raw"] else " Tidied: the sides are aligned, and what did not change is folded."
    return Quotation(
        (Code(to_json(comparison)),) if options["as_json"] else tuple(blocks),
        f"From {names}, by {toolkit} for {archs}.{tidied}",
        digest(_source_digest(job, compiler) for job in order.jobs),
    )


def _compare(order: Order, compiler: Compiler) -> Comparison:
    from inspector.api.comparing import Input, compare_inputs  # most documents have no diff

    options = order.words.options
    old, new = order.jobs[0], order.jobs[-1]
    units = {job.source.name: job.source for job in order.jobs if isinstance(job.source, Unit)}
    with tempfile.TemporaryDirectory(prefix="cuinspect-") as scratch:

        def side(job: Job, which: str) -> Input:
            path = job.source
            if isinstance(path, Unit):
                are_namesakes = old.source != new.source and old.source.name == new.source.name
                text, path = path.text, Path(scratch, which * are_namesakes, path.name)
                path.parent.mkdir(exist_ok=True)
                path.write_text(text, encoding="utf-8")
            own = FileOptions(flags=options[f"{which}_flags"] or ()).flags_from(job.folder)
            return Input(path, options[f"{which}_arch"], (*compiler.arguments(job)["flags"], *own), compiler.toolkit)

        has_two_sides = len(order.jobs) > 1 or any(
            v is not None for k, v in options.items() if k[:4] in ("old_", "new_")
        )
        comparison = compare_inputs(
            side(old, "old"),
            side(new, "new") if has_two_sides else None,
            archs=compiler.arguments(old)["archs"],
            kernels=options["kernels"],
            level=options["level"],
            raw=options["raw"],
            cache=compiler.cache,
            timeout=compiler.timeout,
        )

    def as_shown(value: object) -> object:
        if isinstance(value, Location) and value.file in units:
            return units[value.file].place(value.line)
        if isinstance(value, str):  # sides of one name are told apart by their paths
            return value.replace(f"{scratch}{os.sep}", "").replace(f"{old.folder}{os.sep}", "")
        return value

    return rewritten(comparison, as_shown)
