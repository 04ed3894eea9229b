"""What goes into the toolchain, and everything that comes out of it."""

from enum import IntEnum
from pathlib import Path
from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.record import Record

DEFAULT_TIMEOUT = 600.0
PROBED_VIEWS = frozenset({"types", "host"})  # each takes another compile

Stage = Literal["preprocess", "split", "compile", "assemble", "pack", "host", "link", "disassemble", "list", "other"]
HOST_STAGES: frozenset[Stage] = frozenset({"split", "pack", "host", "list"})  # the device code needs none of them


class Relocation(Record):
    """Makes a search path inside one tree mean the same place in another, where that exists."""

    source: Path
    target: Path
    also: tuple[Path, ...] = ()  # more folders to search for a header that the target lacks

    def apply(self, path: Path) -> Path:
        is_in_target = path.is_relative_to(self.target) and self.target.is_relative_to(self.source)
        if is_in_target or not path.is_relative_to(self.source):
            return path
        moved = self.target / path.relative_to(self.source)
        return moved if moved.exists() else path


class Request(Record):
    path: Path
    archs: tuple[Arch, ...] = ()
    flags: tuple[str, ...] = ()
    toolkit: Path | None = None
    timeout: float = DEFAULT_TIMEOUT
    assumptions: Assumptions = NO_ASSUMPTIONS  # for the analysis alone
    views: frozenset[str] = frozenset()  # those of PROBED_VIEWS that are wanted
    skipped: frozenset[Stage] = frozenset()  # none, HOST_STAGES, or those and "disassemble"
    relocation: Relocation | None = None


class Depth(IntEnum):
    """How much of a large built file is read. Each depth includes those before it."""

    HEADERS = 0  # of the images
    FIGURES = 1  # each kernel's name, size, registers, shared memory and stack
    KERNELS = 2  # parameters and bounds, the entries of PTX, the host's symbols
    PTX = 3  # also sections, symbols and digests of the machine code
    SASS = 4


class ReadOptions(Record):
    """Says how much of a built file to read."""

    depth: Depth = Depth.SASS
    kernels: tuple[str, ...] = ()  # patterns
    archs: tuple[Arch, ...] = ()
    everywhere: bool = False  # search the other sections too
    assembles: bool = False  # run ptxas on a file of PTX
    source_dirs: tuple[Path, ...] | None = None  # where else its sources may be read; None if none are wanted


class CubinPart(Record):
    """A built file's cubin, to be disassembled."""

    arch: Arch
    cubin: bytes
    symbols: tuple[int, ...] = ()  # the indexes of the only functions that are wanted
    with_ptx_lines: bool = False  # in place of the source's


class NamedSource(Record):
    """A file that a built file's line tables name."""

    path: str
    lines: frozenset[int]  # those that have instructions
    kernels: tuple[tuple[str, int], ...]  # the name and the first line of each kernel that it defines

    @property
    def has_kernel(self) -> bool:
        return bool(self.kernels)


class SourceText(Record):
    name: str
    text: str


class Note(Record):
    """Explains why a result is missing or unexpected, and what to do about it."""

    reason: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}".rstrip()


class Step(Record):
    """One command that ran."""

    program: str
    stage: Stage
    arch: Arch | None  # None on the host's side, and for steps that join both
    command: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    status: int = 0
    messages: str = ""
    purpose: str | None = None  # set where the step is cuinspect's and not one of nvcc's


class DevicePass(Record):
    """The files of one virtual architecture. Each is None if the compile stopped before it."""

    arch: Arch
    preprocessed: str | None = None  # the user's regions of .cpp1.ii
    front_end: str | None = None  # .cudafe1.gpu
    ptx: str | None = None
    ptx_with_lines: str | None = None


class Assembly(Record):
    """One run of ptxas."""

    arch: Arch
    source: Arch  # the pass whose PTX it read
    cubin: bytes
    sass: str | None = None
    statistics: str = ""  # what `ptxas -v` printed
    linked: bytes | None = None  # the whole program's cubin, if this one is relocatable and was device-linked


class HostSymbolTable(Record):
    functions: tuple[str, ...]  # those that the host object defines
    imports: frozenset[str]
    exports: frozenset[str]  # functions and variables that other files can use, without inline ones and templates


class StaticVariable(Record):
    """A variable of the host object, as it is when the program starts."""

    size: int
    content: bytes | None  # without its trailing zeros; None if it is too large to keep
    pointers: dict[int, tuple[str, int]]  # by offset: the symbol that it points to, and an addend
    is_constant: bool


class Capture(Record):
    """Every file and message that analysis needs, with no path of the machine in them."""

    name: str
    compiler: str | None  # "13.4.92"
    flags: tuple[str, ...]
    sources: dict[str, str]  # the main file first
    failed: bool = False
    steps: tuple[Step, ...] = ()
    notes: tuple[Note, ...] = ()
    host_preprocessed: str | None = None  # the user's regions of .cpp4.ii
    host_code: str | None = None  # the user's regions of .cudafe1.cpp
    host_symbols: HostSymbolTable | None = None
    host_direct_launchers: frozenset[str] = frozenset()  # its functions that call cudaLaunchKernel and are no stubs
    host_gimple: str | None = None  # gcc's dump of the host code, condensed
    host_gimple_symbols: HostSymbolTable | None = None  # of the object that was compiled with it
    host_variables: dict[str, StaticVariable] | None = None
    stub_name: str | None = None
    stub: str | None = None
    stub_expanded: str | None = None
    passes: tuple[DevicePass, ...] = ()
    assemblies: tuple[Assembly, ...] = ()
    fatbin: bytes | None = None
    fatbin_listing: str | None = None
    is_device_only: bool = False  # the host code may not have been compiled, and is not to be analysed
