"""Names for the places that pointers lead to, as the source would write them."""

from inspector.analysis.host.execution.values import Key, Pointer
from inspector.formats.gimple import Field

_LIBRARY_MEMBERS = ("_M_", "m_")  # of libstdc++ and Thrust


def place_name(pointer: Pointer, element_size: int | None = None) -> str:
    """As in `plan.sizes[1]`. Empty if the source has no name for it. `element_size` is given for an array's element."""
    name, position = _path_name(pointer, pointer.path), pointer.position
    if not name or position is None:
        return ""
    if isinstance(position, tuple):
        return name + _subscripts(position)
    if element_size and (position or pointer.element or _is_array(pointer, element_size)):
        return f"{name}[{position // element_size}]"
    return "" if position else name


def holder_name(pointer: Pointer, element_size: int | None = None) -> str:
    """The place's name, or else that of the library's container which it is part of."""
    inside = (
        i for i, key in enumerate(pointer.path) if isinstance(key, Field) and key.name.startswith(_LIBRARY_MEMBERS)
    )
    return place_name(pointer, element_size) or _path_name(pointer, pointer.path[: next(inside, None)])


def _is_array(pointer: Pointer, element_size: int) -> bool:
    size = pointer.object.size
    return not pointer.path and size is not None and size.value != element_size


def _path_name(pointer: Pointer, path: tuple[Key, ...]) -> str:
    name = pointer.object.name
    separator = "." if pointer.object.maker in ("variable", "reference") else "->"
    for key in path if name else ():
        if isinstance(key, tuple):
            name, separator = name + _subscripts(key), "."
        elif isinstance(key, Field):
            if key.name.startswith(("_M_", "_vptr")) or not key.name:
                return ""
            is_implicit = name in ("this", "__closure")
            name, separator = key.name.removeprefix("__") if is_implicit else name + separator + key.name, "."
        elif key:  # an element of an array of structs, whose size is not known
            return ""
    return name


def _subscripts(indexes: tuple[int, ...]) -> str:
    return "".join(f"[{index}]" for index in indexes)
