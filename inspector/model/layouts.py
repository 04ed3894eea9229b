"""How each side lays out the types that cross between host and device."""

from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.model.source import Location

ClassKind = Literal["struct", "union", "enum", "number", "lambda"]

VTABLE_POINTER = "vtable pointer"
UNNAMED = "added by nvcc"


class Member(Record):
    name: str
    type: str
    offset: int
    size: int | None
    bits: tuple[int, int] | None = None  # a bit-field's first bit, from the start of the class, and its width
    parts: tuple["Member", ...] = ()  # if it is a class: its members, with offsets from its own start
    meaning: str = ""  # of its bytes, as in "signed integer", if both compilers are sure to say it alike


class Layout(Record):
    size: int
    align: int | None
    members: tuple[Member, ...] = ()  # with those of its bases
    has_virtual_base: bool = False  # whose members are not among them


class Difference(Record):
    """The first member that the sides disagree on. With no `path`, it is only the whole that differs."""

    path: str
    host: Member | None = None  # with its offset in the whole type
    device: Member | None = None
    is_of_meaning: bool = False  # it has the same bytes on both sides, which read them differently


class CrossingType(Record):
    name: str
    kind: ClassKind
    at: Location | None
    uses: tuple[str, ...]  # how it crosses, as in "parameter `job` of `apply`"
    host: Layout | None
    device: Layout | None
    archs: tuple[Arch, ...]  # that lay it out so
    kernels: tuple[str, ...] = ()  # the symbols of those that take it, or a pointer to it
    difference: Difference | None = None
    is_device_only: bool = False  # a lambda that device code makes for itself


class Deduction(Record):
    """What an `auto` of device code became."""

    name: str
    at: Location
    function: str
    type: str
    size: int | None


class Types(Record):
    crossing: tuple[CrossingType, ...] = ()
    deductions: tuple[Deduction, ...] = ()
    failure: str = ""  # why a side is unknown


class LayoutRisk(Record):
    """A reason why the sides may lay out the parameters of some kernels differently."""

    kind: Literal["definition", "flag", "pack"]
    name: str  # of the declaration, or the flag
    kernels: frozenset[str]
    at: Location | None = None
    holders: frozenset[str] | None = None  # the names whose declarations lead to it; None if it affects every type
