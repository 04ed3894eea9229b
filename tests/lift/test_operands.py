"""Which registers an instruction sets, and which it uses."""

import pytest

from inspector.formats.ptx.module import parse_ptx
from inspector.formats.sass import parse_sass
from inspector.lift.functions import lift_function

PTX = """.version 8.0
.target sm_80
.entry k() {{
.reg .pred %p<2>; .reg .f32 %f<3>; .reg .b32 %r<3>; .reg .b64 %rd<2>;
{}
}}"""
OPERANDS = [
    ("IMAD.WIDE R4, R6, R7, R8;", "R4 R5", "R6 R7 R8 R9"),
    ("@!P0 STG.E.64 desc[UR4][R2.64+0x8], R6;", "", "P0 UR4 UR5 R2 R3 R6 R7"),
    ("LDS.128 R4, [R0];", "R4 R5 R6 R7", "R0"),
    ("IADD3 R2, P0, R4, R5, RZ;", "R2 P0", "R4 R5"),
    ("ISETP.GE.OR P0, PT, R0, R1, P2;", "P0", "R0 R1 P2"),
    ("SHFL.DOWN PT, R3, R2, 0x1, 0x1f;", "R3", "R2"),
    ("F2F.F32.F64 R1, R2;", "R1", "R2 R3"),
    ("LDG.E.SYS R0, [R2];", "R0", "R2 R3"),
    ("ld.global.v2.f32 {%f1, %f2}, [%rd1+8];", "%f1 %f2", "%rd1"),
    ("shfl.sync.down.b32 %r1|%p1, %r2, 1, 31, -1;", "%r1 %p1", "%r2"),
    ("bar.sync %r1;", "", "%r1"),
]


@pytest.mark.parametrize(("text", "sets", "uses"), OPERANDS)
def test_results_and_register_pairs_are_told_from_inputs(text, sets, uses):
    routines = (
        parse_ptx(PTX.format(text), "a test").functions
        if "%" in text
        else parse_sass(f".section .text.k\n/*0000*/ {text}")
    )
    (operation,) = lift_function(routines[0]).operations
    assert [register.name for register in operation.results if register] == sets.split()
    assert [register.name for register in operation.uses] == uses.split()
