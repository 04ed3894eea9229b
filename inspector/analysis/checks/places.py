"""An address in the user's names: `As[0][1]`, and not byte 4 of a region."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.threads.places import element_bytes, type_bytes
from inspector.formats.names import parse_name
from inspector.ir.addressing import dereferences
from inspector.ir.operations import Symbol, iter_leaves
from inspector.model.device_findings import Place
from inspector.sim.launch import Argument
from inspector.sim.observers.check import AccessWitness
from inspector.source.subscripts import ArrayShape, array_shape

_POINTER_BYTES = 8


class Pointer(NamedTuple):
    parameter: int
    offset: int  # within its region


def integer_of(argument: Argument) -> int | None:
    argument = argument.get(0) if isinstance(argument, Mapping) else argument
    if isinstance(argument, bytes) and len(argument) <= _POINTER_BYTES:
        return int.from_bytes(argument, "little")
    return argument if isinstance(argument, int) else None


def pointer_of(checked: CheckedLaunch, access: AccessWitness) -> Pointer | None:
    """The argument that an access came through."""
    space, region = checked.image.memory.global_space, access.region
    addresses = enumerate(map(integer_of, checked.launch.arguments))
    pointers = [Pointer(n, at - region.start) for n, at in addresses if at and space.find(at) is region]
    if len(pointers) > 1:
        used = [each for each in pointers if access.operation in dereferences(checked.function, each.parameter)]
        pointers = used or pointers
    return next(iter(pointers), None)


def place_of(checked: CheckedLaunch, access: AccessWitness) -> Place:
    region, offset, width = access.region, access.offset, access.size
    if pointer := pointer_of(checked, access):
        offset -= pointer.offset
        is_element = element_bytes(checked.kernel, pointer.parameter) == width and offset % width == 0
        name = checked.kernel.params[pointer.parameter].name
        return Place(name, "global", offset, width, (offset // width,) if name and is_element else None)
    is_dynamic = region.space == "shared" and not region.is_variable
    symbol = _dynamic_array(checked) if is_dynamic else region.name if region.is_variable else None
    if symbol is None or region.space == "local":
        return Place(None, region.space, offset, width, None, is_dynamic)
    name = parse_name(symbol).base
    if not is_dynamic and region.size == width and not offset:
        return Place(name, region.space, offset, width, ())
    index = _index(_declared_shape(checked, access, name), access)
    return Place(name, region.space, offset, width, index, is_dynamic)


def holds_numbers(checked: CheckedLaunch, access: AccessWitness) -> bool:
    """False for an array of structs, which may have padding, and for one whose type is not known."""
    name = place_of(checked, access).array
    shape = _declared_shape(checked, access, name) if name else None
    pointer = pointer_of(checked, access)
    return bool(element_bytes(checked.kernel, pointer.parameter) if pointer else shape and type_bytes(shape.element))


def _dynamic_array(checked: CheckedLaunch) -> str | None:
    """The `extern __shared__` array, if the kernel names only one."""
    leaves = (leaf for each in checked.function.operations for source in each.sources for leaf in iter_leaves(source))
    declared = (checked.image.declarations.get(leaf.name) for leaf in leaves if isinstance(leaf, Symbol))
    names = {each.name for each in declared if each and each.space == "shared" and each.size is None}
    return names.pop() if len(names) == 1 else None


def _declared_shape(checked: CheckedLaunch, access: AccessWitness, name: str) -> ArrayShape | None:
    """From the nearest declaration above the access."""
    declares = re.compile(rf"__(?:shared|device|constant|managed)__.*\b{re.escape(name)}\s*\[")
    for at in checked.path(access):
        lines = next((file.lines[: at.line] for file in checked.files if file.name == at.file), ())
        if line := next((line for line in reversed(lines) if declares.search(line.text)), None):
            return array_shape(next((text for _, text in line.device_text if text.strip()), line.text), name)
    return None


def _index(shape: ArrayShape | None, access: AccessWitness) -> tuple[int, ...] | None:
    """An element of a template's type has no known size, and is taken to be what one access moves."""
    width, offset = access.size, access.offset
    if not shape or len(shape.bounds) > 2 or offset % width or (type_bytes(shape.element) or width) != width:
        return None
    if len(shape.bounds) == 1:
        return (offset // width,)
    row = shape.row_bytes(access.region.size or 0, width)
    return (offset // row, offset % row // width) if row and offset >= 0 else None
