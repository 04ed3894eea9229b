"""Stand-in textures. A trial has no images, so a fetch returns a hash of its opcode, texture and coordinates."""

import zlib
from functools import partial

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, binary, constant, read, resize
from inspector.ir.function import Function
from inspector.ir.operations import Literal, Operation, Register, iter_leaves
from inspector.lift.ptx.literals import literal_bits

_MIXER = 0x9E3779B1
_ONE = 0x3F800000  # with random fraction bits, a float from 1 to 2


def is_fetch(operation: Operation) -> bool:
    return operation.opcode.base in ("tex", "tld4") and all(r is None or r.width == 32 for r in operation.results)


def with_stand_in_textures(function: Function) -> Function:
    if not any(map(is_fetch, function.operations)):
        return function
    return function.with_semantics(partial(_lift, function))


def _lift(function: Function, operation: Operation) -> Semantics:
    semantics = function.semantics(operation)
    if not is_fetch(operation):
        return semantics
    state = constant(zlib.crc32(operation.instruction.opcode.encode()), 32)
    for leaf in (leaf for source in operation.sources for leaf in iter_leaves(source)):
        if isinstance(leaf, Register):
            state = _mix(state, resize(read(leaf), 32))
        elif isinstance(leaf, Literal) and (bits := literal_bits(leaf.text, operation.opcode.type)):
            state = _mix(state, constant(bits.value, 32))
    is_float = operation.opcode.types[0] == "f32"
    channels = ((register, _mix(state, constant(n, 32))) for n, register in enumerate(operation.results) if register)
    return Semantics(tuple((register, _texel(bits, is_float)) for register, bits in channels), guard=semantics.guard)


def _mix(state: Expr, value: Expr) -> Expr:
    return binary(Op.MUL, binary(Op.ADD, binary(Op.XOR, state, value), binary(Op.SHR, value, 15)), _MIXER)


def _texel(bits: Expr, is_float: bool) -> Expr:
    return binary(Op.OR, binary(Op.SHR, bits, 9), _ONE) if is_float else binary(Op.SHR, bits, 24)
