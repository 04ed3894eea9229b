"""Compiles an expression to a function from a group of threads to its value."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, cast

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES, Bits
from inspector.ir.arithmetic.vector import vector_function
from inspector.ir.effects import Space
from inspector.ir.expr import Expr, Op, Variable
from inspector.ir.operations import Register
from inspector.model.architecture import WARP_SIZE
from inspector.sim.groups import Group
from inspector.sim.launch import UnsupportedError
from inspector.sim.memory import WINDOW_SIZE, WINDOWS
from inspector.sim.state import RESERVED_SHARED
from inspector.sim.values import Taint, Tainted, Unknown, Value, bits_of, join_taints, taint_of, with_taint

Evaluate = Callable[[Group], Value]

_CLOCKS = ("clock", "globaltimer")
_TICKS_PER_WORK = 1000  # keeps loops that wait for a clock short


def compile_expression(node: Expr) -> Evaluate:
    compile_node = _COMPILERS.get(node.op)
    return compile_node(node) if compile_node else _applying(node, vector_function(node), _apply_tainted)


def _scalar(value: int, bits: int) -> Bits:
    return cast(Bits, np.dtype(DTYPES[bits]).type(value % (1 << bits)))


_TaintRule = Callable[[Group, Expr, Callable[..., Bits], Sequence[Value]], Value]


def _applying(node: Expr, function: Callable[..., Bits], on_taint: _TaintRule) -> Evaluate:
    operands = [compile_expression(operand) for operand in node.operands]
    if len(operands) == 2:  # most are, and a list would double their overhead
        first, second = operands

        def apply_binary(group: Group) -> Value:
            left, right = first(group), second(group)
            if type(left) is Tainted or type(right) is Tainted:
                return on_taint(group, node, function, (left, right))
            return function(left, right)

        return apply_binary

    def apply(group: Group) -> Value:
        values = [operand(group) for operand in operands]
        return on_taint(group, node, function, values) if Tainted in map(type, values) else function(*values)

    return apply


def _apply_tainted(group: Group, node: Expr, function: Callable[..., Bits], values: Sequence[Value]) -> Value:
    taint: Taint = 0
    has_bits = True
    for value in values:
        if type(value) is Tainted:
            taint = join_taints(taint, value.taint)
            has_bits = has_bits and value.bits is not None
    if has_bits:
        return Tainted(function(*_all_bits(node, values)), taint)
    return Tainted(None, taint, _are_warp_uniform(group, values))


def _are_warp_uniform(group: Group, values: Sequence[Value]) -> bool:
    if not all(value.is_uniform for value in values if type(value) is Tainted):
        return False
    return all(map(group.is_warp_uniform, values))


def _all_bits(node: Expr, values: Sequence[Value]) -> list[Bits]:
    return [bits_of(value, DTYPES[operand.bits]) for value, operand in zip(values, node.operands, strict=True)]


def _as_taint(taints: Any) -> Taint:
    return taints.astype(np.uint8) if np.ndim(taints) else int(taints)


def _apply_logic(group: Group, node: Expr, function: Callable[..., Bits], values: Sequence[Value]) -> Value:
    """A known zero decides an AND, and known ones decide an OR, whatever the other operand is."""
    bits = _all_bits(node, values)
    deciding = _scalar(0 if node.op is Op.AND else -1, node.bits)
    left, right = ((own == deciding) & (taint_of(value) == 0) for own, value in zip(bits, values, strict=True))
    is_decided = left | right
    if not np.any(is_decided):
        return _apply_tainted(group, node, function, values)
    return with_taint(function(*bits), _as_taint(np.where(is_decided, 0, join_taints(*map(taint_of, values)))))


def _apply_concat(group: Group, node: Expr, function: Callable[..., Bits], values: Sequence[Value]) -> Value:
    """NVVM packs a small struct into one register, and takes a half that is never used from an unwritten one."""
    taints = [taint_of(value) for value in values]
    is_unwritten = [bool(np.all(taint == Unknown.UNINITIALIZED.value)) for taint in taints]
    if group.batch.state.is_concrete and is_unwritten.count(True) == 1:
        return with_taint(function(*_all_bits(node, values)), taints[is_unwritten.index(False)])
    return _apply_tainted(group, node, function, values)


def _apply_select(group: Group, node: Expr, function: Callable[..., Bits], values: Sequence[Value]) -> Value:
    condition, if_true, if_false = values
    if isinstance(condition, Tainted) and not group.batch.state.is_concrete:
        # An unknown condition may be there to reject the uninitialized value.
        values = condition, if_true, if_false = condition, _maybe_unused(if_true), _maybe_unused(if_false)
        if condition.bits is None:
            return _apply_tainted(group, node, function, values)
    if not isinstance(condition, Tainted) and np.count_nonzero(condition) in (0, np.size(condition)):
        return if_true if np.any(condition) else if_false
    bits = _all_bits(node, values)
    chosen = _as_taint(np.where(bits[0], taint_of(if_true), taint_of(if_false)))
    return with_taint(function(*bits), join_taints(chosen, taint_of(condition)))


def _maybe_unused(value: Value) -> Value:
    if not isinstance(value, Tainted):
        return value
    return Tainted(value.bits, _as_taint(np.minimum(value.taint, Unknown.DATA.value)), value.is_uniform)


def _constant(node: Expr) -> Evaluate:
    value = _scalar(node.value or 0, node.bits)
    return lambda group: value


def _special(node: Expr) -> Evaluate:
    name = str(node.attribute)

    def read(group: Group) -> Value:
        value = group.special(name)
        if value is not None:
            return value
        state = group.batch.state
        if not state.is_concrete:
            return Tainted(None, Unknown.UNMODELLED.value, is_uniform=True)
        if name.startswith(_CLOCKS):
            return _scalar(int(state.outcome.work * _TICKS_PER_WORK) >> 32 * name.endswith("_hi"), node.bits)
        if name == "smid":  # blocks go to the SMs in turn
            layout = group.batch.layout
            return (layout.blocks[layout.slots[group.threads]] % state.specials.get("nsmid", 1)).astype(np.uint32)
        if name == "reserved_smem_offset_1":  # the scratch space of cooperative groups' tiles of several warps
            return _scalar(group.address_of(RESERVED_SHARED), node.bits)
        if name == "warpid":
            return (group.threads % group.batch.layout.block_stride // WARP_SIZE).astype(np.uint32)
        raise UnsupportedError(f"%{name}")

    return read


def _address(node: Expr) -> Evaluate:
    variable = cast(Variable, node.attribute)
    return lambda group: _scalar(group.address_of(variable), node.bits)


def _read_only(node: Expr) -> Evaluate:
    """A kernel parameter, or one of SASS's constant banks."""
    address_of, size = compile_expression(node.operands[0]), node.bits // 8

    def read(group: Group) -> Value:
        address, parameters = address_of(group), group.batch.state.parameters
        if isinstance(address, Tainted) and address.bits is None:
            return address
        if node.attribute != "param":
            reason = Unknown.UNMODELLED if node.attribute in ("c[0]", "c[2]") else Unknown.DATA
            return Tainted(None, reason.value, group.is_warp_uniform(address))
        offsets = bits_of(address, np.uint64)
        if np.any((offsets >= parameters.data.size) | (offsets % size != 0)):
            return _unmodelled(group, "a load outside the kernel's parameters", [address])
        value = parameters.read(
            offsets.astype(np.intp) // size if np.ndim(offsets) else int(offsets) // size, node.bits
        )
        if isinstance(value, Tainted):
            value.is_uniform = group.is_warp_uniform(address)
        return value

    return read


