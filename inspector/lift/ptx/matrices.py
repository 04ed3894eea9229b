"""Rules for the tensor-core instructions of one warp: `ldmatrix`, `stmatrix`, `movmatrix`, `mma` and `wmma`."""

import re

from inspector.ir.effects import (
    Load,
    LoadMatrices,
    MatrixMultiply,
    Semantics,
    Series,
    Store,
    StoreMatrices,
    TransposeMatrix,
)
from inspector.ir.expr import Expr, Op, binary, concat, constant, resize, result
from inspector.ir.fragments import LANES_PER_ROW, Fragment, accumulator, factor
from inspector.ir.operations import UnreadableError
from inspector.ir.types import Type
from inspector.lift.integers import split
from inspector.lift.ptx.definitions import Definition, effect, load
from inspector.lift.ptx.operands import Operands
from inspector.lift.ptx.type_names import element_of
from inspector.lift.warps import LANE

_SHAPE = re.compile(r"m(8|16|32)n(8|16|32)k(4|8|16|32)")
_PRODUCT_MODIFIERS = {"mma", "sync", "aligned", "row", "col", "satfinite", "rn"}


def _moves_halves(operands: Operands) -> bool:
    return operands.has("m8n8") and operands.opcode.types == ("b16",)


def _load_matrices(operands: Operands) -> Semantics | None:
    count, space = len(operands.operation.results), operands.space
    if not _moves_halves(operands) or count not in (1, 2, 4):
        return None
    matrices = LoadMatrices(space, operands.address(0, space), count, operands.has("trans"))
    return operands.assign([result(n, 32) for n in range(count)], matrices)


def _store_matrices(operands: Operands) -> Semantics | None:
    values, space = tuple(operands.vector(1, "b32")), operands.space
    if not _moves_halves(operands) or len(values) not in (1, 2, 4):
        return None
    return Semantics(effect=StoreMatrices(space, operands.address(0, space), values, operands.has("trans")))


def _transpose(operands: Operands) -> Semantics:
    return operands.assign([result(0, 32)], TransposeMatrix(operands.source(0, "b32")))


def _fragment(operands: Operands, role: str, element: Type) -> Fragment:
    """Of matrix a, b, c or d."""
    shape = next(filter(None, map(_SHAPE.fullmatch, operands.opcode.modifiers)), None)
    if not shape:
        raise UnreadableError("the shape of a matrix")
    m, n, k = map(int, shape.groups())
    fragment = factor(element, m if role == "a" else n, k) if role in "ab" else accumulator(element, m, n)
    if fragment.columns % (LANES_PER_ROW * fragment.run):  # as in Volta's m8n8k4, where eight lanes share a matrix
        raise UnreadableError("the layout of a matrix")
    return fragment


def _registers(operands: Operands, index: int, fragment: Fragment) -> tuple[Expr, ...]:
    """`wmma` holds halves in more registers than they need, and repeats them."""
    registers = operands.vector(index, f"b{fragment.register_bits}")
    if len(registers) < fragment.registers:
        raise UnreadableError("too few registers for a matrix")
    return tuple(registers[: fragment.registers])


def _multiply(operands: Operands) -> Semantics | None:
    types = [element_of(name) for name in operands.opcode.types]
    if len(types) == 2:
        types[1:1] = Type.F16, Type.F16
    is_known = all(each in _PRODUCT_MODIFIERS or _SHAPE.fullmatch(each) for each in operands.opcode.modifiers)
    if not is_known or len(types) != 4 or types[0] is not types[3] or types[1].bits != types[2].bits:
        return None
    if types[1].is_float != types[3].is_float or (types[3] is Type.F64) != (types[1] is Type.F64):
        return None
    left, right, total = (_fragment(operands, role, each) for role, each in zip("abc", types[1:], strict=True))
    a, b, c = (_registers(operands, index, each) for index, each in enumerate((left, right, total)))
    steps = 2 if operands.opcode.base == "wmma" and left.type is Type.TF32 else 1
    product = MatrixMultiply(a, b, c, (left, right, total), operands.has("satfinite"), steps)
    return operands.assign([result(n, total.register_bits) for n in range(total.registers)], product)


def _pieces(operands: Operands, fragment: Fragment, stride_index: int) -> tuple[list[Expr], int]:
    """The addresses of a lane's accesses to a matrix in memory, and the number of elements in each."""
    is_by_row = operands.has("col" if operands.has("b") else "row")
    stride = constant(fragment.columns if is_by_row else fragment.rows, 32)
    if len(operands) > stride_index:
        stride = operands.source(stride_index, "b32")
    base, addresses = operands.address(0, operands.space), []
    row = binary(Op.DIV, LANE, LANES_PER_ROW)
    column = binary(Op.MUL, binary(Op.REM, LANE, LANES_PER_ROW), fragment.run)
    for top, left in fragment.tiles:
        for step in range(1 if is_by_row else fragment.run):
            position = binary(Op.ADD, row, top), binary(Op.ADD, column, left + step)
            major, minor = position if is_by_row else reversed(position)
            index = resize(binary(Op.ADD, binary(Op.MUL, major, stride), minor), base.bits)
            addresses.append(binary(Op.ADD, base, binary(Op.MUL, index, fragment.type.bits // 8)))
    return addresses, fragment.run if is_by_row else 1


def _load_fragment(operands: Operands) -> Semantics:
    fragment = _fragment(operands, operands.choice("a", "b") or "c", operands.element)
    (addresses, count), bits = _pieces(operands, fragment, 1), fragment.type.bits
    loads = Series(tuple(Load(operands.space, address, bits, count) for address in addresses))
    elements, packed = [result(n, bits) for n in range(len(addresses) * count)], fragment.register_bits // bits
    registers = [concat(*elements[start : start + packed]) for start in range(0, len(elements), packed)]
    return operands.assign(registers * max(1, len(operands.operation.results) // len(registers)), loads)


def _store_fragment(operands: Operands) -> Semantics:
    fragment = _fragment(operands, "d", operands.element)
    addresses, count = _pieces(operands, fragment, 2)
    elements = [part for register in _registers(operands, 1, fragment) for part in split(register, fragment.type.bits)]
    runs = (tuple(elements[start : start + count]) for start in range(0, len(elements), count))
    return Semantics(effect=Series(tuple(Store(operands.space, *each) for each in zip(addresses, runs, strict=True))))


OPCODES: dict[str, Definition] = {
    "ldmatrix": load(_load_matrices),
    "stmatrix": effect(_store_matrices, writes=("shared",)),
    "movmatrix": load(_transpose),
    "mma": load(_multiply),
    "wmma.mma": load(_multiply),
    "wmma.load": load(_load_fragment),
    "wmma.store": effect(_store_fragment, writes=("global", "shared")),
}
