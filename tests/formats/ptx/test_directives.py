"""Whatever ptxas accepts is read, and takes no other statement with it."""

import pytest
from support import tool

import inspector
from inspector.formats.ptx.module import parse_ptx
from inspector.formats.ptx.outline import keep_entries, parse_outline

MODULE = """{first}
.version 9.4
.target sm_90
.address_size 64
.file 1 "k.cu"
.file 2 "k.ir"
{module}
.visible .entry k(.param .u64 out)
{header}
{{
.reg .b64 a;
{body}
ld.param.u64 a, [out];
st.global.u32 [a], 7;
ret;
}}
"""
EMBEDDED = """.nv_intermediate_source_section {
 .code_block {
  .ir_name: "TileIR"
  .sourceFileName: 2
  .source_begin
   } " /* .source_end
   .entry other() { ret; }
  .source_end
 }
}"""


def module(**parts):
    return MODULE.format(**dict.fromkeys(("first", "module", "header", "body"), "") | parts)


def accepted(text, folder):
    (folder / "k.ptx").write_text(text)
    tool("ptxas", "-arch=sm_90", "k.ptx", cwd=folder)
    return text


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("body", ".loc_intermediate 2 5 1"),
        ("body", ".loc 0x1 2U 3"),
        ("body", ".target sm_90"),
        ("body", '#line 3 "x.ptx"'),
        ("body", ".param .b32 x<2>;"),
        ("first", '# 1 "x.ptx"'),
        ("module", EMBEDDED),
        ("module", ".metadata_section { }"),
        ("module", '.file 3 "a", 0x10, 2'),
        ("module", ".visible.func f() { ret; }"),
        ("module", "/*\n.entry other() { ret; }\n*/"),
        ("header", "/* { */ .maxnreg 32"),
    ],
)
def test_a_directive_that_ptxas_accepts_leaves_the_kernel_whole(tmp_path, place, text):
    text = accepted(module(**{place: text}), tmp_path)
    (kernel,) = parse_ptx(keep_entries(text, lambda name: name == "k")).entries
    assert [instruction.opcode for instruction in kernel.instructions] == ["ld.param.u64", "st.global.u32", "ret"]
    assert [entry.symbol for entry in parse_outline(text, "k.ptx").entries] == ["k"]


def test_sizes_are_read_in_every_base_and_numbered_variables_one_by_one(tmp_path):
    text = accepted(module(module=".global .b8 a[010], b[4U], c[0b11]; .global .u32 v<2>;"), tmp_path)
    sizes = {variable.name: variable.size for variable in parse_ptx(text).variables}
    assert sizes == {"a": 8, "b": 4, "c": 3, "v0": 4, "v1": 4}


def test_spaces_in_an_opcode_and_dots_in_a_string_split_nothing(tmp_path):
    text = accepted(module(header='.pragma "a.b";', body="mov .b64 a, 1;"), tmp_path)
    (kernel,) = parse_ptx(text).entries
    assert (kernel.directives, str(kernel.instructions[0])) == (('.pragma "a.b";',), "mov.b64 a, 1;")


def test_a_position_that_is_cut_short_is_refused():
    with pytest.raises(inspector.InspectorError, match="line 12"):
        parse_ptx(module(body=".loc 1 2"))


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_line_ends_do_not_matter(tmp_path, line_end):
    (tmp_path / "k.ptx").write_text(module(first="// by hand", body="// a load"), newline=line_end)
    (target,) = inspector.inspect(tmp_path / "k.ptx").targets
    assert [kernel.symbol for kernel in target.kernels] == ["k"]
