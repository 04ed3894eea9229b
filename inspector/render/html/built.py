"""The page for a built file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest
from itertools import accumulate

from msgspec.structs import replace

from inspector.analysis.binary.sizes import Family, amount, by_architecture, by_family, by_label
from inspector.model.program import Binary, Image, Inspection, Kernel, Param
from inspector.render.blocks import Block, Cell, Code, Group, Listing, Text
from inspector.render.html.long_tables import LongTable, long_table
from inspector.render.html.markup import render_page
from inspector.render.html.treemap import Box, lay_out
from inspector.render.views.binary import built, sizes
from inspector.render.views.binary.images import KINDS
from inspector.render.views.binary.runs_on import runs_on_view
from inspector.render.views.choice import view_blocks
from inspector.render.views.device.occupancy import occupancy_view
from inspector.render.views.device.resources import resources_view
from inspector.render.views.excerpt import Excerpt
from inspector.render.views.names import short_titles
from inspector.render.words import count, quoted, shorten

_KERNEL_HEADERS = ("Kernel", "Architecture", "Code", "Registers", "Shared", "Stack", "Parameters")
_MAP_WIDTH, _MAP_HEIGHT = 200.0, 100.0
_FAMILY_TILES, _KERNEL_TILES, _LARGEST_KERNELS = 48, 24, 8
_ROWS_COLOURED = 20_000


@dataclass
class Meter:
    """One bar of a chart."""

    label: str
    size: int
    percent: float  # of the longest
    tone: str
    kernels: range | None = None  # as for a tile


@dataclass
class Tile:
    label: str
    size: int
    box: Box  # in percent of what holds it
    kernels: range  # their numbers, counting through the families in order
    tiles: list["Tile"]
    is_rest: bool = False


def built_page(inspection: Inspection, binary: Binary, index_link: str | None = None) -> str:
    images = (*inspection.images, *binary.apart)
    families = by_family(inspection.images)
    numbers = {title: n for n, (title, _) in enumerate(member for family in families for member in family.members)}
    names = short_titles(kernel.title for image in inspection.images for kernel in image.kernels)
    host_rows = [[str(cell).strip("`") for cell in row] for row in built.host_rows(binary)]
    return render_page(
        "built.html",
        styles=["blocks.css", "built.css"],
        scripts=["tables.js", "long_tables.js"],
        name=inspection.name,
        index_link=index_link,
        file_line=built.file_line(binary),
        headline=built.built_headline(inspection, binary),
        notes=[*(Text(str(note), "warning") for note in inspection.notes), *built.assembly_remark(binary)],
        amount=amount,
        has_images=bool(inspection.images),
        whole_file=_whole_file(inspection, binary),
        whole_file_title=sizes.whole_file_title(binary),
        whole_file_size=binary.unpacked_size,
        data_remark=sizes.hidden_code_remark(binary),
        libraries=sizes.libraries_blocks(inspection, binary),
        fatbin_sentence=built.fatbin_sentence(inspection, binary),
        architectures=_architectures(inspection, binary),
        tiles=_family_tiles(families, names),
        largest=_largest_kernels(families, numbers, names),
        bytes_blocks=[
            Group(
                "Sizes as tables",
                (*sizes.whole_file_blocks(inspection, binary), sizes.bytes_blocks(inspection, binary)[0]),
                folded=True,
            )
        ],
        apart_blocks=sizes.apart_blocks(binary),
        runs_on=runs_on_view(inspection),
        kernels=_kernels(inspection, binary, numbers, names),
        figures_remark=built.FIGURES_REMARK,
        resources=_resources(inspection, binary),
        code_remark=_code_remark(inspection, binary),
        code=_code(inspection) if binary.has_code else [],
        images=long_table("image", built.IMAGE_HEADERS, (built.image_row(image, binary) for image in images)),
        image_remarks=built.image_remarks(images),
        host_sentence=built.host_sentence(binary) if binary.host else None,
        host=long_table("kernel", built.HOST_HEADERS, host_rows, (0, 1, 2, 3)),
        host_remarks=built.host_remarks(binary),
    )


def _meters(bars: Sequence[tuple[str, int, str]]) -> list[Meter]:
    longest = max((size for _, size, _ in bars), default=0) or 1
    return [Meter(label, size, 100 * size / longest, tone) for label, size, tone in bars]


def _architectures(inspection: Inspection, binary: Binary) -> list[Meter]:
    shares = [(f"{s.arch} {KINDS[s.kind]}", s.stored_size, s.kind) for s in by_architecture(inspection.images)]
    return _meters([*shares, *((label, size, "overhead") for label, size in binary.overhead)])


def _whole_file(inspection: Inspection, binary: Binary) -> list[Meter]:
    tones = {"cubins": "cubin", "PTX": "ptx", "LTO-IR": "ltoir", "host code": "host", "host data": "host-data"}
    bars = [(label, size, tones.get(label, "overhead")) for label, size in by_label(inspection)]
    return _meters(bars) if sizes.whole_file_blocks(inspection, binary) else []


def _largest_kernels(families: list[Family], numbers: dict[str, int], names: dict[str, str]) -> list[Meter]:
    members = (member for family in families for member in family.members)
    largest = nlargest(_LARGEST_KERNELS, members, key=lambda member: member[1])
    meters = _meters([(names[title], size, "cubin") for title, size in largest])
    for meter, (title, _) in zip(meters, largest, strict=True):
        meter.kernels = range(numbers[title], numbers[title] + 1)
    return meters


def _family_tiles(families: list[Family], names: dict[str, str]) -> list[Tile]:
    starts = list(accumulate((len(family.members) for family in families), initial=0))
    tiles = _tiles([(f.name, f.size) for f in families], starts, _FAMILY_TILES, "families", _MAP_WIDTH, _MAP_HEIGHT)
    for tile, family in zip(tiles, families, strict=False):
        if not tile.is_rest and len(family.members) > 1:
            width, height = tile.box.width * _MAP_WIDTH, tile.box.height * _MAP_HEIGHT
            own = range(tile.kernels.start, tile.kernels.stop + 1)
            members = [(names[title], size) for title, size in family.members]
            tile.tiles = _tiles(members, own, _KERNEL_TILES, f"kernels of {family.name}", width, height)
    return tiles


def _tiles(
    parts: Sequence[tuple[str, int]], starts: Sequence[int], most: int, plural: str, width: float, height: float
) -> list[Tile]:
    """`starts` has each part's first kernel, and the end. A long tail folds into one tile, so that areas add up."""
    has_tail = len(parts) > most + 1
    if has_tail:
        parts = [*parts[:most], (f"{len(parts) - most:,} more {plural}", sum(size for _, size in parts[most:]))]
        starts = [*starts[: most + 1], starts[-1]]
    tiles: list[Tile] = []
    boxes = lay_out([size for _, size in parts], width, height)
    for index, ((label, size), box) in enumerate(zip(parts, boxes, strict=True)):
        share = Box(100 * box.left / width, 100 * box.top / height, 100 * box.width / width, 100 * box.height / height)
        kernels = range(starts[index], starts[index + 1])
        tiles.append(Tile(shorten(label, 200), size, share, kernels, [], is_rest=has_tail and index == most))
    return tiles


