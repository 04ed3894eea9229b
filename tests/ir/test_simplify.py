"""The simplifier, its ranges and the printer, against direct evaluation and against a C++ compiler."""

import pickle
import random
import struct
import subprocess
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.ir.arithmetic.scalar import fold
from inspector.ir.expr import Op, binary, compare, constant, float_constant, resize, select, special, symbol, symbols
from inspector.ir.printer import format_expression, format_float
from inspector.ir.ranges import range_of, type_range
from inspector.ir.simplify import Simplifier, substitute
from inspector.ir.sums import terms_of, to_signed
from inspector.ir.types import Type, integer_type

N, U = symbol("n", Type.S32), symbol("u", Type.U32)
SMALL, OFFSET = symbol("small", Type.U32, 1, 1024), symbol("offset", Type.S32, -8, 8)
SIZE, BYTE = symbol("size", Type.U64), symbol("byte", Type.U8)
LEAVES = [N, U, SMALL, OFFSET, SIZE, BYTE]
CONSTANTS = [0, 1, 2, 3, 7, 31, 255, 256, -1, -4, 2**31]
OPERATORS = [Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.REM, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.SHR]


def simplify(expression):
    return Simplifier().simplify(expression)


def random_expression(rng, bits, depth):
    choice, is_signed = rng.random(), rng.random() < 0.5
    if bits == 1 and choice < 0.3 and depth > 0:
        return binary(rng.choice([Op.AND, Op.OR]), *(random_expression(rng, 1, depth - 1) for _ in "ab"))
    if bits == 1:
        width = rng.choice([32, 64])
        sides = (random_expression(rng, width, depth - 1) for _ in "ab")
        return compare(rng.choice([Op.EQ, Op.NE, Op.LT, Op.LE]), *sides, integer_type(width, is_signed))
    if depth <= 0:
        return constant(rng.choice(CONSTANTS), bits) if choice < 0.3 else resize(rng.choice(LEAVES), bits, is_signed)
    if choice < 0.2:
        source = random_expression(rng, rng.choice([1, 8, 32, 64]), depth - 1)
        return resize(source, bits, is_signed and source.bits > 1)
    left, right = (random_expression(rng, bits, depth - rng.choice([1, 1, 2])) for _ in "ab")
    if choice < 0.3:
        return select(random_expression(rng, 1, depth - 1), left, right)
    op = rng.choice(OPERATORS)
    if op in (Op.SHL, Op.SHR):
        right = binary(Op.AND, right, 7)
    elif op in (Op.DIV, Op.REM):
        right = binary(Op.ADD, binary(Op.AND, right, 63), 1)
    return binary(op, left, right, is_signed)


def random_inputs(rng):
    inputs = {}
    for leaf in LEAVES:
        low, high = leaf.bounds or type_range(leaf.bits, leaf.is_signed)
        inputs[leaf] = rng.choice([low, high, rng.randint(low, high), rng.randint(max(low, -9), min(high, 9))])
    return inputs


def evaluate(node, inputs):
    if not node.operands:
        return inputs.get(node, node.value) % (1 << node.bits)
    return fold(node, [evaluate(operand, inputs) for operand in node.operands])


@cache
def random_expressions():
    rng = random.Random(1)
    return [random_expression(rng, rng.choice([1, 32, 64]), 3) for _ in range(600)]


def test_a_simplified_expression_has_the_same_value_and_stays_in_its_range():
    rng = random.Random(2)
    for expression in random_expressions():
        simple = simplify(expression)
        for inputs in (random_inputs(rng) for _ in range(4)):
            expected = evaluate(expression, inputs)
            assert substitute(simple, {leaf: constant(v, leaf.bits) for leaf, v in inputs.items()}).value == expected
            for is_signed, value in ((False, expected), (True, to_signed(expected, simple.bits))):
                low, high = range_of(simple, is_signed)
                assert low <= value <= high


