"""The fatbin, and the cubins in it."""

from inspector.model.program import Image, Inspection
from inspector.render.blocks import Bar, Block, Code, Group, Segment, Table, Text
from inspector.render.views.absence import absent
from inspector.render.words import count

KINDS = {"cubin": "cubin", "ptx": "PTX", "ltoir": "LTO-IR"}


def fatbin_view(inspection: Inspection) -> list[Block]:
    fatbin, images = inspection.fatbin, inspection.images
    if fatbin is None:
        return [absent(inspection, "fatbin", "nvcc made none")]
    segments = (
        Segment("header", fatbin.header_size, "muted"),
        *(
            Segment(f"{KINDS[i.kind]} {i.arch}", i.stored_size, "device" if i.kind == "cubin" else "plain")
            for i in images
        ),
    )
    rows = tuple(
        (
            KINDS[i.kind],
            str(i.arch),
            i.version,
            i.size,
            i.compression or "none",
            i.stored_size,
            "unknown" if i.kind == "ltoir" else len(i.kernels),
        )
        for i in images
    )
    blocks: list[Block] = [
        Text(
            f"The object file carries a fatbin of {fatbin.size:,} bytes: a {fatbin.header_size}-byte header and "
            f"{count(len(images), 'image')}. "
            "A cubin is machine code. The driver JIT-compiles the PTX if no cubin is compatible with the GPU."
        ),
        Bar(segments),
        Table(
            ("Image", "Architecture", "Version", "Size", "Compression", "Bytes in the fatbin", "Kernels"),
            rows,
        ),
    ]
    if fatbin.listing:
        blocks.append(Group("cuobjdump output", (Code(fatbin.listing),)))
    return blocks


def elf_view(inspection: Inspection) -> list[Block]:
    groups: list[Block] = [_cubin(image) for image in inspection.images if image.kind == "cubin"]
    return groups or [absent(inspection, "cubin", "these flags do not generate one")]


def _cubin(image: Image) -> Group:
    sections = tuple((f"`{s.name}`", s.size, "in the file" if s.in_file else "only reserved") for s in image.sections)
    symbols = tuple(
        (f"`{s.name}`", s.kind, s.size, f"`{s.section}`" if s.section else "defined elsewhere") for s in image.symbols
    )
    return Group(
        f"The {image.arch} cubin: {count(len(sections), 'section')}, {count(len(symbols), 'symbol')}",
        (
            Table(("Section", "Bytes", "Stored"), sections),
            Table(("Symbol", "Kind", "Bytes", "Section"), symbols),
        ),
        image.arch,
        folded=True,
    )
