"""Applies the IR's operators to values that may be pointers."""

from msgspec.structs import replace

from inspector.analysis.host.execution.values import Choice, Pointer, Value, Values, is_same_array
from inspector.ir.expr import Conversion, Expr, Op
from inspector.ir.sums import terms_of
from inspector.ir.types import integer_type
from inspector.lift.host.statements import EXACT

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)


def apply(values: Values, node: Expr, operands: list[Value]) -> Value:
    """The operator of `node` on these operands."""
    numbers = tuple(operand for operand in operands if isinstance(operand, Expr))
    if len(numbers) < len(operands):
        if (result := _on_pointers(values, node, operands)) is not None:
            return result
        types = (integer_type(operand.bits) for operand in node.operands)
        numbers = tuple(map(values.number, operands, types))
    return _on_numbers(values, node, numbers)


def _on_numbers(values: Values, node: Expr, operands: tuple[Expr, ...]) -> Expr:
    simplifier = values.simplifier
    if node.attribute == EXACT:
        terms, divisor = terms_of(operands[0]), operands[1].value
        if divisor and not any(coefficient % divisor for coefficient in terms.values()):
            return simplifier.polynomial({product: c // divisor for product, c in terms.items()}, node.bits)
        node = replace(node, attribute=None)
    if isinstance(node.attribute, Conversion) and not node.attribute.target.is_float:
        # `(int)ceil(x)` converts to an integer, to floating point and back.
        inner = operands[0].operands[0] if operands[0].op is Op.CONVERT else None
        if inner and isinstance(inner.attribute, Conversion) and not inner.attribute.target.is_float:
            return simplifier.resize(inner, node.bits, inner.attribute.target.is_signed)
    if node.op in _COMPARISONS and operands[1].op is Op.CONST and _is_flag(operands[0]):
        # A flag that records which way a branch went gives that branch's condition back.
        condition, *sides = operands[0].operands
        if_true, if_false = (_on_numbers(values, node, (side, operands[1])) for side in sides)
        return simplifier.select(condition, if_true, if_false)
    return simplifier.apply(node, operands)


def _is_flag(value: Expr) -> bool:
    return value.op is Op.SELECT and any(side.op is Op.CONST for side in value.operands[1:])


def _on_pointers(values: Values, node: Expr, operands: list[Value]) -> Value | None:
    """None if the operation needs the pointers' numeric addresses."""
    for index, operand in enumerate(operands):
        if isinstance(operand, Choice):
            sides = ([*operands[:index], side, *operands[index + 1 :]] for side in (operand.if_true, operand.if_false))
            return values.choose(operand.condition, *(apply(values, node, side) for side in sides))
    simplifier = values.simplifier
    match operands:
        case [Pointer() as pointer, Expr() as distance] if node.op in (Op.ADD, Op.SUB):
            return replace(pointer, offset=simplifier.apply(node, (pointer.offset, distance)))
        case [Expr() as distance, Pointer() as pointer] if node.op is Op.ADD:
            return replace(pointer, offset=simplifier.add(pointer.offset, distance))
        case [Pointer() as pointer, values.null] | [values.null, Pointer() as pointer] if node.op in (Op.EQ, Op.NE):
            is_valid = pointer.is_valid or simplifier.true
            return is_valid if node.op is Op.NE else simplifier.negate(is_valid)
        case [Pointer() as left, Pointer() as right] if is_same_array(left, right):
            if node.op is Op.SUB or node.op in _COMPARISONS:
                return simplifier.apply(
                    replace(node, type=integer_type(64, is_signed=True)), (left.offset, right.offset)
                )
        case [Pointer() as left, Pointer() as right] if node.op in (Op.EQ, Op.NE) and _are_distinct(left, right):
            return simplifier.true if node.op is Op.NE else simplifier.false
    return None


def _are_distinct(left: Pointer, right: Pointer) -> bool:
    are_known = all(pointer.object.kind != "unknown" and pointer.is_valid is None for pointer in (left, right))
    return are_known and left.object is not right.object
