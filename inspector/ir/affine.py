"""Registers as affine forms of a thread's place in one launch, and predicates as inequalities between those.

The evaluator follows a few threads. This speaks of all of them at once, where the code is simple enough.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

from inspector.ir.evaluator.inputs import Launch
from inspector.ir.evaluator.values import signed
from inspector.ir.operations import Address, Compound, Literal, Operand, Operation, Parameter, Register, Special
from inspector.lift.ptx.literals import parse_integer
from inspector.lift.ptx.opcodes import is_integer

Affine = Mapping[str, int]  # coefficients by `%tid.x` and the like; the constant is under ""

_OPPOSITES = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le", "eq": "ne", "ne": "eq"}
_UNSIGNED_NAMES = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_LONGEST_CHAIN = 64  # definitions


class AffineForms:
    """Of operations that run once, one after another."""

    def __init__(self, operations: Sequence[Operation], launch: Launch) -> None:
        self.launch = launch
        self.extents = {
            f"{stem}.{axis}": size
            for stem, sizes in (("%tid", launch.block), ("%ctaid", launch.grid))
            for axis, size in zip("xyz", sizes, strict=True)
        }
        writes = Counter(register for operation in operations for register in operation.results)
        self._definitions = {
            o.results[0]: o for o in operations if len(o.results) == 1 == writes[o.results[0]] and not o.guard
        }
        self._computed = cache(self._compute)
        self._depth = 0

    def inequalities(self, predicate: Operand, holds: bool = True) -> list[Affine] | None:
        """Forms that are all at least 0 exactly where the predicate holds. None if there are no such."""
        if isinstance(predicate, Compound) and predicate.shape == "!":
            return self.inequalities(predicate.parts[0], not holds)
        operation = self._definitions.get(predicate) if isinstance(predicate, Register) else None
        if operation is None or self._depth > _LONGEST_CHAIN:
            return None
        base = operation.opcode.base
        if base == "setp":
            return self._comparison(operation, holds)
        if base not in ("not", "and" if holds else "or"):
            return None
        self._depth += _LONGEST_CHAIN // 8  # each level may double the work
        parts = [self.inequalities(source, holds != (base == "not")) for source in operation.sources]
        self._depth -= _LONGEST_CHAIN // 8
        return None if None in parts else [form for part in parts for form in part or ()]

    def _comparison(self, operation: Operation, holds: bool) -> list[Affine] | None:
        modifiers, sides = (
            operation.opcode.modifiers,
            [self._exact(s, operation.opcode.type) for s in operation.sources],
        )
        relation = _UNSIGNED_NAMES.get(modifiers[0], modifiers[0]) if len(modifiers) == 1 else ""
        if relation not in _OPPOSITES or len(sides) != 2 or sides[0] is None or sides[1] is None:
            return None
        above = _sum(sides[0], sides[1], -1)
        below = _sum({}, above, -1)
        meanings = {"ge": [above], "gt": [_sum(above, {"": -1})], "le": [below], "lt": [_sum(below, {"": -1})]}
        meanings["eq"] = [above, below]
        if above == {**above, "": 0} and min(above.values(), default=0) >= 0:  # it is never negative
            meanings["ne"] = meanings["gt"]
        return meanings.get(relation if holds else _OPPOSITES[relation])

    def _exact(self, operand: Operand, type_name: str) -> Affine | None:
        """Its very value as that type, if it wraps around for no thread."""
        form = self._form(operand) if is_integer(type_name) else None
        if form is None:
            return None
        bits = int(type_name[1:])
        lowest = -(1 << bits - 1) if type_name.startswith("s") else 0
        form = {**form, "": (form.get("", 0) - lowest) % (1 << bits) + lowest}
        reaches = [factor * (self.extents[name] - 1) for name, factor in form.items() if name]
        least, most = (form[""] + sum(pick(0, reach) for reach in reaches) for pick in (min, max))
        return form if lowest <= least and most < lowest + (1 << bits) else None

    def _form(self, operand: Operand) -> Affine | None:
        """Equal to it modulo its width."""
        if isinstance(operand, Literal):
            return None if (number := parse_integer(operand.text)) is None else {"": number}
        if isinstance(operand, Special):
            size = self.extents.get(operand.name.replace("%n", "%"))
            return None if size is None else {"": size} if "%n" in operand.name else {operand.name: int(size > 1)}
        operation = self._definitions.get(operand) if isinstance(operand, Register) else None
        if operation is None or self._depth > _LONGEST_CHAIN:
            return None
        self._depth += 1
        form = self._computed(operation)
        self._depth -= 1
        return form

    def _compute(self, operation: Operation) -> Affine | None:
        opcode, sources = operation.opcode, operation.sources
        if not all(map(is_integer, opcode.types)) or not {"lo", "wide", "param"}.issuperset(opcode.modifiers):
            return None
        if opcode.base == "ld":
            return self._argument(operation)
        widened = 2 if "wide" in opcode.modifiers or opcode.base == "cvt" else 0
        forms = [self._exact(s, opcode.type) if index < widened else self._form(s) for index, s in enumerate(sources)]
        known = [form for form in forms if form is not None]
        match opcode.base, known if len(known) == len(forms) else None:
            case "mov", [form]:
                return form
            case "cvt", [form] if int(opcode.types[0][1:]) >= 32:
                return form
            case "add" | "sub", [left, right]:
                return _sum(left, right, 1 if opcode.base == "add" else -1)
            case "shl", [form, count] if _is_constant(count) and 0 <= count.get("", -1) < opcode.bits:
                return _product(form, {"": 1 << count[""]})
            case "mul", [left, right]:
                return _product(left, right)
            case "mad", [left, right, addend] if (product := _product(left, right)) is not None:
                return _sum(product, addend)
        return None

    def _argument(self, load: Operation) -> Affine | None:
        match load.sources:
            case [Address(base=Parameter(index=index), offset=0)] if index < len(self.launch.arguments):
                value = self.launch.arguments[index]
                return (
                    {"": signed(value, load.opcode.bits)} if isinstance(value, int) and load.opcode.bits >= 32 else None
                )
        return None


def _is_constant(form: Affine) -> bool:
    return not any(factor for name, factor in form.items() if name)


def _sum(left: Affine, right: Affine, factor: int = 1) -> Affine:
    terms = {name: left.get(name, 0) + factor * right.get(name, 0) for name in ("", *left, *right)}
    return {name: value for name, value in terms.items() if value or not name}


def _product(left: Affine, right: Affine) -> Affine | None:
    form, factor = (left, right) if _is_constant(right) else (right, left)
    return _sum({}, form, factor.get("", 0)) if _is_constant(factor) else None
