"""Rules for comparisons and selections."""

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, binary, compare, concat, constant, invert, select
from inspector.ir.operations import UnreadableError
from inspector.lift.floats import FLOAT_COMPARISONS, ONE, compare_floats, flush
from inspector.lift.integers import compare_integers, split
from inspector.lift.ptx.definitions import Definition, pure
from inspector.lift.ptx.operands import Operands

_UNSIGNED_NAMES = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_INTEGER_COMPARISONS = ("eq", "ne", *_UNSIGNED_NAMES, *_UNSIGNED_NAMES.values())
_MODIFIERS = " ".join((*FLOAT_COMPARISONS, *_UNSIGNED_NAMES, "and or xor ftz"))


def _outcomes(operands: Operands) -> list[Expr]:
    """The comparison's result for each element."""
    element = operands.element
    name = operands.choice(*(FLOAT_COMPARISONS if element.is_float else _INTEGER_COMPARISONS))
    if not name:
        raise UnreadableError("a comparison without an operator")
    left, right = operands.sources(2)
    if not element.is_float:
        signed = element.is_signed and name not in _UNSIGNED_NAMES
        return [compare_integers(_UNSIGNED_NAMES.get(name, name), left, right, signed)]
    pairs = zip(split(left, element.bits), split(right, element.bits), strict=True)
    return [compare_floats(name, _input(operands, a), _input(operands, b), element) for a, b in pairs]


def _input(operands: Operands, value: Expr) -> Expr:
    return flush(value, operands.element) if operands.has("ftz") and operands.element.is_float else value


def _combined(operands: Operands, outcome: Expr) -> Expr:
    logic = operands.choice("and", "or", "xor")
    return binary(Op(logic), outcome, operands.source(2, "pred")) if logic else outcome


def _set_predicate(operands: Operands) -> Semantics:
    outcomes = _outcomes(operands)
    if len(outcomes) == 1:
        outcomes.append(invert(outcomes[0]))
    return operands.assign([_combined(operands, outcome) for outcome in outcomes])


def _set(operands: Operands) -> Semantics | None:
    target, _ = operands.types(2)
    outcomes = _outcomes(operands)
    if target.is_float and target not in ONE:
        return None
    bits = operands.element.bits if len(outcomes) == 2 else target.bits
    true, false = constant(ONE.get(target, -1), bits), constant(0, bits)
    return operands.assign([concat(*(select(_combined(operands, outcome), true, false) for outcome in outcomes))])


def _select(operands: Operands) -> Semantics:
    return operands.assign([select(operands.source(2, "pred"), *operands.sources(2))])


def _select_by_sign(operands: Operands) -> Semantics:
    _, tested_type = operands.types(2)
    tested, chosen_type = _input(operands, operands.source(2)), operands.opcode.types[0]
    is_nonnegative = compare(Op.LE, constant(0, tested.bits), tested, tested_type)
    return operands.assign([select(is_nonnegative, operands.source(0, chosen_type), operands.source(1, chosen_type))])


OPCODES: dict[str, Definition] = {
    "setp": pure(_set_predicate, _MODIFIERS).reading("T T pred"),
    "set": pure(_set, _MODIFIERS).reading("T T pred"),
    "selp": pure(_select).reading("T T pred"),
    "slct": pure(_select_by_sign, "ftz").reading("D D T"),
}
