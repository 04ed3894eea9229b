"""The three forms of each operator agree. What they must compute is in the conformance table."""

import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.arithmetic.scalar import SCALAR_NAMESPACE, fold, scalar_source
from inspector.ir.arithmetic.vector import vector_function
from inspector.ir.expr import Conversion, Expr, Op, Rounding, constant, special
from inspector.ir.types import Type

INTEGERS = [member for member in Type if not member.is_float]
FLOATS = [Type.F16, Type.BF16, Type.F32, Type.F64]
BINARY = "add sub mul mulhi div rem min max and or xor"
LANES = 120


def node(op, bits, widths, operand_type=None, attribute=None):
    return Expr(Op(op), bits, tuple(special("x", width) for width in widths), operand_type, attribute)


def integer_nodes():
    for kind in INTEGERS:
        bits = kind.bits
        yield from (node(op, bits, [bits] * 2, kind) for op in BINARY.split())
        yield from (node(op, bits, [bits], kind) for op in ("popc", "clz", "brev"))
        yield from (node(op, 1, [bits] * 2, kind) for op in ("eq", "ne", "lt", "le"))
        yield from (node(op, bits, [bits, other], kind) for op in ("shl", "shr") for other in (8, 32, 64))
        yield from (node("resize", other, [bits], kind) for other in DTYPES if other != bits)
        yield node("select", bits, [1, bits, bits])
    yield from (node("concat", 2 * bits, [bits] * 2) for bits in (8, 16, 32))


def float_nodes():
    for kind in FLOATS:
        bits = kind.bits
        yield from (node(op, 1, [bits] * 2, kind) for op in ("eq", "ne", "lt", "le"))
        yield from (node(op, bits, [bits] * 2, kind) for op in ("fmin", "fmax"))
        yield from (node(op, bits, [bits], kind) for op in ("fneg", "fabs", "flush"))
        for op, count in {"fadd": 2, "fsub": 2, "fmul": 2, "fdiv": 2, "fma": 3, "fsqrt": 1, "fround": 1}.items():
            yield from (node(op, bits, [bits] * count, kind, mode) for mode in (Rounding.NEAREST, Rounding.DOWN))
        for other in (Type.S32, Type.U64, Type.F32):
            yield node("convert", other.bits, [bits], kind, Conversion(other))
            yield node("convert", bits, [other.bits], other, Conversion(kind))


def sample(random, bits):
    """Edge values, small numbers, random bits, and values with few significant bits, which round to ties."""
    top = 1 << (bits - 1)
    edges = np.array([0, 1, top, top - 1, 2 * top - 1], np.uint64)
    anything = random.integers(0, 2 * top, LANES, np.uint64)
    kinds = [random.choice(edges, LANES), anything % 70, anything, anything >> (bits // 2) << (bits // 2)]
    return (np.choose(random.integers(0, 4, LANES), kinds) & (2 * top - 1)).astype(DTYPES[bits])


@pytest.mark.parametrize("nodes", [integer_nodes, float_nodes])
@np.errstate(all="ignore")
def test_arrays_scalars_and_generated_source_agree(nodes):
    random = np.random.default_rng(1)
    for each in nodes():
        operands = [sample(random, operand.bits) for operand in each.operands]
        for operand in operands:
            operand.flags.writeable = False
        function = vector_function(each)
        lanes = function(*operands)
        assert lanes.dtype == DTYPES[each.bits], each
        names = "abc"[: len(operands)]
        generated = eval(f"lambda {','.join(names)}: {scalar_source(each, names)}", dict(SCALAR_NAMESPACE))
        for lane, expected in enumerate(lanes.tolist()):
            values = [int(operand[lane]) for operand in operands]
            if each.type is Type.F64 and sum(np.isnan(x[lane].view("f8")) for x in operands) > 1:
                continue  # which NaN's payload survives is not defined
            assert generated(*values) == fold(each, values) == expected, (each, values)
        for lane, is_scalar in product(range(3), product((False, True), repeat=len(operands))):
            mixed = function(*(x[lane] if scalar else x for x, scalar in zip(operands, is_scalar, strict=True)))
            assert mixed.dtype == lanes.dtype and (isinstance(mixed, np.generic) or not all(is_scalar)), each
            assert np.broadcast_to(mixed, LANES)[lane] == lanes[lane] or each.type is Type.F64, each


def test_a_shift_by_a_constant_has_the_same_value():
    for distance in (0, 5, 32, 2**31):
        shift = Expr(Op.SHL, 32, (special("x"), constant(distance, 32)), Type.U32)
        assert eval(scalar_source(shift, ["0x80000003", str(distance)])) == fold(shift, [0x80000003, distance])


@np.errstate(all="ignore")
def test_fma_rounds_once():
    # (1 + 2^-12)^2 = 1 + 2^-11 + 2^-24 is halfway between two floats, and adding 2^-80 puts it above the tie.
    operands = np.array([[1 + 2**-12], [1 + 2**-12], [2**-80]], np.float32).view(np.uint32)
    expected = np.float32(1 + 2**-11 + 2**-23).view(np.uint32)
    fma = node("fma", 32, [32] * 3, Type.F32, Rounding.NEAREST)
    assert vector_function(fma)(*operands)[0] == fold(fma, operands.ravel().tolist()) == expected


def test_expressions_do_not_import_numpy():
    check = "import sys, inspector.ir.expr; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
