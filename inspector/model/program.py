"""What nvcc built, and the `Inspection` that gathers it all."""

from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.capture import Note, Step
from inspector.model.code import PtxModule, SassFunction
from inspector.model.coverage import KernelCheck
from inspector.model.findings import Finding
from inspector.model.layouts import LayoutRisk, Types
from inspector.model.probes import HostAssembly
from inspector.model.profile import DataProfile
from inspector.model.record import Record
from inspector.model.run import Run
from inspector.model.source import (
    Diagnostic,
    Function,
    Launch,
    Location,
    NullLaunch,
    SourceFile,
    SourceLoop,
    Variable,
)
from inspector.model.timeline import Timeline

ImageKind = Literal["cubin", "ptx", "ltoir"]
BinaryFormat = Literal[
    "PTX file",
    "cubin",
    "fatbin",
    "object",
    "static archive",
    "shared library",
    "executable",
    "Windows object",
    "Windows DLL",
    "Windows executable",
    "cuobjdump listing",
    "wheel",
    "zip file",
    "folder",
]


class ParamMember(Record):
    """A number or a pointer inside a struct that is passed by value."""

    path: tuple[str | int, ...]  # field names and array indexes
    offset: int
    type: str  # an arithmetic type, or "void*"


class Param(Record):
    offset: int
    size: int
    name: str | None = None
    type: str | None = None
    members: tuple[ParamMember, ...] = ()  # known only for a compiled source


class Kernel(Record, gc=False):
    """One entry of one image. A figure that the image does not hold is None."""

    symbol: str
    name: str  # unqualified
    title: str  # with its scope and template arguments
    params: tuple[Param, ...]
    at: Location | None = None
    param_base: int | None = None  # where parameters start in constant bank 0
    registers: int | None = None
    shared_bytes: int | None = None  # as declared, without what the driver reserves
    stack_bytes: int | None = None
    spill_stores: int | None = None  # with those of the functions that it calls
    spill_loads: int | None = None
    barriers: int | None = None
    code_bytes: int | None = None
    launch_bound: int | None = None  # threads a block, from __launch_bounds__
    required_block: tuple[int, ...] | None = None
    cluster: tuple[int, ...] | None = None
    code_digest: str | None = None  # equal for equal machine code; a compile has it only without SASS
    data_digests: tuple[str, str] | None = None  # of its cubin's initial `__constant__` and `__device__` data
    spilling_callees: tuple[str, ...] = ()
    callee_spill_stores: int = 0  # their share of `spill_stores`
    has_params: bool = True  # else `params` says nothing, as in cuobjdump's listing of SASS
    is_empty: bool = False  # its machine code exits at once

    @property
    def parameter_bytes(self) -> int:
        return max((param.offset + param.size for param in self.params), default=0)


class Section(Record):
    name: str
    size: int
    in_file: bool  # False for memory that is only reserved


class Symbol(Record):
    name: str
    kind: Literal["kernel", "function", "object"]
    size: int
    section: str | None  # None where it is undefined
    offset: int = 0


class Image(Record):
    """One entry of a fatbin."""

    kind: ImageKind
    arch: Arch
    version: str
    size: int | None  # once decompressed
    stored_size: int  # in the fatbin, with its header and padding
    compression: str | None = None
    kernels: tuple[Kernel, ...] = ()
    sections: tuple[Section, ...] = ()
    symbols: tuple[Symbol, ...] = ()
    fatbin: int = 0  # in a built file, the index of its place
    release: tuple[int, int] | None = None  # of the CUDA toolkit that made a cubin
    is_read: bool = True  # else `kernels` says nothing: it is opaque or damaged, or only its header was wanted
    in_group: bool = False  # compressed together with others, so `stored_size` is a share
    damage: str | None = None


class Fatbin(Record):
    size: int
    header_size: int
    listing: str | None  # as cuobjdump printed it


class StubArgument(Record):
    """One argument that the launch stub passes to the runtime."""

    text: str
    offset: int


class Stub(Record):
    """The host function that nvcc generates to launch one kernel."""

    symbol: str  # of the entry that it launches
    name: str
    callers: str  # the host's definition of the kernel, or a template's wrapper
    text: str
    slots: tuple[StubArgument, ...]
    registration: str
    expanded: str | None = None
    runtime_calls: tuple[str, ...] = ()  # in the expansion, in order
    imported_launch: str | None = None  # the runtime function that the object really imports


class HostSide(Record):
    stub_name: str
    stub_file: str
    stubs: tuple[Stub, ...]
    registration: str
    registration_expanded: str | None
    null_launches: tuple[NullLaunch, ...] = ()


class Target(Record):
    """The device code for one architecture."""

    arch: Arch
    ptx: PtxModule | None
    sass: tuple[SassFunction, ...] | None
    kernels: tuple[Kernel, ...]  # from the cubin where there is one, else from the PTX
    has_cubin: bool
    ptx_text: str | None = None  # as the user's flags give it
    is_relocatable: bool = False  # the cubin is yet to be linked

    @property
    def is_debug_build(self) -> bool:
        """-G keeps every variable in memory, and saves registers around calls that would have been inlined."""
        return self.ptx is not None and self.ptx.is_debug


