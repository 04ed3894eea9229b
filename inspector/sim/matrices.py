"""The instructions with which a whole warp loads, stores, transposes or multiplies matrices."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES, Bits
from inspector.ir.arithmetic.tensor import multiply_accumulate
from inspector.ir.effects import LoadMatrices, MatrixMultiply, StoreMatrices, TransposeMatrix
from inspector.ir.fragments import LANES_PER_ROW, TILE_ROWS, Fragment
from inspector.ir.operations import Operation
from inspector.model.architecture import WARP_SIZE
from inspector.sim.accesses import Request, load, store
from inspector.sim.events import Doubt
from inspector.sim.expressions import compile_expression
from inspector.sim.groups import Group, Subgroup
from inspector.sim.launch import UnsupportedError
from inspector.sim.values import Indexes, Tainted, Unknown, Value, bits_of, spread, taint_of, with_taint

_ROW_WORDS = 4  # a row of 8 halves
_WORK_PER_PRODUCT = 1 / 200


def load_matrices(operation: Operation, effect: LoadMatrices) -> Callable[[Group], None]:
    request, address = Request(operation, "load", effect.space, 32, _ROW_WORDS), compile_expression(effect.address)

    def rows_to_registers(halves: Bits) -> Bits:
        matrices = halves.reshape(-1, effect.count, TILE_ROWS, TILE_ROWS)
        return np.moveaxis(matrices.mT if effect.transposes else matrices, 1, 0).reshape(effect.count, -1, 2)

    def step(group: Group) -> None:
        suppliers = _row_suppliers(group, effect.count)
        rows = load(suppliers, request, address(suppliers))
        unknown = _unknown_result(group, rows)
        group.effect_results = [unknown] * effect.count if unknown else _moved(rows, suppliers, rows_to_registers)

    return step


def store_matrices(operation: Operation, effect: StoreMatrices) -> Callable[[Group], None]:
    request, address = Request(operation, "store", effect.space, 32, _ROW_WORDS), compile_expression(effect.address)
    registers, count = [compile_expression(value) for value in effect.values], len(effect.values)

    def registers_to_rows(halves: Bits) -> Bits:
        matrices = np.moveaxis(halves.reshape(-1, WARP_SIZE, count, 2), 2, 1).reshape(-1, TILE_ROWS, TILE_ROWS)
        return np.moveaxis((matrices.mT if effect.transposes else matrices).reshape(-1, _ROW_WORDS, 2), 1, 0)

    def step(group: Group) -> None:
        suppliers, values = _row_suppliers(group, count), [register(group) for register in registers]
        unknown = _unknown_result(group, values)
        rows = [unknown] * _ROW_WORDS if unknown else _moved(values, group, registers_to_rows)
        store(suppliers, request, address(suppliers), rows)

    return step


def transpose_matrix(operation: Operation, effect: TransposeMatrix) -> Callable[[Group], None]:
    register = compile_expression(effect.value)

    def transpose(halves: Bits) -> Bits:
        return halves.reshape(-1, TILE_ROWS, TILE_ROWS).mT.reshape(1, -1, 2)

    def step(group: Group) -> None:
        values = [register(group)]
        unknown = _unknown_result(group, values)
        group.effect_results = [unknown] if unknown else _moved(values, group, transpose)

    return step


def _row_suppliers(group: Group, count: int) -> Group:
    """Each eight lanes give the addresses of the rows of one matrix. The other lanes' addresses are ignored."""
    if count * TILE_ROWS == WARP_SIZE:
        return group
    return Subgroup(group, np.flatnonzero(group.threads % WARP_SIZE < count * TILE_ROWS))


