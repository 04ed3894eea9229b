"""The global memory of a trial. Both sides get the same buffers, with the same contents, at the same addresses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.diff.trial.data import Element, element_of
from inspector.diff.trial.subject import Subject
from inspector.formats.names import parse_name
from inspector.model.code import PtxVariable

_FIRST_ADDRESS = 1 << 47
_SPACING = 1 << 40
_FIRST_MARGIN, _FIRST_EXTENT = 1 << 12, 1 << 17
LARGEST_EXTENT = 1 << 26
_GROWTH = 8


@dataclass(eq=False)
class Buffer:
    """Its real size is often unknown or huge, so only a window of it exists, which grows when a kernel needs more."""

    name: str
    element: Element | None
    address: int
    margin: int = _FIRST_MARGIN  # the window's bytes before `address`, for kernels that index backwards
    extent: int = _FIRST_EXTENT  # and its bytes from `address` on

    def window(self, size: int | None) -> tuple[int, int]:
        return (-self.margin, self.extent) if size is None else (0, min(size, self.extent))

    def grow_to(self, offset: int) -> bool:
        """False if the offset is out of reach."""
        if abs(offset) >= LARGEST_EXTENT:
            return False
        wanted = min(_GROWTH << abs(offset).bit_length(), LARGEST_EXTENT)
        if offset < 0:
            self.margin = max(self.margin, wanted)
        else:
            self.extent = max(self.extent, wanted)
        return True


def make_buffers(subjects: Sequence[Subject]) -> dict[str, Buffer]:
    """One for each pointer, by the key of its field."""
    pointers = {field.key: field for subject in subjects for field in subject.fields if field.kind == "pointer"}
    return {
        key: Buffer(field.name, element_of(field.pointee), _FIRST_ADDRESS + index * _SPACING)
        for index, (key, field) in enumerate(pointers.items())
    }


def module_variables(subject: Subject) -> dict[str, PtxVariable]:
    """The `__device__` and `__constant__` variables that the kernel can reach, by their source names."""
    variables = subject.program.symbols.variables
    reached = (variables[name] for name in subject.reachable_names if name in variables)
    return {
        parse_name(variable.name).title: variable
        for variable in reached
        if variable.space in ("global", "const") and variable.size and variable.string is None
    }


def declared_element(variable: PtxVariable) -> Element | None:
    """PTX gives the type of a scalar, but declares every array as bytes."""
    declared = re.search(r"\.([fsu])(16|32|64)\b", variable.declaration)
    if not declared:
        return None
    floats = {"16": "half", "32": "float", "64": "double"}
    return element_of(floats[declared[2]] if declared[1] == "f" else f"int{declared[2]}_t")