def _opaque(node: Expr) -> Evaluate:
    operands = [compile_expression(operand) for operand in node.operands]
    return lambda group: _unmodelled(group, "", [operand(group) for operand in operands])


def _unmodelled(group: Group, what: str, inputs: Sequence[Value]) -> Value:
    if group.batch.state.is_concrete:
        raise UnsupportedError(what)
    taint: Taint = Unknown.UNMODELLED.value
    for value in inputs:
        taint = join_taints(taint, taint_of(value))
    return Tainted(None, taint, _are_warp_uniform(group, inputs))


def _to_generic(node: Expr) -> Evaluate:
    if node.attribute is None:
        variable = cast(Variable, node.operands[0].attribute)
        return lambda group: _scalar(group.address_of(variable) + group.batch.state.window_of(variable), node.bits)
    return _displaced(node, WINDOWS.get(cast(Space, node.attribute), 0))


def _displaced(node: Expr, distance: int) -> Evaluate:
    if not distance:
        return compile_expression(node.operands[0])
    addend = _scalar(distance, node.bits)
    return _applying(node, lambda address: address.astype(addend.dtype) + addend, _apply_tainted)


def _is_in_space(node: Expr) -> Evaluate:
    def test(address: Any) -> Any:
        windows = address // WINDOW_SIZE * WINDOW_SIZE
        if node.attribute == "global":
            return ~((windows == WINDOWS["shared"]) | (windows == WINDOWS["local"]))
        return windows == WINDOWS[cast(Space, node.attribute)]

    return _applying(node, test, _apply_tainted)


_COMPILERS: dict[Op, Callable[[Expr], Evaluate]] = {
    Op.CONST: _constant,
    Op.REGISTER: lambda node: itemgetter(cast(Register, node.attribute)),
    Op.SPECIAL: _special,
    Op.ADDRESS: _address,
    Op.RESULT: lambda node: lambda group: group.effect_results[node.index],
    Op.READ: _read_only,
    Op.OPAQUE: _opaque,
    Op.SYMBOL: lambda node: lambda group: Tainted(None, Unknown.DATA.value),
    Op.TO_GENERIC: _to_generic,
    Op.FROM_GENERIC: lambda node: _displaced(node, -WINDOWS.get(cast(Space, node.attribute), 0)),
    Op.IS_IN_SPACE: _is_in_space,
    Op.CONCAT: lambda node: _applying(node, vector_function(node), _apply_concat),
    Op.AND: lambda node: _applying(node, vector_function(node), _apply_logic),
    Op.OR: lambda node: _applying(node, vector_function(node), _apply_logic),
    Op.SELECT: lambda node: _applying(node, vector_function(node), _apply_select),
}
