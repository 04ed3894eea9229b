"""Each SASS opcode is what ptxas 13.4 makes of the PTX beside it, so the two must say the same."""

import pytest

from inspector.reference.instructions import explain

FORMS = [
    ("mma.m16n8k16.f32.f16.f16.f32", "HMMA.16816.F32", "16×16 halves times 16×8 halves, accumulated in 16×8 floats"),
    ("mma.m16n8k8.f16.f16.f16.f16", "HMMA.1688.F16", "16×8 halves times 8×8 halves, accumulated in 16×8 halves"),
    ("mma.m16n8k4.f32.tf32.tf32.f32", "HMMA.1684.F32.TF32", "16×4 TF32 floats times 4×8 TF32 floats, accumulated in"),
    ("mma.m8n8k16.s32.s8.u8.s32", "IMMA.8816.S8.U8", "8×16 signed 8-bit integers times 16×8 unsigned 8-bit"),
    ("mma.m8n8k4.f64.f64.f64.f64", "DMMA.884", "8×4 doubles times 4×8 doubles, accumulated in 8×8 doubles"),
    ("mma.m8n8k128.s32.b1.b1.s32.xor.popc", "BMMA.88128.XOR.POPC", "128×8 bits, accumulated in 8×8 signed 32-bit"),
    ("mma.m16n8k32.f32.e4m3.e5m2.f32", "QMMA.16832.F32.E4M3.E5M2", "E4M3 floats times 32×8 8-bit E5M2 floats"),
    ("wgmma.mma_async.m64n8k16.f32.bf16.bf16", "HGMMA.64x8x16.F32.BF16", "64×16 bfloat16s times 16×8 bfloat16s"),
    ("wgmma.mma_async.m64n8k32.s32.u8.s8", "IGMMA.64x8x32.U8.S8", "64×32 unsigned 8-bit integers times 32×8 signed"),
    ("cp.async.bulk.tensor.3d.shared::cluster.global.im2col", "UTMALDG.3D.IM2COL", "in three dimensions, in im2col"),
    ("tcgen05.st.16x256b.x1.b32", "STTM.16dp256bit", "16 lanes by 256 bits"),
    ("tcgen05.mma.cta_group::2.kind::tf32", "UTCHMMA.2CTA", "for a pair of blocks"),
]


@pytest.mark.parametrize(("ptx", "sass", "words"), FORMS)
def test_both_levels_name_the_shape_and_the_types(ptx, sass, words):
    for sentence in (explain(ptx).sentence, explain(sass, "sass").sentence):
        assert words in sentence
        assert "not decoded" not in sentence


def test_layouts_and_an_addend_of_another_type_are_named():
    sentence = explain("wmma.mma.sync.aligned.row.col.m32n8k16.f32.f16").sentence
    assert sentence.endswith(
        "32×16 halves (row-major) times 16×8 halves (column-major), accumulated from halves in 32×8 floats."
    )
    assert "column-major" in explain("wmma.load.b.sync.aligned.col.m16n16k16.global.f16").sentence


def test_a_form_whose_types_are_not_understood_gets_no_shape():
    assert "×" not in explain("HMMA.884.F32.F32.STEP0", "sass").sentence
