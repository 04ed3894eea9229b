"""A built file: its images, its kernels, where its bytes go, and its host side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from inspector.analysis.binary.sizes import amount, by_architecture, by_family
from inspector.model.architecture import Arch
from inspector.model.program import Binary, HostKernel, Image, Inspection, Kernel, Place
from inspector.render.blocks import Block, Cell, Code, Group, Table, Text, cell_text
from inspector.render.views.images import KINDS
from inspector.render.views.runs_on import runs_on_view
from inspector.render.words import count, join, quoted, shorten

IMAGE_HEADERS = ("Fatbin", "Image", "Architecture", "Version", "Size", "Compression", "Stored", "Kernels", "Where")
HOST_HEADERS = ("Kernel", "Device entry", "Host function", "Stub")
FIGURES_REMARK = "Registers are for one thread, and sizes are in bytes. Shared memory is what the kernel declares."
_FEW_KERNELS, _FAMILIES_LISTED = 40, 15
_APART = {
    "prelinked": "The -rdc objects as they were before the device link",
    "elsewhere": "Device code outside the fatbin sections",
}


def file_line(binary: Binary) -> str:
    return f"{binary.format}, {count(binary.size, 'byte')}"


def built_headline(inspection: Inspection, binary: Binary) -> str:
    images = inspection.images
    if not images:
        where = " in its fatbin sections" if binary.apart else ""
        hint = " `--everywhere` searches its other sections too." if binary.host and not binary.apart else ""
        return f"This {binary.format} holds no device code{where}.{hint}"
    kernels = {kernel.symbol: kernel.name for image in images for kernel in image.kernels}
    held = count(len(images), "image")
    if kernels:
        names = f" ({quoted(shorten(name, 40) for name in kernels.values())})" if len(kernels) <= 4 else ""
        held = f"{count(len(kernels), 'kernel')}{names} in {held}"
    elif all(image.is_read for image in images):
        held = f"no kernels in {held}"
    archs = join(map(str, sorted({image.arch for image in images})), 16)
    return f"This {binary.format} holds {held} for {archs}."


def built_summary(inspection: Inspection, binary: Binary) -> list[Block]:
    blocks: list[Block] = [
        Text(f"{inspection.name}: {file_line(binary)}", "muted"),
        Text(built_headline(inspection, binary)),
    ]
    if not inspection.images:
        return [*blocks, *apart_blocks(binary)]
    copies = sum(len(target.kernels) for target in inspection.targets)
    return [
        *blocks,
        *([Text(host_sentence(binary))] if binary.host else ()),
        *bytes_blocks(inspection, binary),
        *(built_resources(inspection, binary) if 0 < copies <= _FEW_KERNELS else _families(inspection)),
        Group("Runs on", tuple(runs_on_view(inspection))),
    ]


def bytes_blocks(inspection: Inspection, binary: Binary) -> list[Block]:
    overhead = [(label, "", "", "", size, "") for label, size in binary.overhead]
    total = ("total", "", len(inspection.images), "", binary.device_bytes, "")
    return [_shares(inspection.images, [*overhead, total]), *apart_blocks(binary)]


def _shares(images: Iterable[Image], more: Sequence[tuple[Cell, ...]] = ()) -> Table:
    rows = [(str(s.arch), KINDS[s.kind], s.images, s.kernels, s.stored_size, s.size) for s in by_architecture(images)]
    table = Table(("Architecture", "Kind", "Images", "Kernels", "Stored", "Unpacked"), (*rows, *more))
    return _without_unknown(table, "Kernels")


def _without_unknown(table: Table, header: str) -> Table:
    """A large file's images are not opened just to be listed."""
    at = table.headers.index(header)
    if any(isinstance(row[at], int) for row in table.rows):
        return table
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


def _families(inspection: Inspection) -> list[Block]:
    families = by_family(inspection.images)
    rows = [(family.size, len(family.members), f"`{family.name}`") for family in families[:_FAMILIES_LISTED]]
    if rest := families[_FAMILIES_LISTED:]:
        rows.append((sum(f.size for f in rest), sum(len(f.members) for f in rest), f"{len(rest):,} more"))
    table = Table(("Code", "Kernels", "Family"), tuple(rows))
    return [Group("Machine code by template family, over all architectures", (table,))] if rows else []


def built_fatbins(inspection: Inspection, binary: Binary) -> list[Block]:
    images = (*inspection.images, *binary.apart)
    if not images:
        return [Text(built_headline(inspection, binary), "muted")]
    table = Table(IMAGE_HEADERS, tuple(image_row(image, binary) for image in images))
    return [
        Text(fatbin_sentence(inspection, binary)),
        _without_unknown(table, "Kernels"),
        *image_remarks(images),
        *bytes_blocks(inspection, binary),
    ]


def fatbin_sentence(inspection: Inspection, binary: Binary) -> str:
    if binary.format in ("cubin", "PTX file"):
        return f"This {binary.format} is one image, with no fatbin around it."
    fatbins = count(sum(not place.is_apart for place in binary.places), "fatbin")
    return (
        f"Device code takes {binary.device_bytes:,} bytes of this {binary.format}: "
        f"{fatbins} with {count(len(inspection.images), 'image')}."
    )


def image_row(image: Image, binary: Binary) -> tuple[Cell, ...]:
    unread = "damaged" if image.damage else "opaque" if image.kind == "ltoir" else None
    return (
        image.fatbin + 1,
        KINDS[image.kind],
        str(image.arch),
        image.version,
        image.size,
        (image.compression or "none") + (", in a group" if image.in_group else ""),
        image.stored_size,
        len(image.kernels) if image.is_read else unread,
        _where(binary.places[image.fatbin]),
    )