def _resources(inspection: Inspection, binary: Binary) -> list[Block]:
    """Resources and occupancy for the kernels whose code is on the page. Spills are known only if ptxas ran."""
    if not (binary.has_code and any(kernel.registers for target in inspection.targets for kernel in target.kernels)):
        return []
    shown = replace(inspection, targets=tuple(t for t in inspection.targets if t.has_cubin))
    blocks = [*(resources_view(shown) if binary.assembler else ()), *occupancy_view(shown, on_page=True)]
    return [replace(b, arch=None, folded=not binary.assembler) if isinstance(b, Group) else b for b in blocks]


def _kernels(inspection: Inspection, binary: Binary, numbers: dict[str, int], names: dict[str, str]) -> LongTable:
    copies = [(image, kernel) for image in built.listed_images(inspection.images) for kernel in image.kernels]
    copies.sort(key=lambda copy: -(copy[1].code_bytes or 0))
    holders = [place.library.rpartition("/")[2] if place.library else n for n, place in enumerate(binary.places, 1)]
    headers = (*_KERNEL_HEADERS, "Library" if binary.files else "Fatbin")
    rows = (_kernel_row(image, kernel, names[kernel.title], holders[image.fatbin]) for image, kernel in copies)
    return long_table("kernel", headers, rows, (0,), [numbers.get(kernel.title, -1) for _, kernel in copies])


def _kernel_row(image: Image, kernel: Kernel, name: str, holder: Cell) -> tuple[Cell, ...]:
    return (
        name,
        f"{image.arch} PTX" if image.kind == "ptx" else str(image.arch),
        kernel.code_bytes,
        kernel.registers,
        kernel.shared_bytes,
        kernel.stack_bytes,
        built.parameter_bytes(kernel),
        holder,
        "" if kernel.title == name else kernel.title,
        kernel.symbol,
        _layout(kernel.params) if kernel.has_params else "Its parameters are not known.",
    )


@lru_cache(maxsize=4096)
def _layout(params: tuple[Param, ...]) -> str:
    described = (f"{param.type + ': ' if param.type else ''}{param.size} at {param.offset}" for param in params)
    heading = f"{count(len(params), 'parameter')} (bytes at offset)"
    return f"{heading}: {'; '.join(described)}" if params else "It has no parameters."


def _code_remark(inspection: Inspection, binary: Binary) -> str:
    if inspection.selection:
        return f"Code is included only for the kernels that `-k` selects: {quoted(inspection.selection)}."
    if binary.has_code:
        return "Code is included for every kernel."
    return "This file is too large to include all its code. Select kernels with `-k NAME` to see theirs."


def _code(inspection: Inspection) -> list[Block]:
    views = [block for name in ("ptx", "sass") for block in view_blocks(name, inspection)]
    blocks = Excerpt(inspection, ()).commented(views, with_source=True, explain=False)
    rows = sum(
        len(b.rows) for group in blocks if isinstance(group, Group) for b in group.blocks if isinstance(b, Listing)
    )

    def folded(block: Block) -> Block:
        if isinstance(block, Group):
            return replace(block, blocks=tuple(map(folded, block.blocks)), arch=None, folded=block is not blocks[0])
        if isinstance(block, Listing):
            code = Code("\n".join(row.text for row in block.rows), block.language if rows <= _ROWS_COLOURED else "text")
            return Group(f"`{shorten(block.title, 300)}`" if block.symbol else "Declarations", (code,), folded=True)
        return block

    return list(map(folded, blocks))