@pytest.mark.full
def test_the_printed_text_computes_the_same_in_cpp(tmp_path):
    """The printer assumes that signed arithmetic does not overflow, so `n` stays small."""
    inputs = {N: -7, U: 0xFFFFFFF0, SMALL: 1000, OFFSET: -3, SIZE: 2**63 + 5, BYTE: 200}
    printed = [(e, text) for e in random_expressions() if (text := format_expression(simplify(e), limit=400))]
    source = tmp_path / "printed.cpp"
    source.write_text(
        "#include <cstdio>\n#define min(a, b) ((a) < (b) ? (a) : (b))\n#define max(a, b) ((a) < (b) ? (b) : (a))\n"
        "int n = -7, offset = -3; unsigned u = 0xFFFFFFF0, small = 1000; size_t size = (1ul << 63) + 5;\n"
        "unsigned char byte = 200; int main() {\n"
        + "".join(f'printf("%lu\\n", (size_t)({text}));\n' for _, text in printed)
        + "}"
    )
    subprocess.run(["g++", "-w", "-fwrapv", source, "-o", tmp_path / "printed"], check=True)
    answers = subprocess.run(tmp_path / "printed", capture_output=True, check=True).stdout.split()
    assert len(printed) > 550
    pairs = zip(printed, map(int, answers), strict=True)
    assert [text for (e, text), answer in pairs if answer % (1 << e.bits) != evaluate(e, inputs)] == []


def test_regrouped_arithmetic_is_one_node():
    simplifier = Simplifier()
    product = simplifier.simplify(binary(Op.MUL, binary(Op.ADD, N, U), 4))
    assert simplifier.simplify(binary(Op.ADD, binary(Op.SHL, U, 2), binary(Op.MUL, N, 4))) is product
    assert terms_of(product) == {(N,): 4, (U,): 4}
    assert simplify(binary(Op.SUB, binary(Op.ADD, N, U), N)) == U


def test_ranges_settle_comparisons():
    blocks = binary(Op.DIV, binary(Op.ADD, SMALL, 255), 256)
    assert range_of(simplify(blocks)) == (1, 4)
    assert simplify(compare(Op.LE, blocks, 4)).value == 1
    assert simplify(compare(Op.LE, blocks, 3)).value is None
    assert simplify(compare(Op.LT, special("tid.x"), 1024)).value == 1


def test_a_division_by_zero_is_not_folded():
    assert simplify(binary(Op.DIV, constant(1, 32), 0)).value is None


def test_a_deep_shared_graph_takes_linear_time():
    value = N
    for _ in range(5000):
        value = binary(Op.XOR, binary(Op.SHR, value, 3), value)
    assert symbols(simplify(value)) == [N]
    assert substitute(value, {N: constant(0, 32)}).value == 0
    assert format_expression(simplify(value)) is None


def test_an_expression_survives_pickling():
    blocks = pickle.loads(pickle.dumps(simplify(binary(Op.DIV, binary(Op.ADD, N, 255), 256, is_signed=True))))
    assert format_expression(blocks) == "(n + 255) / 256"
    assert substitute(blocks, {N: constant(1000, 32)}).value == 4


def test_the_printer_casts_only_where_the_value_depends_on_it():
    assert format_expression(simplify(compare(Op.LT, SMALL, U, Type.U32))) == "small < u"
    assert format_expression(simplify(compare(Op.LT, SMALL, N, Type.S32))) == "(int)small < n"
    assert format_expression(simplify(binary(Op.MUL, resize(U, 64), 4))) == "(size_t)u * 4"
    assert format_expression(simplify(binary(Op.MUL, resize(SMALL, 64), 4))) == "small * 4"


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_a_float_literal_reads_back_as_the_same_bits(number):
    text = format_float(float_constant(number, Type.F32))
    assert struct.pack(">f", float(text.removesuffix("f"))) == struct.pack(">f", number)


def test_float_literals_are_as_short_as_people_write_them():
    literals = constant(0x3DCCCCCD, 32), constant(0xC004 << 48, 64), constant(0xFF800000, 32)
    assert list(map(format_float, literals)) == ["0.1f", "-2.5", "-INFINITY"]