def _where(place: Place) -> str:
    section = f"{place.section} (apart)" if place.is_apart else place.section
    return " ".join(filter(None, (place.member, section, f"at {place.offset:#x}")))


def image_remarks(images: Sequence[Image]) -> list[Block]:
    remarks = []
    if any(image.in_group for image in images):
        remarks.append(
            "A group's images are compressed together, so they share its stored bytes in proportion to their sizes."
        )
    if any(image.kind == "ltoir" for image in images):
        remarks.append("LTO-IR is opaque: only NVIDIA's linker can read it.")
    return [Text(remark, "muted") for remark in remarks]


def listed_images(images: Sequence[Image]) -> list[Image]:
    """Those whose kernels are listed: every cubin, and PTX that has no cubin beside it in its fatbin."""
    compiled = {image.fatbin for image in images if image.kind == "cubin" and image.is_read}
    return [image for image in images if image.kernels and (image.kind == "cubin" or image.fatbin not in compiled)]


def _kernels_by_arch(images: Sequence[Image]) -> dict[Arch, list[Kernel]]:
    found: defaultdict[Arch, list[Kernel]] = defaultdict(list)
    for image in listed_images(images):
        found[image.arch] += image.kernels
    return dict(sorted(found.items()))


def built_resources(inspection: Inspection, binary: Binary) -> list[Block]:
    elsewhere = [image for image in binary.apart if binary.places[image.fatbin].role == "elsewhere"]
    table = _resources if binary.has_parameters else _brief_resources
    groups: list[Block] = [
        Group(f"Resources on {arch}{remark}", (table(kernels),))
        for images, remark in ((inspection.images, ""), (elsewhere, ", outside the fatbin sections"))
        for arch, kernels in _kernels_by_arch(images).items()
    ]
    if not groups:
        return [Text(built_headline(inspection, binary), "muted")]
    unsettled = any(kernel.registers is None for target in inspection.targets for kernel in target.kernels)
    only_ptx = " For PTX they are settled only when a cubin is made." if unsettled else ""
    more = "" if binary.has_parameters else " `-k`, `--json` and the report add each kernel's parameters."
    return [*groups, Text(FIGURES_REMARK + only_ptx + more, "muted")]


def _resources(kernels: list[Kernel]) -> Table:
    rows = (
        (k.registers, k.shared_bytes, k.stack_bytes, k.code_bytes, k.parameter_bytes, f"`{k.title}`") for k in kernels
    )
    return Table(("Registers", "Shared", "Stack", "Code", "Parameters", "Kernel"), tuple(rows))


def _brief_resources(kernels: list[Kernel]) -> Code:
    """For a library: laid out row by row, since painting a table cell by cell would take as long as reading it."""
    rows = [
        f"{_figure(k.registers, 9)}{_figure(k.shared_bytes, 9)}{_figure(k.stack_bytes, 9)}"
        f"{_figure(k.code_bytes, 11)}  {k.title}"
        for k in kernels
    ]
    return Code("\n".join([f"Registers{'Shared':>9}{'Stack':>9}{'Code':>11}  Kernel", *rows]))


@lru_cache(maxsize=4096)
def _figure(value: int | None, width: int) -> str:
    return cell_text(value).rjust(width)


def host_sentence(binary: Binary) -> str:
    host = binary.host
    if host is None:
        return f"This {binary.format} has no host side."
    entries = sum(kernel.symbol is not None for kernel in host.kernels)
    functions = sum(kernel.function is not None for kernel in host.kernels)
    stubs = sum(kernel.stub is not None for kernel in host.kernels)
    found = f"a host function for {functions:,} of the {count(entries, 'kernel')}, and {count(stubs, 'launch stub')}"
    if host.is_stripped:
        exported = f"Those that it exports show {found}." if functions or stubs else "No stub or kernel is exported."
        return f"The host side is stripped of its symbols. {exported}"
    constructors = f" Before `main`, {count(host.registrations, 'constructor')} will register device code."
    return f"The host's symbols show {found}.{constructors if host.registrations else ''}"


def host_rows(binary: Binary) -> list[tuple[Cell, ...]]:
    """A stripped file gets rows only for what it still shows."""
    host = binary.host
    kernels = [k for k in host.kernels if k.function or k.stub or not host.is_stripped] if host else []
    return [_host_row(kernel) for kernel in sorted(kernels, key=lambda kernel: kernel.title)]


def _host_row(kernel: HostKernel) -> tuple[Cell, ...]:
    symbols = ((kernel.symbol, "not found"), (kernel.function, "no symbol"), (kernel.stub, "no symbol"))
    return (f"`{kernel.title}`", *(f"`{symbol}`" if symbol else otherwise for symbol, otherwise in symbols))


def host_remarks(binary: Binary) -> list[Block]:
    if binary.host is None:
        return []
    remarks = [f"It imports {quoted(binary.host.imports, 12)}."] if binary.host.imports else []
    if host_rows(binary):
        remarks.append(
            "The host function bears the kernel's name, and its address is what gets registered. It calls the stub, "
            "which passes the arguments on to the runtime. An optimised build may inline the stub, and leave no symbol."
        )
    return [Text(remark, "muted") for remark in remarks]


def built_host(_: Inspection, binary: Binary) -> list[Block]:
    rows = host_rows(binary)
    return [Text(host_sentence(binary)), *([Table(HOST_HEADERS, tuple(rows))] if rows else ()), *host_remarks(binary)]
