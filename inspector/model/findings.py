"""Likely mistakes in code that compiles, as records of facts. `render/findings.py` turns them into sentences."""

from collections.abc import Hashable
from typing import ClassVar, Literal

from msgspec.structs import replace

from inspector.model.architecture import Arch
from inspector.model.launch_errors import LaunchError
from inspector.model.layouts import CrossingType, LayoutRisk
from inspector.model.record import Record
from inspector.model.source import Allocation, KernelVerdict, Location
from inspector.model.timeline import Direction


class Finding(Record, kw_only=True):
    """The base of every finding. A subclass adds the facts of one kind, and holds no sentence."""

    kind: ClassVar[str]  # its name in the JSON and the manual

    at: Location | None
    symbols: tuple[str, ...] = ()  # the kernels that it is about, if known

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        """Other lines that take part in the mistake. Pages mark them, and `--lines` matches them."""
        return ()

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(dict.fromkeys(filter(None, (self.at, *self.also_at))))

    @property
    def key(self) -> Hashable:
        """Findings with the same kind, line and key are duplicates, from other architectures or instantiations."""
        return replace(self, symbols=())

    @property
    def is_advice(self) -> bool:
        """Advice is listed, but does not fail `--strict`."""
        return False


class ThreadIndex(Record):
    """`blockIdx` and `threadIdx`, each with only the dimensions that the launch uses."""

    block: tuple[int, ...]
    thread: tuple[int, ...]


class LaunchFails(Finding):
    kind = "launch_fails"

    kernel: str
    error: LaunchError
    verdict: KernelVerdict  # the first that fails
    archs: tuple[Arch, ...]  # empty if it fails on every GPU

    @property
    def key(self) -> Hashable:
        return self.kernel, self.archs


class HostPointer(Finding):
    kind = "host_pointer"

    kernel: str
    argument: str
    allocation: Allocation

    @property
    def key(self) -> Hashable:
        return self.kernel, self.argument


class NullPointer(Finding):
    """Reported at the launch."""

    kind = "host_pointer"

    kernel: str
    argument: str
    access_at: Location | None

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.access_at,)


class CopyOperand(Record):
    role: Literal["destination", "source"]
    text: str  # empty if a library makes the call
    allocation: Allocation | None


class BadCopy(Finding):
    kind = "bad_copy"

    call: str

    @property
    def key(self) -> Hashable:
        return self.call


class InvalidCopyOperand(BadCopy):
    operand: CopyOperand
    problem: Literal["null", "not_symbol", "shadow", "pageable", "pitch"]
    width_and_pitch: tuple[int, int] = (0, 0)


class WrongCopyDirection(BadCopy):
    direction: Direction
    wrong: tuple[CopyOperand, ...]
    addressed_pointer: str | None  # the `p` of a mistaken `&p`


class CopyTooLong(BadCopy):
    operand: CopyOperand
    copied: int
    available: int  # bytes from the pointer to the end of its allocation
    given: tuple[tuple[str, int | float], ...] = ()


class DevicePointerOnHost(Finding):
    kind = "device_pointer_on_host"

    allocation: Allocation
    is_write: bool
    function: str | None  # that makes the access, such as `memcpy`

    @property
    def key(self) -> Hashable:
        return self.allocation.at


class LayoutDiffers(Finding):
    kind = "layout_differs"

    type: CrossingType
    cause: LayoutRisk


class NarrowedArgument(Finding):
    kind = "narrowed_argument"

    kernel: str
    argument: str
    parameter: str | int  # its name, or its position from 1
    from_type: str
    to_type: str
    received: int | float | None

    @property
    def key(self) -> Hashable:
        return self.kernel, self.parameter


class EmptyKernel(Finding):
    kind = "empty_kernel"

    kernel: str
    archs: tuple[Arch, ...]
    excluded_at: Location  # the first line that the preprocessor removes
    is_gpu_queried: bool  # the host reads the compute capability, so it may never launch the kernel there

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.excluded_at,)

    @property
    def is_advice(self) -> bool:
        return self.is_gpu_queried


class SpillInstruction(Record):
    at: Location | None
    is_store: bool
    is_in_main_loop: bool


class RegisterSpill(Finding):
    kind = "register_spill"

    kernel: str
    arch: Arch
    registers: int | None
    store_bytes: int
    load_bytes: int
    callees: tuple[str, ...]  # whose spills are included
    instructions: tuple[SpillInstruction, ...]  # empty if the toolkit does not mark them
    has_main_loop: bool
    main_loop: Location | None

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return tuple(each.at for each in self.instructions if each.is_in_main_loop)

    @property
    def key(self) -> Hashable:
        return self.kernel


class LocalArray(Finding):
    kind = "local_array"

    name: str
    is_member: bool  # `name` is an object that holds the array
    function: str
    stack_bytes: int | None
    access_at: Location  # an access with a run-time index, if it has any
    opcode: str
    subscript: str | None = None  # as written, if its index is computed at run time
    loop: Location | None = None  # set if that index varies only because this loop was not fully unrolled

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.loop or self.access_at,) if self.subscript or self.loop else ()

    @property
    def key(self) -> Hashable:
        return self.name


class LocalCopy(Finding):
    kind = "local_copy"

    kernel: str
    parameter: str
    size: int
    opcode: str
    stack_bytes: int | None

    @property
    def key(self) -> Hashable:
        return self.kernel, self.parameter

    @property
    def is_advice(self) -> bool:
        return True


class DoubleLiteral(Finding):
    kind = "double_literal"

    literal: str
    opcodes: tuple[str, ...]

    @property
    def key(self) -> Hashable:
        return self.literal


class UnusedKernel(Finding):
    kind = "unused_kernel"

    kernel: str
    has_code: bool
