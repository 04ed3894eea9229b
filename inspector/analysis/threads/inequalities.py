"""A branch's condition as linear inequalities in the thread and block indices of one launch."""

from collections.abc import Mapping
from itertools import islice

from inspector.ir.definitions import DefinitionValues, parameter_read_by
from inspector.ir.expr import Expr, Op, constant, symbol
from inspector.ir.function import Function
from inspector.ir.operations import Operation
from inspector.ir.ranges import exact_terms
from inspector.ir.simplify import Simplifier, conjuncts, is_extension, is_negation
from inspector.ir.sums import Terms, add_terms, terms_of
from inspector.ir.types import Type, integer_type
from inspector.sim.launch import Launch

_MOST_CANDIDATES = 64

Affine = Mapping[str, int]  # the coefficient of each index, such as `%tid.x`. The constant is under ""


class _KeepingComparisons(Simplifier):
    """A test that every thread passes still says how far the data reaches, so it must not fold to true."""

    def less(self, left: Expr, right: Expr, is_signed: bool) -> Expr:
        return self.node(Op.LT, 1, (left, right), integer_type(left.bits, is_signed))


class LaunchValues(DefinitionValues):
    """The values of a kernel's registers, given a launch's sizes and integer arguments."""

    def __init__(self, function: Function, launch: Launch) -> None:
        super().__init__(function, _KeepingComparisons())
        self._arguments = launch.arguments
        self.extents = {
            f"{stem}.{axis}": size
            for stem, sizes in (("%tid", launch.block), ("%ctaid", launch.grid))
            for axis, size in zip("xyz", sizes, strict=True)
        }

    def bind(self, node: Expr) -> Expr | None:
        if node.op is Op.SPECIAL:
            name = f"%{node.attribute}"
            if name in self.extents:
                return symbol(name, Type.U32, 0, self.extents[name] - 1)
            size = self.extents.get(name.replace("%n", "%"))
            return None if size is None else constant(size, node.bits)
        index, offset = parameter_read_by(node) or (len(self._arguments), 0)
        argument = self._arguments[index] if index < len(self._arguments) and not offset else None
        return constant(argument, node.bits) if isinstance(argument, int) else None

    def indexed_axes(self) -> str:
        """The axes along which the kernel computes `blockIdx * blockDim + threadIdx`, near its start."""
        operations = (each for block in self.function.flow.blocks for each in block.operations)
        candidates = (each for each in operations if each.opcode.base in ("mov", "add", "mad", "or") and each.results)
        forms = [
            _as_affine(terms)
            for each in islice(candidates, _MOST_CANDIDATES)
            if (register := each.results[0]) and register.width >= 32
            if (terms := _linear(self.of(each, register), False) or _linear(self.of(each, register), True))
        ]

        def usual(axis: str) -> Affine:
            weights = {f"%tid.{axis}": 1, f"%ctaid.{axis}": self.extents[f"%tid.{axis}"]}
            return {"": 0} | {name: weight for name, weight in weights.items() if self.extents[name] > 1}

        return "".join(axis for axis in "xyz" if len(usual(axis)) > 1 and usual(axis) in forms)

    def inequalities(self, branch: Operation, is_taken: bool) -> list[Affine] | None:
        """Forms that are all at least 0 exactly for the threads that go this way. None if there are no such forms."""
        guard = self.function.semantics(branch).guard
        if guard is None:
            return None
        condition = self.at(branch, guard)
        forms: list[Affine] = []
        for part in conjuncts(condition if is_taken else self.simplifier.negate(condition)):
            found = _inequalities(part)
            if found is None:
                return None
            forms += map(_as_affine, found)
        return forms


def _inequalities(predicate: Expr) -> list[Terms] | None:
    if predicate.value is not None:
        return [] if predicate.value else [{(): -1}]
    holds = not is_negation(predicate)
    test = predicate if holds else predicate.operands[0]
    if test.op not in (Op.EQ, Op.LT) or not test.type or test.type.is_float:
        return None
    for is_signed in (test.is_signed,) if test.op is Op.LT else (False, True):
        left, right = (_linear(side, is_signed) for side in test.operands)
        if left is not None and right is not None:
            return _relation(test.op, holds, add_terms(left, right, -1))
    return None


def _relation(op: Op, holds: bool, excess: Terms) -> list[Terms] | None:
    """`excess` is the left side minus the right side."""
    shortfall = add_terms({}, excess, -1)
    if op is Op.LT:
        return [add_terms(shortfall, {(): -1})] if holds else [excess]
    if holds:
        return [excess, shortfall]
    for terms in (excess, shortfall):  # what is never negative is unequal to 0 if it is at least 1
        if not terms.get(()) and min(terms.values(), default=0) >= 0:
            return [add_terms(terms, {(): -1})]
    return None


def _linear(value: Expr, is_signed: bool) -> Terms | None:
    """The value as a linear form of the indices, if it wraps around for no thread."""
    exact = exact_terms(terms_of(value), value.bits, is_signed)
    if exact is None:
        return None
    linear: Terms = {}
    for product, coefficient in exact[0].items():
        indices = tuple(factor.operands[0] if is_extension(factor) else factor for factor in product)
        if len(indices) > 1 or any(index.op is not Op.SYMBOL or not index.bounds for index in indices):
            return None
        linear[indices] = coefficient
    return linear


def _as_affine(terms: Terms) -> Affine:
    return {"": 0} | {str(product[0].attribute) if product else "": weight for product, weight in terms.items()}
