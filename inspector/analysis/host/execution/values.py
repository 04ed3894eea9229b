"""The values of symbolic execution: expressions over unknown inputs, pointers, structs and arrays."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from inspector.analysis.host.execution.calls import CallSite
from inspector.formats.gimple import Field
from inspector.ir.expr import Expr, Op, float_constant, symbol
from inspector.ir.ranges import range_of, type_range
from inspector.ir.simplify import Simplifier, is_negation
from inspector.ir.sums import add_terms, terms_of
from inspector.ir.types import Type
from inspector.model.quantity import Input, InputKind
from inspector.model.source import MemoryKind

# A byte offset, or the indexes of an array element whose size is not known.
Offset = int | tuple[int, ...]
# The levels of an object alternate between offsets and fields: `a[2].x` is at (2,), x, 0.
Key = Offset | Field
ObjectKind = MemoryKind | Literal["unknown", "function", "stream", "event"]


class Unknown(Struct, eq=False):
    """Contents that are not known. Reading one cell twice gives the same input."""

    kind: InputKind = "input"
    is_uninitialized: bool = False
    cells: dict[tuple[object, ...], "Value"] = field(default_factory=dict)


class Aggregate(Struct):
    """One level of an object. A cell that `parts` lacks is zero if `rest` is None, and otherwise is at `path` in it."""

    parts: dict[Key, "Value"]
    rest: Unknown | None
    path: tuple[Key, ...] = ()


class MemoryObject(Struct, eq=False):
    """A variable, an allocation, a function or a handle."""

    kind: ObjectKind
    serial: int
    initial: Aggregate
    name: str = ""  # of the variable, or of the pointer that holds an allocation
    maker: str = "variable"  # else the function that allocated it
    site: CallSite | None = None  # the user's call that allocated it
    owner: str = ""  # the function whose local variable it is
    size: Expr | None = None
    symbol: str = ""  # of a function or a static variable
    depth: int = 0  # of the call that owns the variable, or that gave the name
    is_pointer: bool = False  # a variable of pointer type
    is_constant: bool = False
    is_blocking: bool | None = None  # whether a stream synchronizes with the legacy default stream
    may_be_written: bool = False  # of device memory: by anything that execution has passed so far


class Pointer(Struct, frozen=True):
    object: MemoryObject
    offset: Expr  # within the array at `path`
    path: tuple[Key, ...] = ()
    element: tuple[int, ...] = ()  # indexes that could not be turned into an offset
    is_valid: Expr | None = None  # it is null unless this holds

    @property
    def position(self) -> Offset | None:
        """None unless it is constant."""
        offset = self.offset.value
        if any(self.element):
            return self.element if offset == 0 else None
        return offset if offset is not None and offset < 1 << 63 else None


class Choice(Struct):
    """Where paths join, values that cannot be one expression yet: different pointers, or cells of unknown type."""

    condition: Expr
    if_true: "Value"
    if_false: "Value"
    size: int


Value = Expr | float | Pointer | Aggregate | Choice

ZERO = Aggregate({}, None)
CUDA_MEMORY = ("device", "pinned", "managed")
_MAX_CHOICES = 16


class Values:
    """Makes and combines values. All its expressions come from one simplifier, so `is` compares them."""

    def __init__(self) -> None:
        self.simplifier = Simplifier()
        self.null = self.simplifier.constant(0, 64)
        # The variables that held a computed value, each with the depth of the outermost call in which it did.
        self.aliases: defaultdict[Expr, dict[str, int]] = defaultdict(dict)
        self.reals: set[Expr] = set()  # the values that were computed in floating point
        self.input_count = 0
        self._serials = count()
        self._named: dict[Expr, Expr] = {}
        self._addresses: dict[object, Expr] = {}
        self._pointees: dict[Expr, MemoryObject] = {}
        self._inputs: list[frozenset[Input]] = []  # of each of the simplifier's nodes

    def serial(self) -> int:
        return next(self._serials)

    def input(
        self,
        of_type: Type,
        name: str = "",
        kind: InputKind = "input",
        default: Expr | None = None,
        bounds: tuple[int | None, int | None] = (None, None),
        depth: int = 0,
    ) -> Expr:
        self.input_count += 1
        key = Input(self.serial(), [name] if name else [], kind, default, depth)
        return self.simplifier.simplify(symbol(key, of_type, *bounds))

    def new_object(self, kind: ObjectKind, **facts: object) -> MemoryObject:
        contents = Aggregate({}, Unknown(is_uninitialized=kind != "unknown"))
        return replace(MemoryObject(kind, self.serial(), contents), **facts)

    def pointer_to(self, target: MemoryObject) -> Pointer:
        return Pointer(target, self.null)

    def unknown_pointer(self, name: str = "", depth: int = 0) -> Pointer:
        target = self.new_object("unknown", name=name, maker="pointer", depth=depth)
        return Pointer(target, self.null, is_valid=self.input(Type.U1))

    def as_pointer(self, value: Value) -> Pointer:
        """An integer that is used as an address points to unknown memory."""
        if isinstance(value, Pointer):
            return value
        number = self.number(value, Type.U64)
        if number not in self._pointees:
            self._pointees[number] = self.new_object("unknown", maker="pointer")
        return self.pointer_to(self._pointees[number])

    def number(self, value: Value, of_type: Type) -> Expr:
        """The value as an expression of that type's width."""
        simplifier = self.simplifier
        if isinstance(value, Expr):
            return simplifier.resize(value, of_type.bits, is_signed=value.bits > 1)
        if isinstance(value, float) and of_type.is_float:
            return simplifier.simplify(float_constant(value, of_type))
        if isinstance(value, Choice):
            return self._select(value.condition, *(self.number(v, of_type) for v in (value.if_true, value.if_false)))
        if not isinstance(value, Pointer):
            return self.input(of_type)
        value.object.may_be_written = True  # through whatever becomes of its address
        key = value.object, value.path, value.element if any(value.element) else ()
        if key not in self._addresses:
            self._addresses[key] = self.input(Type.U64, bounds=(1 << 12, 1 << 48))
        address = simplifier.add(self._addresses[key], value.offset)
        return simplifier.resize(self._select(value.is_valid or simplifier.true, address, self.null), of_type.bits)

    def choose(self, condition: Expr, if_true: Value, if_false: Value) -> Value:
        """Joins two scalars whose type is known to be the same."""
        if isinstance(if_true, Expr) and isinstance(if_false, Expr) and if_true.bits == if_false.bits:
            return self._select(condition, if_true, if_false)
        if isinstance(if_true, Pointer) and if_false is self.null:
            if_false = replace(if_true, is_valid=self.simplifier.false)
        elif isinstance(if_false, Pointer) and if_true is self.null:
            if_true = replace(if_false, is_valid=self.simplifier.false)
        if isinstance(if_true, Pointer) and isinstance(if_false, Pointer) and is_same_array(if_true, if_false):
            true = self.simplifier.true
            is_valid = self._select(condition, if_true.is_valid or true, if_false.is_valid or true)
            offset = self._select(condition, if_true.offset, if_false.offset)
            return replace(if_true, offset=offset, is_valid=None if is_valid is true else is_valid)
        return self.defer(condition, if_true, if_false)

    def defer(self, condition: Expr, if_true: Value, if_false: Value) -> Value:
        """Joins two values without knowing their type. `Memory.typed` finishes the job."""
        if if_true is if_false or if_true == if_false:
            return if_true
        size = sum(value.size if isinstance(value, Choice) else 1 for value in (if_true, if_false))
        return Choice(condition, if_true, if_false, size) if size <= _MAX_CHOICES else Aggregate({}, Unknown())

    def _select(self, condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
        """A special case for `n == 0` that agrees with the general one is dropped. std::vector has several."""
        if is_negation(condition):
            condition, if_true, if_false = condition.operands[0], if_false, if_true
        if condition.op is Op.EQ and not (condition.type and condition.type.is_float) and if_true.bits > 1:
            zero = add_terms(terms_of(condition.operands[0]), terms_of(condition.operands[1]), -1)
            difference = add_terms(terms_of(if_true), terms_of(if_false), -1)
            product = next(filter(None, zero), ())
            is_comparable = product and condition.operands[0].bits == if_true.bits
            if is_comparable and not add_terms(difference, zero, -(difference.get(product, 0) // zero[product])):
                return if_false
        return self.simplifier.select(condition, if_true, if_false)

    def inputs_of(self, expression: Expr) -> frozenset[Input]:
        nodes, numbers, inputs = self.simplifier.nodes, self.simplifier.numbers, self._inputs
        for node in nodes[len(inputs) : numbers[expression] + 1]:
            own = frozenset({node.attribute} if isinstance(node.attribute, Input) else ())
            inputs.append(own.union(*(inputs[numbers[operand]] for operand in node.operands)))
        return inputs[numbers[expression]]

    def named(self, value: Expr, name: str, of_type: Type, depth: int) -> Expr:
        """The value of a variable. If the names in its scope cannot express it, the variable becomes an input."""
        if value.op is Op.CONST:
            return value
        inputs = self.inputs_of(value)
        is_out_of_scope = any(not each.names or each.depth > depth for each in inputs)
        if value.op is not Op.SYMBOL and (is_out_of_scope or _is_overridden_default(value, name)):
            if value not in self._named:
                kinds = {each.kind for each in inputs}
                kind: InputKind = "loop" if "loop" in kinds else "device" if "device" in kinds else "input"
                bounds = (None, None) if of_type.is_float else range_of(value, of_type.is_signed)
                bounds = (None, None) if bounds == type_range(of_type.bits, of_type.is_signed) else bounds
                self._named[value] = self.input(of_type, name, kind, _default_of(value), bounds, depth)
            value = self._named[value]
        if isinstance(value.attribute, Input):
            value.attribute.add_name(name, depth)
        else:
            self.aliases[value][name] = min(depth, self.aliases[value].get(name, depth))
        return value

    def decided(self, value: Value, guard: tuple[Expr, ...]) -> Value:
        """Drops the sides of a choice that the guard rules out."""
        while isinstance(value, Choice):
            if value.condition in guard:
                value = value.if_true
            elif self.simplifier.negate(value.condition) in guard:
                value = value.if_false
            else:
                break
        return value

    def alternatives(self, value: Value, guard: tuple[Expr, ...]) -> Iterator[tuple[Value, tuple[Expr, ...]]]:
        """Yields each side of a choice that the guard allows, with the guard under which it is chosen."""
        if not isinstance(value, Choice):
            yield value, guard
            return
        opposite = self.simplifier.negate(value.condition)
        for side, holds, fails in (
            (value.if_true, value.condition, opposite),
            (value.if_false, opposite, value.condition),
        ):
            if fails not in guard:
                yield from self.alternatives(side, guard if holds in guard else (*guard, holds))


def is_same_array(first: Pointer, second: Pointer) -> bool:
    has_same_element = first.element == second.element or not any((*first.element, *second.element))
    return first.object is second.object and first.path == second.path and has_same_element


def iter_pointers(value: Value) -> Iterator[Pointer]:
    if isinstance(value, Pointer):
        yield value
    elif isinstance(value, Choice):
        yield from iter_pointers(value.if_true)
        yield from iter_pointers(value.if_false)
    elif isinstance(value, Aggregate):
        for part in value.parts.values():
            yield from iter_pointers(part)


def _arms(value: Expr) -> list[Expr]:
    """The results that nested selects choose among, from the last `else` to the first `if`."""
    arms: list[Expr] = []
    pending = [value]
    while pending and len(arms) < _MAX_CHOICES:
        node = pending.pop()
        if node.op is Op.SELECT:
            pending += node.operands[1:]
        else:
            arms.append(node)
    return arms


def _is_overridden_default(value: Expr, name: str) -> bool:
    """As after `int n = 1024; if (argc > 1) n = atoi(argv[1]);`, but not after `if (n > 1024) n = 1024;`."""
    if value.op is not Op.SELECT:
        return False
    own = [arm for arm in _arms(value) if isinstance(arm.attribute, Input) and name in arm.attribute.names]
    tests = (node.operands[0] for node in value.walk() if node.op is Op.SELECT)
    return bool(own) and not any(node is arm for test in tests for node in test.walk() for arm in own)


def _default_of(value: Expr) -> Expr | None:
    arms = _arms(value)
    inherited = (arm.attribute.default for arm in arms if isinstance(arm.attribute, Input))
    return next(filter(None, (*inherited, *(arm for arm in arms if arm.op is Op.CONST))), None)
