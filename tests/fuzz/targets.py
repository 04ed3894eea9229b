"""Each parser as a function of bytes, with real files to start from. Only InspectorError may escape one."""

import contextlib
import io
import tempfile
import zipfile
from pathlib import Path

from inspector.analysis.binary.built_file import analyse_binary
from inspector.analysis.binary.locate import Inventory
from inspector.errors import InspectorError
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.fatbin import iter_entries, parse_listing
from inspector.formats.binary.reader import Reader
from inspector.formats.binary.unpacking import Unpacker
from inspector.formats.gimple import Dump, condense
from inspector.formats.names import parse_name
from inspector.formats.nvcc.device_front_end import parse_front_end, reachable_from_kernels
from inspector.formats.nvcc.diagnostics import iter_spills, parse_diagnostics, places_named
from inspector.formats.nvcc.preprocessed import host_rows, included_files
from inspector.formats.nvcc.stub import parse_stub_file
from inspector.formats.ptx.module import parameter_offsets, parse_ptx
from inspector.formats.sass import parse_sass
from inspector.model.capture import ReadOptions
from inspector.render.views.launch.stub import lay_out
from inspector.teach.listings.structure import Structure
from inspector.teach.markers.arguments import parse_args, show
from inspector.teach.read.document import Document
from inspector.toolchain.built.packages import zip_contents

CHAPTER = b"""<!-- cuinspect setup
int n;
-->
```cuda title="k.cu"
__global__ void k() {}
```
- item

  <!-- cuinspect show k.cu --view ptx --lines 1-2 -a sm_80 -DN=1 -- -G -->
  <!-- /cuinspect -->
"""
CASES = Path(__file__).parent.parent / "cases"


def ptx(data):
    for function in parse_ptx(data.decode(errors="replace")).functions:
        parameter_offsets(function.parameters)
        parse_name(function.symbol)


def cubin(data):
    image = Cubin(data)
    return image.arch, image.origin, image.kernels, image.code_digests, image.sections, image.symbols


def fatbin(data):
    reader, unpacker = Reader(data, "fatbin"), Unpacker()
    return [bytes(unpacker.read(reader, entry)) for entry in iter_entries(reader)]


def built(data):
    """A whole file, whose bytes must add up however it is damaged."""
    inventory = Inventory(everywhere=True)
    kind = inventory.add_file(Reader(data, "file"), lambda _: b"")
    inspection = analyse_binary("file", kind, len(data), inventory, ReadOptions(), lambda parts: [""] * len(parts))
    assert inspection.binary.unpacked_size == len(data)


def windows(data):
    built(data)


def dump(data):
    built(data)


def package(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        with zip_contents(Path(file.name)) as contents:
            Inventory(everywhere=False).add_package(contents)


def zipped(*patterns):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, data in enumerate(files(*patterns)):
            archive.writestr(zipfile.ZipInfo(f"lib/{number}.so"), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def stub(data):
    text = data.decode(errors="replace")
    for found in parse_stub_file("stub", text, text, frozenset()).stubs:
        lay_out(found.text)


def sass(data):
    parse_sass(data.decode(errors="replace"))


def listings(data):
    """What the tools print or leave beside their main output."""
    text = data.decode(errors="replace")
    for parse in (parse_listing, places_named, host_rows, included_files):
        parse(text)
    parse_diagnostics(text, "tool")
    list(iter_spills(text))
    reachable_from_kernels(parse_front_end(text))


def gimple(data):
    parsed = Dump(condense(data.decode(errors="replace"), lambda _: True))
    for symbol in parsed.bodies:
        parsed.parse(symbol), parsed.place(symbol), parsed.mentions(symbol)


def markers(data):
    """A document's markers, and its listings both as fences and by their shape."""
    for name in ("chapter.md", "chapter.txt"):
        document = Document(Path(name), data.decode(errors="surrogateescape"))
        for marker in document.markers:
            parse_args(show, marker.arguments)
        for listing in document.listings:
            structure = Structure(listing.text)
            assert set(structure.complete_functions) <= set(structure.pieces)


def files(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(CASES.glob(pattern))]


TARGETS = {
    ptx: files("toolkits/*/*.ptx", "diff/pairs/base.ptx"),
    cubin: [fatbin(data)[0] for data in files("toolkits/*/*.fatbin")],
    fatbin: files("toolkits/*/*.fatbin"),
    windows: files("built/*.dll", "built/*.obj"),
    dump: files("built/*.sass", "built/saved_dump.ptx"),
    package: [zipped("built/by_clang.o", "built/*.dll", "built/twice.cu")],
    markers: [CHAPTER, *files("traps/fences.md", "traps/names.cu")],
    gimple: files("built/host.gimple"),
    stub: files("toolkits/*/*.stub.c"),
    sass: files("toolkits/*/*.sass"),
    listings: files("toolkits/*/*.listing", "toolkits/*/*.log", "toolkits/13.0/*.cudafe1.*"),
}


def survives(target, data):
    with contextlib.suppress(InspectorError):
        target(data)