class FatbinLocation(Record):
    """Where a built file holds one fatbin, or one image by itself."""

    offset: int
    size: int
    section: str | None = None
    member: str | None = None  # of an archive
    # "relocatable": -rdc code that is yet to be linked. "prelinked": the same, kept after the link.
    role: Literal["loadable", "relocatable", "prelinked", "elsewhere"] = "loadable"
    library: str | None = None  # in a package
    lacks_device_link: bool = False  # its file was linked from -rdc objects without that step, and cannot be loaded

    @property
    def is_apart(self) -> bool:
        return self.role in ("prelinked", "elsewhere")


class PackageFile(Record):
    """One file of a wheel, a zip file or a folder."""

    name: str
    size: int
    stored_size: int  # compressed


class HostKernel(Record):
    """What the host's symbols hold for one kernel."""

    title: str
    symbol: str | None  # of its entry; None where no image has one
    function: str | None  # the host function of the kernel's name, whose address is registered
    stub: str | None


class HostSymbols(Record):
    is_stripped: bool
    kernels: tuple[HostKernel, ...]
    registrations: int  # constructors that register a fatbin before `main`
    imports: tuple[str, ...]  # of the CUDA runtime and driver
    has_msvc_names: bool = False  # which are not read, so that only stubs are joined to their kernels


class Binary(Record):
    """What a built file has besides its images."""

    format: BinaryFormat
    size: int
    places: tuple[FatbinLocation, ...] = ()
    device_bytes: int = 0  # of every place that is not apart: its images' `stored_size` and `overhead`
    overhead: tuple[tuple[str, int], ...] = ()
    other_bytes: tuple[tuple[str, int], ...] = ()  # all that is not in `device_bytes`, by label
    files: tuple[PackageFile, ...] = ()
    is_searched: bool = False  # for device code among the host's data too
    apart: tuple[Image, ...] = ()  # the images of the places that are apart
    host: HostSymbols | None = None
    archs: tuple[Arch, ...] = ()  # those that -a selected
    has_code: bool = True  # whether the targets carry PTX and SASS
    has_parameters: bool = True
    is_cut_short: bool = False  # damage hides some of its images
    has_tile_ir: bool = False  # which is not read, but which a driver may compile
    assembler: str | None = None  # the version of the ptxas that cuinspect ran on its PTX

    @property
    def unpacked_size(self) -> int:
        """The total size, including a zip file's unpacked members and a thin archive's external members."""
        return self.device_bytes + sum(size for _, size in self.other_bytes)


class Inspection(Record, dict=True):
    """The facts about one input that every output needs. Costlier results come from its `analysis.session`."""

    name: str
    compiler: str | None = None
    flags: tuple[str, ...] = ()
    failed: bool = False
    files: tuple[SourceFile, ...] = ()
    library_files: frozenset[str] = frozenset()  # those of `files` that matter only where the user's code reaches them
    outside_files: frozenset[str] = frozenset()  # those of them that are not in the source's project
    functions: tuple[Function, ...] = ()
    variables: tuple[Variable, ...] = ()
    launches: tuple[Launch, ...] = ()
    targets: tuple[Target, ...] = ()
    images: tuple[Image, ...] = ()
    fatbin: Fatbin | None = None
    host: HostSide | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    findings: tuple[Finding, ...] = ()
    data_profiles: tuple[DataProfile, ...] = ()  # of the launches of `run` whose costs depend on their data
    checks: tuple[KernelCheck, ...] = ()
    steps: tuple[Step, ...] = ()
    notes: tuple[Note, ...] = ()
    selection: tuple[str, ...] = ()  # the -k patterns that narrowed it
    source_loops: tuple[SourceLoop, ...] | None = None  # None where no source was parsed
    has_host_facts: bool = False  # gcc dumped the host code, so `timelines` is complete
    timelines: tuple[Timeline, ...] = ()
    layout_risks: tuple[LayoutRisk, ...] = ()
    types: Types | None = None  # None unless it was probed, as is the next
    host_assembly: HostAssembly | None = None
    binary: Binary | None = None  # set where the input was already built
    assumptions: Assumptions = NO_ASSUMPTIONS
    run: Run | None = None  # with --run
    variable_names: tuple[str, ...] = ()  # the host variables that `--assume` can give a value to
    idle_assumptions: tuple[str, ...] = ()  # the assumed names that exist, but whose values the source fixes

    @property
    def kernels(self) -> list[Kernel]:
        """Each kernel once, as the first target that has it holds it."""
        found: dict[str, Kernel] = {}
        for target in self.targets:
            for kernel in target.kernels:
                found.setdefault(kernel.symbol, kernel)
        return list(found.values())

    @property
    def user_files(self) -> frozenset[str]:
        return frozenset(file.name for file in self.files)

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]

    def __repr__(self) -> str:
        return f"<Inspection of {self.name}>"
