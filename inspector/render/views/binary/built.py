"""A built file: its images, its kernels and its host side."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from inspector.analysis.binary.sizes import by_family
from inspector.model.architecture import Arch
from inspector.model.program import Binary, FatbinLocation, HostKernel, HostSymbols, Image, Inspection, Kernel
from inspector.render.blocks import Block, Cell, Code, Group, Table, Text, cell_text
from inspector.render.views.binary.images import KINDS
from inspector.render.views.binary.runs_on import runs_on_view
from inspector.render.views.binary.sizes import (
    apart_blocks,
    bytes_blocks,
    libraries_blocks,
    whole_file_blocks,
    without_unknown,
)
from inspector.render.words import count, join, quoted, shorten

IMAGE_HEADERS = ("Fatbin", "Image", "Architecture", "Version", "Size", "Compression", "Stored", "Kernels", "Where")
HOST_HEADERS = ("Kernel", "Device entry", "Host function", "Stub")
FIGURES_REMARK = "Registers are per thread and sizes are in bytes. Shared is static shared memory per block."
_FEW_KERNELS, _FAMILIES_LISTED = 40, 15


def file_line(binary: Binary) -> str:
    return f"{binary.format}, {count(binary.size, 'byte')}"


def built_headline(inspection: Inspection, binary: Binary) -> str:
    images = inspection.images
    if not images:
        where = " in its fatbin sections" if binary.apart else ""
        hint = (
            " `--everywhere` searches its other sections too."
            if not (binary.apart or binary.is_searched) and (binary.host or binary.files)
            else ""
        )
        return f"This {binary.format} contains no device code{where}.{hint}"
    kernels = {kernel.symbol: kernel.name for image in images for kernel in image.kernels}
    held = count(len(images), "image")
    if kernels:
        names = f" ({quoted(shorten(name, 40) for name in kernels.values())})" if len(kernels) <= 4 else ""
        held = f"{count(len(kernels), 'kernel')}{names} in {held}"
    elif all(image.is_read for image in images):
        held = f"no kernels in {held}"
    archs = join(map(str, sorted({image.arch for image in images})), 16)
    return f"This {binary.format} contains {held} for {archs}."


def built_summary(inspection: Inspection, binary: Binary) -> list[Block]:
    blocks: list[Block] = [
        Text(f"{inspection.name}: {file_line(binary)}", "muted"),
        Text(built_headline(inspection, binary)),
    ]
    if not inspection.images:
        return [*blocks, *whole_file_blocks(inspection, binary), *apart_blocks(binary)]
    copies = sum(len(target.kernels) for target in inspection.targets)
    return [
        *blocks,
        *([Text(host_sentence(binary))] if binary.host else ()),
        *libraries_blocks(inspection, binary),
        *whole_file_blocks(inspection, binary),
        Group("Device code by architecture", tuple(bytes_blocks(inspection, binary))),
        *(built_resources(inspection, binary) if 0 < copies <= _FEW_KERNELS else _families(inspection)),
        Group("Runs on", tuple(runs_on_view(inspection))),
    ]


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
        without_unknown(table, "Kernels"),
        *image_remarks(images),
        *bytes_blocks(inspection, binary),
        *whole_file_blocks(inspection, binary),
    ]


def fatbin_sentence(inspection: Inspection, binary: Binary) -> str:
    if binary.format in ("cubin", "PTX file"):
        return f"This {binary.format} is a single image, not a fatbin."
    if binary.format == "cuobjdump listing":
        return f"This listing describes {count(len(inspection.images), 'image')}. Sizes refer to its text."
    extent = "" if binary.size == binary.unpacked_size else ", unzipped" if binary.files else " and its members"
    fatbins = count(sum(not place.is_apart for place in binary.places), "fatbin")
    return (
        f"Device code takes {binary.device_bytes:,} bytes of this {binary.format}{extent}: "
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


def _where(place: FatbinLocation) -> str:
    section = f"{place.section} (not in the totals)" if place.is_apart else place.section
    return " ".join(filter(None, (place.library, place.member, section, f"at {place.offset:#x}")))


def image_remarks(images: Sequence[Image]) -> list[Block]:
    remarks = []
    if any(image.in_group for image in images):
        remarks.append("Images in a group are compressed together, so their stored sizes are proportional shares.")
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
    has_ptx_only = any(kernel.registers is None for t in inspection.targets if not t.has_cubin for kernel in t.kernels)
    only_ptx = " For PTX they are unknown until it is compiled to a cubin." if has_ptx_only else ""
    more = "" if binary.has_parameters else " `-k`, `--json` and the report add each kernel's parameters."
    return [*groups, Text(FIGURES_REMARK + only_ptx + more, "muted")]


def _resources(kernels: list[Kernel]) -> Table:
    rows = (
        (k.registers, k.shared_bytes, k.stack_bytes, k.code_bytes, parameter_bytes(k), f"`{k.title}`") for k in kernels
    )
    return Table(("Registers", "Shared", "Stack", "Code", "Parameters", "Kernel"), tuple(rows))


def parameter_bytes(kernel: Kernel) -> int | None:
    return kernel.parameter_bytes if kernel.has_params else None


def assembly_remark(binary: Binary) -> list[Block]:
    remark = (
        f"Registers, spills and SASS come from ptxas {binary.assembler}. "
        "The driver's JIT compiler may generate different code."
    )
    return [Text(remark, "muted")] if binary.assembler else []


def _brief_resources(kernels: list[Kernel]) -> Code:
    """Formats a large library's kernels as plain text, since a table would take as long as reading the file."""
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
        return f"This {binary.format} has no host code."
    entries = sum(kernel.symbol is not None for kernel in host.kernels)
    functions = sum(kernel.function is not None for kernel in host.kernels)
    stubs = sum(kernel.stub is not None for kernel in host.kernels)
    found = f"a host function for {functions:,} of the {count(entries, 'kernel')}, and {count(stubs, 'launch stub')}"
    if host.has_msvc_names and not host.is_stripped:
        found = f"{count(stubs, 'launch stub')} for {count(entries, 'kernel')}"
    if host.is_stripped:
        exported = f"Its exported symbols include {found}." if functions or stubs else "No stub or kernel is exported."
        return f"The host code is stripped. {exported}"
    constructors = f" Before `main`, {count(host.registrations, 'constructor')} will register device code."
    return f"The host symbols include {found}.{constructors if host.registrations else ''}"


