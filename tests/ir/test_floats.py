"""Floating-point rules against bit patterns that follow from IEEE 754 and the PTX manual."""

import pytest

from inspector.ir.evaluator.floats import float_rule
from inspector.lift.ptx.opcodes import parse_opcode

ONE, THREE, NAN, INFINITY, SIGN = 0x3F800000, 0x40400000, 0x7FFFFFFF, 0x7F800000, 0x80000000


@pytest.mark.parametrize(
    ("opcode", "sources", "result"),
    [
        ("div.rn.f32", (ONE, THREE), 0x3EAAAAAB),
        ("div.rz.f32", (ONE, THREE), 0x3EAAAAAA),
        ("div.rm.f32", (ONE | SIGN, THREE), 0xBEAAAAAB),
        ("div.rp.f32", (ONE | SIGN, THREE), 0xBEAAAAAA),
        ("div.rn.f32", (ONE, SIGN), INFINITY | SIGN),
        ("div.rz.f32", (0, 0), NAN),
        ("add.rp.f32", (ONE, 1), ONE + 1),
        ("mul.rz.f32", (INFINITY - 1, THREE), INFINITY - 1),
        ("mul.f32", (INFINITY - 1, THREE), INFINITY),
        ("add.f32", (1, 1), 2),
        ("add.ftz.f32", (1, 1), 0),
        ("add.sat.f32", (ONE, THREE), ONE),
        ("fma.rn.f32", (ONE + 1, ONE + 1, ONE + 2 | SIGN), 0x28800000),
        ("fma.rn.f64", (0x3FF << 52 | 1, 0x3FF << 52 | 1, 0xBFF << 52 | 2), 1023 - 104 << 52),
        ("add.f16x2", (0x3C004000, 0x3C003C00), 0x40004200),
        ("min.f32", (NAN, THREE), THREE),
        ("min.f32", (0, SIGN), SIGN),
        ("max.f32", (ONE, THREE, 0), THREE),
        ("sqrt.rn.f32", (ONE | SIGN,), NAN),
        ("setp.ne.f32", (NAN, ONE), 0),
        ("setp.geu.f32", (NAN, ONE), 1),
        ("cvt.rzi.s32.f32", (0xC0600000,), 0xFFFFFFFD),
        ("cvt.rni.s32.f32", (0x40200000,), 2),
        ("cvt.rzi.u32.f32", (INFINITY,), 0xFFFFFFFF),
        ("cvt.rmi.f32.f32", (0x40600000,), THREE),
        ("cvt.rn.f32.s32", (0xFFFFFFFF,), ONE | SIGN),
        ("cvt.rn.f32.u32", (0xFFFFFFFF,), 0x4F800000),
        ("cvt.rn.bf16.f32", (0x3F818000,), 0x3F82),
        ("cvt.rn.f16x2.f32", (ONE, THREE), 0x3C004200),
    ],
)
def test_a_rule_gives_the_standard_bits(opcode, sources, result):
    assert float_rule(parse_opcode(opcode))(*sources) == result


def test_an_approximation_is_at_most_a_step_off_and_exact_for_round_numbers():
    exact, rough = (float_rule(parse_opcode(f"sqrt.{kind}.f32")) for kind in ("rn", "approx"))
    assert {abs(exact(bits) - rough(bits)) for bits in range(ONE + 1, ONE + 200)} == {0, 1}
    assert all(exact(bits) == rough(bits) for bits in range(ONE, THREE, 1 << 16))
