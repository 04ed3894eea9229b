"""Renders the block that a marker should contain with the current source and toolkit."""

from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.selection import select_kernels
from inspector.api.assumptions import require_assumed
from inspector.api.diff_options import SideOptions, side_options
from inspector.api.exporting import to_json
from inspector.api.inputs import is_source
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


class BlockContent(Record):
    blocks: tuple[Block, ...]
    caption: str
    source_digest: str

    @property
    def markdown(self) -> str:
        return f"{to_markdown(self.blocks)}\n\n*{inline(self.caption)}*"


class NoLongerFailsError(InputError):
    """The marker expects an error, and the source compiles."""

    def __init__(self, name: str, source_digest: str) -> None:
        super().__init__(f"The marker expects an error, but {name} compiles.")
        self.source_digest = source_digest


def render_block(request: MarkerRequest, compiler: Compiler) -> BlockContent:
    return _render_show(request, compiler) if request.marker.verb == "show" else _render_diff(request, compiler)


def _render_show(request: MarkerRequest, compiler: Compiler) -> BlockContent:
    (job,) = request.jobs
    whole = compiler.inspect(job)
    made_from = source_digest(job.source, whole)
    expects_error = request.expects_error or _has_expect_error_comment(whole)
    if expects_error and not whole.failed:
        raise NoLongerFailsError(whole.name, made_from)
    if whole.failed and not expects_error:
        raise InputError(f"{_first_error(whole, request)} If the error is intended, add --expect-error to the marker.")
    require_assumed(job.assumptions, [whole])
    if whole.compiler == compiler.version:
        whole = replace(whole, compiler=compiler.release)
    inspection = select_kernels(whole, request.args.options["kernels"])
    _require_complete(inspection, request.args.showing.views)
    blocks = _show_blocks(request, inspection, compiler)
    return BlockContent(tuple(blocks), show_caption(request, inspection, compiler.name), made_from)


def _has_expect_error_comment(inspection: Inspection) -> bool:
    source = "\n".join(line.text for file in inspection.files[:1] for line in file.lines)
    return parse_file_options(source, inspection.name).expect_error


def _first_error(inspection: Inspection, request: MarkerRequest) -> str:
    error = inspection.errors[0]
    line = request.listing and request.listing.line_of(error.at, inspection.name)
    where = f"line {line}" if line else error.at or error.tool
    return f"{inspection.name} does not compile: {where}: {error.message}."


def _require_complete(inspection: Inspection, views: tuple[str, ...]) -> None:
    """Rejects partial output. The terminal can add a note about a gap, but a document would present it as complete."""
    binary = inspection.binary
    if binary and (binary.is_cut_short or any(image.damage for image in inspection.images)):
        raise InputError(f"{inspection.name} is damaged. Run `cuinspect show` on it for details.")
    if binary and not binary.has_code and not {"ptx", "sass", "elf"}.isdisjoint(views):
        raise InputError(f"{inspection.name} is too large to show in full. Choose a kernel with -k.")
    if "sass" in views and any(t.has_cubin and t.kernels and t.sass is None for t in inspection.targets):
        raise InputError(" ".join([f"The SASS of {inspection.name} is not available.", *map(str, inspection.notes)]))


def _show_blocks(request: MarkerRequest, inspection: Inspection, compiler: Compiler) -> list[Block]:
    if request.args.options["as_json"]:
        return [Code(to_json(inspection, views=request.args.showing.views))]
    showing = request.args.showing
    blocks = showing.blocks(inspection, lambda: compiler.run(request.jobs[0]))
    if inspection.failed and showing.views == ("diagnostics",):  # the compiler's messages already have the locations
        blocks = [block for block in blocks if not (isinstance(block, Text) and block.at)]
    if not showing.explain:
        blocks = [block for block in blocks if not _is_glossary(block)]
    match blocks:
        case [Group(blocks=inside)] if all(isinstance(block, Listing) for block in inside):
            return list(inside)  # the caption makes the title redundant
    return blocks


def _is_glossary(block: Block) -> bool:
    return isinstance(block, Group) and any(isinstance(b, Table) and "Meaning" in b.headers for b in block.blocks)


def _render_diff(request: MarkerRequest, compiler: Compiler) -> BlockContent:
    from inspector.api.comparing import DiffInput, DiffOptions, compare_inputs  # most documents have no diff

    options = request.args.options
    digests, inspected = [], []

    def side(job: Job, name: str, own: SideOptions) -> DiffInput:
        def inspect(archs: tuple[str, ...]) -> Inspection:
            inspection = compiler.inspect(replace(job, archs=archs, flags=(*job.flags, *own.flags)))
            digests.append(source_digest(job.source, inspection))
            inspected.append(inspection)
            return inspection

        is_built = isinstance(job.source, Path) and not is_source(job.source)
        return DiffInput(name, inspect, is_built, own.arch, compiler.toolkit)

    names = request.args.sources or ("",)
    old, new = side_options(options, "old"), side_options(options, "new")
    has_two_sides = len(request.jobs) == 2 or old.is_given or new.is_given
    comparison = compare_inputs(
        side(request.jobs[0], names[0], old),
        side(request.jobs[-1], names[-1], new) if has_two_sides else None,
        DiffOptions.of(options, compiler.archs_for(request.jobs[0]), compiler.timeout),
    )
    require_assumed(request.args.assumptions, inspected)
    if options["as_json"]:
        blocks: list[Block] = [Code(to_json(comparison))]
    else:
        blocks = changes_view(comparison, spelling=options["spelling"], listings=not options["brief"])
    return BlockContent(tuple(blocks), diff_caption(request, comparison, compiler.name), digest(digests))
