"""Models of the C and C++ libraries' functions that matter to sizes and pointers."""

import math
from collections.abc import Callable
from functools import partial

from inspector.analysis.host.execution.external import ExternalCall
from inspector.analysis.host.execution.memory import Cell
from inspector.analysis.host.execution.values import ZERO, Pointer, Value
from inspector.ir.expr import Conversion, Expr, Op, Rounding, float_constant, number_of
from inspector.ir.types import Type
from inspector.lift.host.operators import conversion

Model = Callable[[ExternalCall], Value | None]  # None is an unknown result


def _allocate(maker: str, size_index: int, call: ExternalCall) -> Pointer:
    return call.new_object("pageable", maker, size=call.number(size_index))


def _calloc(call: ExternalCall) -> Pointer:
    pointer = _allocate("calloc", 0, call)
    pointer.object.size = call.frame.values.simplifier.multiply(call.number(0), call.number(1))
    pointer.object.initial = ZERO
    return pointer


def _posix_memalign(call: ExternalCall) -> Value:
    call.write(0, _allocate("posix_memalign", 2, call))
    return call.frame.values.null


def _fills(pointer: Value, size: Expr) -> bool:
    """Whether so many bytes from the pointer are a whole object."""
    return isinstance(pointer, Pointer) and not pointer.path and pointer.position == 0 and pointer.object.size is size


def _memcpy(call: ExternalCall) -> Value:
    memory, (target, source) = call.frame.memory, map(call.argument, (0, 1))
    call.access(1, is_write=False)
    call.access(0, is_write=True)
    contents = memory.array_at(call.state, source) if isinstance(source, Pointer) else None
    if contents and isinstance(target, Pointer) and isinstance(source, Pointer):
        if _fills(target, call.number(2)) and source.position == 0:
            memory.update(call.state, target, lambda _: contents)
            return target
        memory.escape(contents)
    call.forget(0)
    return target


def _memset(call: ExternalCall) -> Value:
    target = call.argument(0)
    call.access(0, is_write=True)
    if isinstance(target, Pointer) and _fills(target, call.number(2)) and call.number(1).value == 0:
        call.frame.memory.update(call.state, target, lambda _: ZERO)
    else:
        call.forget(0)
    return target


def _memcmp(call: ExternalCall) -> None:
    call.access(0, is_write=False)
    call.access(1, is_write=False)


def _to_integral(rounding: Rounding, real: Type, call: ExternalCall) -> Expr:
    integer = Expr(Op.CONVERT, 64, (call.number(0, real),), real, Conversion(Type.S64, rounding))
    return call.frame.values.simplifier.simplify(conversion(integer, Type.S64, real))


def _operator(op: Op, count: int, real: Type, call: ExternalCall) -> Expr:
    operands = tuple(call.number(index, real) for index in range(count))
    rounding = Rounding.NEAREST if op is Op.FSQRT else None
    return call.frame.values.simplifier.simplify(Expr(op, real.bits, operands, real, rounding))


def _of_constants(function: Callable[..., float], real: Type, call: ExternalCall) -> Expr | None:
    operands = [number_of(call.number(index, real), real) for index in range(len(call.arguments))]
    try:
        return (
            None
            if None in operands
            else call.frame.values.simplifier.simplify(float_constant(function(*operands), real))
        )
    except (ValueError, OverflowError):
        return None


def _load(of_type: Type, call: ExternalCall) -> Value:
    return call.frame.load(call.state, call.argument(0), Cell(of_type))


def _acquire_guard(call: ExternalCall) -> Expr:
    """Whether a function's static variable still has to be initialized."""
    values = call.frame.values
    return values.simplifier.equal(values.number(_load(Type.U8, call), Type.U64), values.null)


def _nothing(call: ExternalCall) -> None:
    return None


MODELS: dict[str, Model] = {
    "malloc": partial(_allocate, "malloc", 0),
    "aligned_alloc": partial(_allocate, "aligned_alloc", 1),
    "realloc": partial(_allocate, "realloc", 1),
    "calloc": _calloc,
    "posix_memalign": _posix_memalign,
    **dict.fromkeys(("alloca", "alloca_with_align"), partial(_allocate, "alloca", 0)),
    **dict.fromkeys(("_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t"), partial(_allocate, "new", 0)),
    **dict.fromkeys(("free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"), lambda call: call.access(0, is_write=True)),
    **dict.fromkeys(("memcpy", "memmove", "__memcpy_chk", "__memmove_chk"), _memcpy),
    **dict.fromkeys(("memset", "__memset_chk"), _memset),
    "memcmp": _memcmp,
    **dict.fromkeys(("printf", "fprintf", "puts", "strcmp", "strlen", "fwrite", "__cxa_atexit"), _nothing),
    **dict.fromkeys(("expect", "launder", "assume_aligned"), lambda call: call.argument(0)),
    **dict.fromkeys(("is_constant_evaluated", "constant_p"), lambda call: call.frame.values.null),
    "__atomic_load_1": partial(_load, Type.U8),
    "__cxa_guard_acquire": _acquire_guard,
    "__cxa_guard_release": lambda call: call.write(0, call.frame.values.simplifier.constant(1, 8)),
}
for _suffix, _real in (("", Type.F64), ("f", Type.F32)):
    for _name, _rounding in (("ceil", Rounding.UP), ("floor", Rounding.DOWN), ("trunc", Rounding.ZERO)):
        MODELS[_name + _suffix] = partial(_to_integral, _rounding, _real)
    for _name, _op, _count in (("sqrt", Op.FSQRT, 1), ("fmin", Op.FMIN, 2), ("fmax", Op.FMAX, 2)):
        MODELS[_name + _suffix] = partial(_operator, _op, _count, _real)
    for _function in (math.pow, math.log, math.log2, math.exp2, math.log10):
        MODELS[_function.__name__ + _suffix] = partial(_of_constants, _function, _real)
