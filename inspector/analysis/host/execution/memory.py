"""Reads and writes the memory of one path.

Contents are immutable trees, so that paths share them, and a join skips whatever neither path changed.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.host.execution.values import (
    Aggregate,
    Choice,
    Key,
    MemoryObject,
    Pointer,
    Unknown,
    Value,
    Values,
    iter_pointers,
)
from inspector.formats.gimple import Field
from inspector.ir.expr import Expr
from inspector.ir.types import Type
from inspector.model.quantity import InputKind

# A kernel may change the other kinds at any time, so their contents are never known.
_TRACKED = ("pageable", "unknown")


class State(Struct):
    """One path, or several that have joined."""

    guard: tuple[Expr, ...]  # the conditions that hold on it
    memory: dict[MemoryObject, Aggregate]  # an object that is missing has its initial contents

    def fork(self, guard: tuple[Expr, ...]) -> "State":
        return State(guard, self.memory.copy())


class Cell(Struct, frozen=True):
    """How a scalar is read."""

    type: Type
    is_pointer: bool = False


POINTER = Cell(Type.U64, is_pointer=True)


class Initializer(Unknown, eq=False, kw_only=True):
    """The initial contents of a static variable."""

    read: Callable[[tuple[Key, ...], Cell], Value | None]


def unknown_contents() -> Aggregate:
    return Aggregate({}, Unknown())


def member(name: str) -> Field:
    """Matches the field of that name, whatever number gcc gave it."""
    return Field(name, 0)


def child(node: Value, key: Key) -> Value:
    if not isinstance(node, Aggregate):
        return unknown_contents()
    found = node.parts.get(key)
    if found is None and node.parts:
        found = node.parts.get(_alias(node, key))
        if (
            found is None
            and not isinstance(key, Field)
            and any(_rank(other) not in (_rank(key), 0) for other in node.parts)
        ):
            return unknown_contents()  # it may overlap a cell that was addressed in another way
    return Aggregate({}, node.rest, (*node.path, key)) if found is None else found


def _alias(node: Aggregate, key: Key) -> Key:
    if not isinstance(key, Field):
        return key
    matches = (f for f in node.parts if isinstance(f, Field) and f.name == key.name and not (f.uid and key.uid))
    return next(matches, key)


def _rank(key: Key) -> int:
    """Keys of different ranks cannot be compared. 0 is the start of the array, however it is addressed."""
    return len(key) + 1 if isinstance(key, tuple) else 0 if key == 0 else 1


def _with_child(node: Value, key: Key, value: Value) -> Aggregate:
    if not isinstance(node, Aggregate):
        node = unknown_contents()
    if _rank(key) and not isinstance(key, Field) and any(_rank(other) not in (_rank(key), 0) for other in node.parts):
        node = Aggregate({0: node.parts[0]} if 0 in node.parts else {}, Unknown())
    key = key if key in node.parts else _alias(node, key)
    return Aggregate({**node.parts, key: value}, node.rest, node.path)


def _updated(node: Value, path: tuple[Key, ...], change: Callable[[Value], Value]) -> Value:
    return _with_child(node, path[0], _updated(child(node, path[0]), path[1:], change)) if path else change(node)


class Memory:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.escaped: dict[MemoryObject, None] = {}  # an unknown pointer or another file's code may reach them

    def step_into(self, pointer: Pointer, field: Field) -> Pointer:
        position = pointer.position
        if position is None:
            return self.somewhere_in(pointer)
        return Pointer(pointer.object, self.values.null, (*pointer.path, position, field))

    def somewhere_in(self, pointer: Pointer) -> Pointer:
        return Pointer(pointer.object, self.values.input(Type.U64), pointer.path)

    def array_at(self, state: State, pointer: Pointer) -> Value:
        """The whole variable, member or allocation that the pointer points into."""
        target = pointer.object
        node: Value = state.memory.get(target, target.initial) if target.kind in _TRACKED else unknown_contents()
        for key in pointer.path:
            node = child(node, key)
        return node

    def load(self, state: State, pointer: Pointer, cell: Cell) -> Value:
        """Reads one scalar. Its size relates byte offsets to array indexes."""
        array, position = self.array_at(state, pointer), pointer.position
        if position is None or not isinstance(array, Aggregate):
            return self.typed(unknown_contents(), cell)
        size = max(cell.type.bits // 8, 1)
        if isinstance(position, tuple) and len(position) == 1:
            position = position[0] * size
        if isinstance(position, int) and any(isinstance(key, tuple) and len(key) == 1 for key in array.parts):
            parts = {key[0] * size if isinstance(key, tuple) else key: part for key, part in array.parts.items()}
            array = replace(array, parts=parts)
        if isinstance(position, int) and any(position + byte in array.parts for byte in range(1, size)):
            return self.typed(unknown_contents(), cell)
        return self.typed(self.values.decided(child(array, position), state.guard), cell)

    def typed(self, value: Value, cell: Cell) -> Value:
        """A cell's content as a scalar of the given type."""
        values = self.values
        if isinstance(value, Choice):
            return values.choose(value.condition, self.typed(value.if_true, cell), self.typed(value.if_false, cell))
        if isinstance(value, Aggregate):
            value = self._materialized(value, cell)
        return value if isinstance(value, Pointer) and cell.type.bits == 64 else values.number(value, cell.type)

    def _materialized(self, leaf: Aggregate, cell: Cell) -> Value:
        rest = Unknown() if leaf.parts else leaf.rest  # a struct that is read as a scalar
        if rest is None:
            return self.values.null
        key = (*(step.name if isinstance(step, Field) else step for step in leaf.path), cell.type.bits)
        if key not in rest.cells:
            known = rest.read(leaf.path, cell) if isinstance(rest, Initializer) else None
            rest.cells[key] = known or self.unknown(cell, rest)
        return rest.cells[key]

    def unknown(self, cell: Cell, source: Unknown | None = None) -> Value:
        if cell.is_pointer:
            return self.values.unknown_pointer()
        return self.values.input(cell.type, kind=source.kind if source else "input")

    def update(self, state: State, pointer: Pointer, change: Callable[[Value], Value]) -> None:
        """Replaces the array that the pointer points into."""
        target = pointer.object
        if target.kind == "unknown":
            self.forget_objects(state, self.escaped)
        if target.kind in _TRACKED and not target.is_constant:
            contents = _updated(state.memory.get(target, target.initial), pointer.path, change)
            state.memory[target] = contents if isinstance(contents, Aggregate) else unknown_contents()

    def store(self, state: State, pointer: Pointer, value: Value) -> None:
        """Writes one element: a scalar, or the fields of a struct."""
        position = pointer.position
        if position is None or pointer.object.kind != "pageable":
            self.escape(value)
        if position is None:
            self.forget(state, pointer)
        else:
            self.update(state, pointer, lambda array: _with_child(array, position, value))

    def forget(self, state: State, pointer: Pointer, kind: InputKind = "input") -> None:
        pointer.object.may_be_written = True
        self.update(state, pointer, lambda _: Aggregate({}, Unknown(kind)))

    def forget_objects(self, state: State, objects: Iterable[MemoryObject]) -> None:
        for each in objects:
            each.may_be_written = True
            if each.kind in _TRACKED and not each.is_constant:
                state.memory[each] = unknown_contents()

    def reachable(self, state: State, values: Iterable[Value]) -> list[Pointer]:
        """The pointers among these values, and all that lead on from them."""
        found = [pointer for value in values for pointer in iter_pointers(value)]
        seen = set()
        for pointer in found:  # which grows on the way
            if (pointer.object, pointer.path) not in seen:
                seen.add((pointer.object, pointer.path))
                found += iter_pointers(self.array_at(state, pointer))
        return found

    def escape(self, value: Value) -> None:
        """Notes that execution has lost track of these pointers."""
        for pointer in iter_pointers(value):
            pointer.object.may_be_written = True
            if pointer.object.kind == "pageable":
                self.escaped[pointer.object] = None

    def hand_over(self, state: State, values: Iterable[Value]) -> None:
        """Notes that the GPU may write to all that these values lead to."""
        for pointer in self.reachable(state, values):
            pointer.object.may_be_written = True