def host_rows(binary: Binary) -> list[tuple[Cell, ...]]:
    """A stripped file gets rows only for what it still shows."""
    host = binary.host
    if host is None:
        return []
    kernels = [k for k in host.kernels if k.function or k.stub or not host.is_stripped]
    return [_host_row(kernel, host) for kernel in sorted(kernels, key=lambda kernel: kernel.title)]


def _host_row(kernel: HostKernel, host: HostSymbols) -> tuple[Cell, ...]:
    unmatched = "unknown" if host.has_msvc_names else "no symbol"
    symbols = ((kernel.symbol, "not found"), (kernel.function, unmatched), (kernel.stub, "no symbol"))
    return (f"`{kernel.title}`", *(f"`{symbol}`" if symbol else otherwise for symbol, otherwise in symbols))


def host_remarks(binary: Binary) -> list[Block]:
    if binary.host is None:
        return []
    remarks = [f"It imports {quoted(binary.host.imports, 12)}."] if binary.host.imports else []
    if any(kernel.stub and kernel.stub == kernel.function for kernel in binary.host.kernels):
        remarks.append("With clang the stub is also the host function, whose address is registered with the runtime.")
    elif host_rows(binary):
        remarks.append(
            "The host function has the kernel's name, and its address is registered with the runtime. It calls the "
            "stub, which passes the arguments to the runtime. An optimised build may inline the stub."
        )
    return [Text(remark, "muted") for remark in remarks]


def built_host(_: Inspection, binary: Binary) -> list[Block]:
    rows = host_rows(binary)
    return [Text(host_sentence(binary)), *([Table(HOST_HEADERS, tuple(rows))] if rows else ()), *host_remarks(binary)]
