"""What a marker's block should say today."""

from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.selection import select_kernels
from inspector.api.diff_options import SideOptions, side_options
from inspector.api.exporting import to_json
from inspector.api.inputs import is_source, require_assumed
from inspector.errors import InputError
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.render.blocks import Block, Code, Group, Listing, Table, Text
from inspector.render.markdown import inline, to_markdown
from inspector.render.views.diff.changes import changes_view
from inspector.teach.compile.compiler import Compiler, Job
from inspector.teach.markers.captions import diff_caption, show_caption
from inspector.teach.markers.requests import MarkerRequest
from inspector.teach.markers.stamps import digest, source_digest


class Quotation(Record):
    blocks: tuple[Block, ...]
    caption: str
    source_digest: str

    @property
    def markdown(self) -> str:
        return f"{to_markdown(self.blocks)}\n\n*{inline(self.caption)}*"


class NoLongerFailsError(InputError):
    """The marker expects an error, and the source compiles."""

    def __init__(self, name: str, source_digest: str) -> None:
        super().__init__(f"{name} compiles, though the marker expects an error.")
        self.source_digest = source_digest


def quote(request: MarkerRequest, compiler: Compiler) -> Quotation:
    return _quote_show(request, compiler) if request.marker.verb == "show" else _quote_diff(request, compiler)


def _quote_show(request: MarkerRequest, compiler: Compiler) -> Quotation:
    (job,) = request.jobs
    whole = compiler.inspect(job)
    made_from = source_digest(job.source, whole)
    expects_error = request.expects_error or _says_that_it_fails(whole)
    if expects_error and not whole.failed:
        raise NoLongerFailsError(whole.name, made_from)
    if whole.failed and not expects_error:
        raise InputError(f"{_first_error(whole, request)} If that is meant, add --expect-error to the marker.")
    require_assumed(job.assumptions, [whole])
    if whole.compiler == compiler.version:
        whole = replace(whole, compiler=compiler.release)
    inspection = select_kernels(whole, request.words.options["kernels"])
    _require_whole(inspection, request.words.showing.views)
    blocks = _show_blocks(request, inspection, compiler)
    return Quotation(tuple(blocks), show_caption(request, inspection, compiler.name), made_from)


def _says_that_it_fails(inspection: Inspection) -> bool:
    source = "\n".join(line.text for file in inspection.files[:1] for line in file.lines)
    return parse_file_options(source, inspection.name).expect_error


def _first_error(inspection: Inspection, request: MarkerRequest) -> str:
    error = inspection.errors[0]
    line = request.listing and request.listing.line_of(error.at, inspection.name)
    where = f"line {line}" if line else error.at or error.tool
    return f"{inspection.name} does not compile: {where}: {error.message}."


def _require_whole(inspection: Inspection, views: tuple[str, ...]) -> None:
    """The terminal can show less and add a note. A document would keep the gap as if it were the answer."""
    binary = inspection.binary
    if binary and (binary.is_cut_short or any(image.damage for image in inspection.images)):
        raise InputError(f"{inspection.name} is damaged. `cuinspect show` says where.")
    if binary and not binary.has_code and not {"ptx", "sass", "elf"}.isdisjoint(views):
        raise InputError(f"{inspection.name} is too large to quote whole. Choose a kernel with -k.")
    if "sass" in views and any(t.has_cubin and t.kernels and t.sass is None for t in inspection.targets):
        raise InputError(" ".join([f"The SASS of {inspection.name} cannot be had.", *map(str, inspection.notes)]))


def _show_blocks(request: MarkerRequest, inspection: Inspection, compiler: Compiler) -> list[Block]:
    if request.words.options["as_json"]:
        return [Code(to_json(inspection, views=request.words.showing.views))]
    showing = request.words.showing
    blocks = showing.blocks(inspection, lambda: compiler.run(request.jobs[0]))
    if inspection.failed and showing.views == ("diagnostics",):  # the messages say where and what themselves
        blocks = [block for block in blocks if not (isinstance(block, Text) and block.at)]
    if not showing.explain:
        blocks = [block for block in blocks if not _is_glossary(block)]
    match blocks:
        case [Group(blocks=inside)] if all(isinstance(block, Listing) for block in inside):
            return list(inside)  # the caption says what the title would
    return blocks


def _is_glossary(block: Block) -> bool:
    return isinstance(block, Group) and any(isinstance(b, Table) and "Meaning" in b.headers for b in block.blocks)


def _quote_diff(request: MarkerRequest, compiler: Compiler) -> Quotation:
    from inspector.api.comparing import DiffInput, DiffOptions, compare_inputs  # most documents have no diff

    options = request.words.options
    digests, inspected = [], []

    def side(job: Job, name: str, own: SideOptions) -> DiffInput:
        def inspect(archs: tuple[str, ...]) -> Inspection:
            inspection = compiler.inspect(replace(job, archs=archs, flags=(*job.flags, *own.flags)))
            digests.append(source_digest(job.source, inspection))
            inspected.append(inspection)
            return inspection

        is_built = isinstance(job.source, Path) and not is_source(job.source)
        return DiffInput(name, inspect, is_built, own.arch, compiler.toolkit)

    names = request.words.sources or ("",)
    old, new = side_options(options, "old"), side_options(options, "new")
    has_two_sides = len(request.jobs) == 2 or old.is_given or new.is_given
    comparison = compare_inputs(
        side(request.jobs[0], names[0], old),
        side(request.jobs[-1], names[-1], new) if has_two_sides else None,
        DiffOptions.of(options, compiler.archs_for(request.jobs[0]), compiler.timeout),
    )
    require_assumed(request.words.assumptions, inspected)
    if options["as_json"]:
        blocks: list[Block] = [Code(to_json(comparison))]
    else:
        blocks = changes_view(comparison, spelling=options["spelling"], listings=not options["brief"])
    return Quotation(tuple(blocks), diff_caption(request, comparison, compiler.name), digest(digests))
