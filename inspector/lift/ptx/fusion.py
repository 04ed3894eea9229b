"""Fuses a multiplication and an addition that name no rounding mode into an FMA, where an optimizing ptxas does.

PTX allows this but does not say when it happens. In ptxas 13, a product is fused only if every one of its uses can be,
all within its basic block. Products with one use go first, and of two such products the addition's first operand wins.
"""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.operations import Compound, Operand, Operation
from inspector.ir.ssa import Definition
from inspector.lift.ptx.opcodes import parse_opcode


class _Use(NamedTuple):
    """An addition that reads a product."""

    addition: Operation
    position: int  # among its sources
    is_negated: bool


def fuse_products(function: Function) -> Function:
    """The function with FMAs in place of the fused additions."""
    if not any(map(_is_product, function.operations)):
        return function
    readers: dict[Definition, list[Operation]] = {}
    for operation, reads in function.ssa.reads.items():
        for definition in reads.values():
            readers.setdefault(definition, []).append(operation)
    phis = (phi for block in function.ssa.phis.values() for phi in block.values())
    merged = {definition for phi in phis for definition in phi.incoming}
    fused: dict[Operation, Operation] = {}
    for block in function.flow.blocks:
        fused |= _BlockFuser(block, readers, merged).fuse()
    if not fused:
        return function
    operations = [fused.get(operation, operation) for operation in function.operations]
    return Function(function.routine, replace(function.code, operations=operations), function.semantics)


def _is_unrounded(operation: Operation, *allowed: str) -> bool:
    opcode = operation.opcode
    return len(opcode.types) == 1 and "f" in opcode.type and set(opcode.modifiers) <= {"ftz", *allowed}


def _is_product(operation: Operation) -> bool:
    return operation.opcode.base == "mul" and _is_unrounded(operation) and len(operation.sources) == 2


class _BlockFuser:
    def __init__(self, block: Block, readers: dict[Definition, list[Operation]], merged: set[Definition]) -> None:
        self._operations, self._readers, self._merged = block.operations, readers, merged
        self._indexes = {operation: index for index, operation in enumerate(block.operations)}

    def fuse(self) -> dict[Operation, Operation]:
        products = {product: self._uses(product, product) for product in filter(_is_product, self._operations)}
        fusable = [(product, uses) for product, uses in products.items() if uses and self._can_fuse(product, uses)]
        fused: dict[Operation, Operation] = {}
        for product, uses in sorted(fusable, key=lambda each: (len(each[1]) > 1, each[1][0].position)):
            if not any(use.addition in fused for use in uses):
                fused |= {use.addition: _as_fma(product, use) for use in uses}
        return fused

    def _uses(self, product: Operation, value: Operation, is_negated: bool = False) -> list[_Use] | None:
        """Looks through copies and negations. None if anything but a fusable addition reads the value."""
        if value in self._merged or value.guard or len(value.results) != 1:
            return None
        uses: list[_Use] = []
        for reader in self._readers.get(value, ()):
            opcode, positions = reader.opcode, [n for n, each in enumerate(reader.sources) if each is value.results[0]]
            if reader not in self._indexes or len(positions) != 1:
                return None
            is_alike = opcode.type == product.opcode.type and ("ftz" in opcode.modifiers) == bool(
                product.opcode.modifiers
            )
            if opcode.base in ("add", "sub") and is_alike and _is_unrounded(reader, "sat") and len(reader.sources) == 2:
                uses.append(_Use(reader, positions[0], is_negated))
            elif opcode.base == "mov" or (opcode.base == "neg" and is_alike):
                further = self._uses(product, reader, is_negated != (opcode.base == "neg"))
                if further is None:
                    return None
                uses += further
            else:
                return None
        return uses

    def _can_fuse(self, product: Operation, uses: list[_Use]) -> bool:
        """The factors must still be in their registers at each addition."""
        last = max(self._indexes[use.addition] for use in uses)
        between = self._operations[self._indexes[product] : last]
        is_overwritten = any(factor in operation.results for operation in between for factor in product.uses)
        return not is_overwritten and max(Counter(use.addition for use in uses).values()) == 1


def _as_fma(product: Operation, use: _Use) -> Operation:
    addition, (left, right) = use.addition, product.sources
    addend, subtracts = addition.sources[1 - use.position], addition.opcode.base == "sub"
    if use.is_negated != (subtracts and use.position == 1):
        left = _negated(left)
    if subtracts and use.position == 0:
        addend = _negated(addend)
    opcode = parse_opcode(".".join(("fma.rn", *addition.opcode.modifiers, addition.opcode.type)))
    return replace(addition, opcode=opcode, sources=(left, right, addend))


def _negated(operand: Operand) -> Operand:
    return Compound("-", (operand,))
