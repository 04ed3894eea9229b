import pytest

from inspector import InspectorError
from inspector.formats.ptx.module import parameter_offsets, parse_ptx
from inspector.render.lexers import lexer_for

HEAD = ".version 9.9\n.target sm_80, debug\n.address_size 64\n"


def body(text):
    return [str(statement) for statement in parse_ptx(f"{HEAD}.entry k() {{ {text} }}").functions[0].body]


def test_a_line_is_not_a_statement():
    text = "{ .reg .pred p; L1: setp.eq.u32 p, a, 0; @!p bra L1; { mov.b64 {a, b}, c; } /* ; } */ L2: }"
    assert body(text) == [
        *("{", ".reg .pred p;", "L1:", "setp.eq.u32 p, a, 0;", "@!p bra L1;"),
        *("{", "mov.b64 {a, b}, c;", "}", "L2:", "}"),
    ]


def test_unknown_opcodes_and_odd_operands_pass_through():
    text = "warp9.go.cta_group::1.b32 %r5|%p1,\n[ %rd6, {%r9, %r10} ]; // } ;\n"
    (instruction,) = parse_ptx(f"{HEAD}.entry k() {{ {text} }}").functions[0].instructions
    assert (instruction.opcode, instruction.operands) == (
        "warp9.go.cta_group::1.b32",
        ("%r5|%p1", "[ %rd6, {%r9, %r10} ]"),
    )


def test_a_call_prototype_is_no_label():
    assert len(body("prototype_0 : .callprototype (.param .b32 _) _ (.param .b32 _);")) == 1


def test_a_declaration_is_not_a_second_function():
    module = parse_ptx(
        f"{HEAD}.entry k();\n.extern .func (.param .b32 r) ext(.param .b64 a)\n;\n"
        ".visible .entry k()\n.maxntid 256, 1, 1\n.minnctapersm 2\n{ ret; }\n.section .debug_loc { }"
    )
    assert [(f.symbol, f.directives) for f in module.functions] == [("k", (".maxntid 256, 1, 1", ".minnctapersm 2"))]
    assert [f.symbol for f in module.prototypes] == ["ext"]


def test_variables_have_their_sizes_and_strings_their_text():
    module = parse_ptx(
        f"{HEAD}.global .align 1 .b8 $str[4] = {{104, 105, 10}};\n.const .b8 table[2] = {{65, 66}};\n"
        ".extern .shared .align 16 .b8 pool[];\n.common .global .v2 .f32 a, b[3][2];\n.global .u64 p = generic(a);"
    )
    assert [(v.name, v.size, v.string) for v in module.variables] == [
        *(("$str", 4, "hi\n"), ("table", 2, None), ("pool", None, None)),
        *(("a", 8, None), ("b", 48, None), ("p", 8, None)),
    ]


def test_parameters_are_packed_at_their_alignments():
    text = ".entry k(.param .u8 a, .param .u64 .ptr .global .align 1 b, .param .u16 c, .param .align 16 .b8 d[16]) {}"
    assert parameter_offsets(parse_ptx(HEAD + text).functions[0].parameters) == [0, 8, 16, 32]


def test_an_inline_chain_reaches_the_outermost_call():
    (instruction,) = (
        parse_ptx(
            f"{HEAD}.entry k() {{ .loc 1 9 1\n.loc 1 5 2, function_name $L__info_string0, inlined_at 1 9 1\n"
            ".loc 2 7 3, function_name $L__info_string1, inlined_at 1 5 2\nret; }\n"
            '.file 1 "a/../caf\\303\\251.cu"\n.file 2 "h.h"\n'
            ".section .debug_str {\n$L__info_string0:\n.b8 102,0\n$L__info_string1:\n.b8 103\n.b8 104,0\n}"
        )
        .functions[0]
        .instructions
    )
    chain = [(str(frame.at), frame.function) for frame in instruction.origin]
    assert chain == [("h.h:7", "gh"), ("café.cu:5", "f"), ("café.cu:9", None)]


@pytest.mark.parametrize(
    ("text", "place"), [(f"{HEAD}.entry k() {{\n\nret", "line 6"), ("hello", "line 1"), ("", "line 1")]
)
def test_what_is_not_ptx_is_refused_with_its_line(text, place):
    with pytest.raises(InspectorError, match=f"k.ptx: {place}: expected"):
        parse_ptx(text, "k.ptx")


def test_the_lexer_takes_guards_bars_and_double_colons():
    tokens = [text for _, text in lexer_for("ptx").get_tokens("@!%p1 ld.global.L2::128B.f32 %r5|%p2, 0f3F800000;")]
    assert {"@!%p1", "ld.global.L2::128B.f32", "0f3F800000"} <= set(tokens)
