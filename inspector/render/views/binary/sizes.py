"""Where a built file's bytes go, and the libraries of a package."""

from collections.abc import Iterable, Sequence

from inspector.analysis.binary.sizes import amount, by_architecture, by_label, libraries
from inspector.model.program import Binary, Image, Inspection
from inspector.render.blocks import Block, Cell, Group, Table, Text
from inspector.render.views.binary.images import KINDS
from inspector.render.words import count, join, quoted

_LIBRARIES_LISTED = 40
MUCH_DATA = 4 << 20
_APART = {
    "prelinked": "Relocatable device code from before the device link",
    "elsewhere": "Device code outside the fatbin sections",
}


def share(part: int, whole: int) -> str:
    """Formats a percentage without rounding a non-zero part to 0%, or a proper part to 100%."""
    percent = 100 * part / (whole or 1)
    if 0 < part < whole and not 0.1 <= percent <= 99.9:
        return "under 0.1%" if percent < 1 else "over 99.9%"
    return f"{percent:.0f}%" if 10 <= percent <= 99 else f"{percent:.1f}%".replace(".0%", "%")


def whole_file_blocks(inspection: Inspection, binary: Binary) -> list[Block]:
    """The size breakdown. It is omitted for a file that is all device code, and for a cuobjdump listing."""
    labels, total = by_label(inspection), binary.unpacked_size
    if not binary.other_bytes or binary.format == "cuobjdump listing":
        return []
    rows = [(label, size, share(size, total)) for label, size in (*labels, ("total", total))]
    table = Table(("Content", "Bytes", "Share"), tuple(rows))
    return [Group(whole_file_title(binary), (table, *hidden_code_remark(binary)))]


def whole_file_title(binary: Binary) -> str:
    if binary.unpacked_size == binary.size:
        return f"Size breakdown of the {binary.format}"
    return f"Size breakdown of the {binary.format}{', unzipped' if binary.files else ' and its members'}"


def hidden_code_remark(binary: Binary) -> list[Block]:
    data = dict(binary.other_bytes).get("host data", 0)
    if binary.is_searched or data < max(MUCH_DATA, binary.unpacked_size // 10):
        return []
    return [Text("Some libraries keep more device code among their host data. `--everywhere` looks for it.", "muted")]


def libraries_blocks(inspection: Inspection, binary: Binary) -> list[Block]:
    """Lists a package's libraries. Architectures are given once if all the libraries share them."""
    found = libraries(inspection)
    if not found:
        return []
    kinds = [library.images for library in found]
    usual = max(dict.fromkeys(kinds), key=kinds.count)
    sentence = f"{'It has' if len(found) == 1 else 'Each has'} {built_for(usual)}."
    if differing := [library for library in found if library.images != usual]:
        names = quoted(library.file.name.rpartition("/")[2] for library in differing)
        sentence = (
            f"They are not all built for the same GPUs: {names} {'differs' if len(differing) == 1 else 'differ'}."
        )
    listed = sorted(found, key=lambda library: (library.images == usual, -library.file.size))[:_LIBRARIES_LISTED]
    rows: list[tuple[Cell, ...]] = [
        (f"`{own.file.name}`", own.file.stored_size, own.file.size, own.device_bytes, built_for(own.images))
        for own in sorted(listed, key=lambda library: -library.file.size)
    ]
    rest = [library for library in found if library not in listed]
    names_found = {library.file.name for library in found}
    others = [file for file in binary.files if file.name not in names_found]
    for files, label, device in (
        ([library.file for library in rest], f"{len(rest):,} more", sum(library.device_bytes for library in rest)),
        (others, count(len(others), "other file"), 0),
    ):
        if files:
            rows.append((label, sum(f.stored_size for f in files), sum(f.size for f in files), device, ""))
    table = Table(("File", "Zipped", "Bytes", "Device code", "Built for"), tuple(rows))
    if binary.format == "folder":
        table = without_column(table, "Zipped")
    else:
        headers = binary.size - sum(file.stored_size for file in binary.files)
        table = Table(table.headers, (*rows, ("the zip file's own headers", headers, "", "", "")))
    table = table if differing else without_column(table, "Built for")
    return [Group(f"{count(len(found), 'file')} with device code", (Text(sentence), table))]


def built_for(images: Sequence[tuple[str, object]]) -> str:
    by_kind = ((KINDS[kind], join((str(a) for k, a in images if k == kind), 20)) for kind in KINDS)
    return "; ".join(f"{'cubins' if kind == 'cubin' else kind} for {archs}" for kind, archs in by_kind if archs)


def bytes_blocks(inspection: Inspection, binary: Binary) -> list[Block]:
    overhead = [(label, "", "", "", size, "") for label, size in binary.overhead]
    total = ("total", "", len(inspection.images), "", binary.device_bytes, "")
    return [_shares(inspection.images, [*overhead, total]), *apart_blocks(binary)]


def _shares(images: Iterable[Image], more: Sequence[tuple[Cell, ...]] = ()) -> Table:
    rows = [(str(s.arch), KINDS[s.kind], s.images, s.kernels, s.stored_size, s.size) for s in by_architecture(images)]
    table = Table(("Architecture", "Kind", "Images", "Kernels", "Stored", "Decompressed"), (*rows, *more))
    return without_unknown(table, "Kernels")


def without_unknown(table: Table, header: str) -> Table:
    """Drops a column that has no numbers, as when a large file's images were listed without being opened."""
    at = table.headers.index(header)
    return table if any(isinstance(row[at], int) for row in table.rows) else without_column(table, header)


def without_column(table: Table, header: str) -> Table:
    at = table.headers.index(header)
    return Table(table.headers[:at] + table.headers[at + 1 :], tuple(row[:at] + row[at + 1 :] for row in table.rows))


def apart_blocks(binary: Binary) -> list[Block]:
    blocks: list[Block] = []
    for role, title in _APART.items():
        places = [place for place in binary.places if place.role == role]
        images = [image for image in binary.apart if binary.places[image.fatbin].role == role]
        if images:
            sections = quoted(place.section for place in places if place.section)
            size = amount(sum(place.size for place in places))
            blocks.append(Group(f"{title}, not counted in the totals: {size} in {sections}", (_shares(images),)))
    return blocks