def _unknown_result(group: Group, inputs: Sequence[Value]) -> Tainted | None:
    """None if the result can be computed. These instructions are undefined unless the whole warp executes them."""
    is_concrete = group.batch.state.is_concrete
    if not is_concrete and (group.doubt == Doubt.WHICH or Tainted in map(type, inputs)):
        return Tainted(None, Unknown.DATA.value)
    firsts, lasts = group.threads[::WARP_SIZE], group.threads[WARP_SIZE - 1 :: WARP_SIZE]
    if firsts.size == lasts.size and (firsts // WARP_SIZE == lasts // WARP_SIZE).all():
        return None
    if is_concrete:
        raise UnsupportedError("a matrix instruction that only some threads of a warp execute")
    return Tainted(None, Unknown.UNMODELLED.value)


def _bits(values: Sequence[Value], group: Group, width: int) -> Bits:
    """With a row for each thread."""
    return np.stack([spread(bits_of(value, DTYPES[width]), group.count) for value in values], axis=1)


def _taints(values: Sequence[Value], group: Group, parts: int) -> Bits:
    """With a row for each thread, and `parts` columns for each value."""
    return np.stack([spread(taint_of(value), group.count, np.uint8) for value in values], axis=1).repeat(parts, axis=1)


def _moved(values: Sequence[Value], group: Group, rearrange: Callable[[Bits], Bits]) -> list[Value]:
    """`rearrange` takes each thread's halves in a row, and gives the two halves of each result for each thread."""
    words = np.ascontiguousarray(rearrange(_bits(values, group, 32).view(np.uint16))).view(np.uint32)[..., 0]
    if Tainted not in map(type, values):
        return list(words)
    return list(map(with_taint, words, rearrange(_taints(values, group, 2)).max(axis=-1)))


class Multiply:
    def __init__(self, operation: Operation, effect: MatrixMultiply) -> None:
        self._effect = effect
        self._operands = [
            [compile_expression(register) for register in each] for each in (effect.a, effect.b, effect.c)
        ]

    def __call__(self, group: Group) -> None:
        fragments = left, right, total = self._effect.fragments
        operands = [[register(group) for register in each] for each in self._operands]
        inputs = [value for each in operands for value in each]
        if unknown := _unknown_result(group, inputs):
            group.effect_results = [unknown] * total.registers
            return
        products = group.count // WARP_SIZE * left.rows * left.columns * right.rows
        group.batch.state.outcome.work += products * _WORK_PER_PRODUCT
        a, b, c = (
            _matrix(fragment, _bits(values, group, fragment.register_bits).view(DTYPES[fragment.type.bits]))
            for fragment, values in zip(fragments, operands, strict=True)
        )
        for parts in zip(*(np.split(factor, self._effect.steps, axis=2) for factor in (a, b)), strict=True):
            c = multiply_accumulate(parts[0], parts[1], c, (left.type, right.type, total.type), self._effect.saturates)
        registers = np.ascontiguousarray(_by_thread(total, c).view(DTYPES[total.register_bits]).T)
        if Tainted in map(type, inputs):
            group.effect_results = list(map(with_taint, registers, self._result_taints(group, operands)))
        else:
            group.effect_results = list(registers)

    def _result_taints(self, group: Group, operands: list[list[Value]]) -> Bits:
        """Rows of padding that nothing initialized spoil only their own results."""
        total = self._effect.fragments[-1]
        a, b, c = (
            _matrix(fragment, _taints(values, group, fragment.register_bits // fragment.type.bits))
            for fragment, values in zip(self._effect.fragments, operands, strict=True)
        )
        d = np.maximum(np.maximum(a.max(axis=2)[:, :, None], b.max(axis=2)[:, None, :]), c)
        return _by_thread(total, d).reshape(group.count, total.registers, -1).max(axis=2).T


@cache
def _positions(fragment: Fragment) -> Indexes:
    """Where the elements of lane 0, then of lane 1 and so on lie in the row-major matrix."""
    row, part = np.divmod(np.arange(WARP_SIZE), LANES_PER_ROW)
    own = [top * fragment.columns + left + step for top, left in fragment.tiles for step in range(fragment.run)]
    positions: Indexes = np.add.outer(row * fragment.columns + part * fragment.run, own).ravel()
    return positions


def _matrix(fragment: Fragment, by_thread: Bits) -> Bits:
    by_warp = by_thread.reshape(-1, fragment.rows * fragment.columns)
    return by_warp.take(np.argsort(_positions(fragment)), axis=1).reshape(-1, fragment.rows, fragment.columns)


def _by_thread(fragment: Fragment, matrices: Bits) -> Bits:
    by_warp = matrices.reshape(len(matrices), -1).take(_positions(fragment), axis=1)
    return by_warp.reshape(len(matrices) * WARP_SIZE, -1)
