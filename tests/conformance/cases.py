"""Every opcode that the simulator supports, with each combination of modifiers.

The products below also spell forms that PTX lacks. The recording leaves out those that ptxas rejects.
"""

from itertools import product

from conformance.kernels import Case, element_of, width_of

INTEGERS = "s16|s32|s64|u16|u32|u64"
HALVES = "f16|bf16|f16x2|bf16x2"
ROUNDINGS = "rn|rz|rm|rp"
FLOAT_TESTS = "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"
ALL = "0xffffffff"

# An opcode, in which `|` separates choices and an empty choice leaves the part out; then the types of its result and
# of its sources. T is its last type, D its first, and W is twice as wide as T.
PLAIN = f"""
add|sub.|sat.{INTEGERS}|s16x2|u16x2                  T T T
mul.lo|hi.{INTEGERS}                                 T T T
mul.wide.s16|u16|s32|u32                             W T T
mad.lo|hi.|sat.{INTEGERS}                            T T T T
mad.wide.s16|u16|s32|u32                             W T T W
mul24.lo|hi.s32|u32                                  T T T
mad24.lo|hi.|sat.s32|u32                             T T T T
sad.{INTEGERS}                                       T T T T
div|rem.{INTEGERS}                                   T T T
abs|neg.s16|s32|s64                                  T T
min|max.|relu.{INTEGERS}|s16x2|u16x2                 T T T
popc|clz.b32|b64                                     u32 T
bfind.|shiftamt.s32|u32|s64|u64                      u32 T
brev.b32|b64                                         T T
bfe.s32|u32|s64|u64                                  T T u32 u32
bfi.b32|b64                                          T T T u32 u32
szext.clamp|wrap.s32|u32                             T T u32
bmsk.clamp|wrap.b32                                  T T T
dp4a.s32|u32.s32|u32                                 T T T T
dp2a.lo|hi.s32|u32.s32|u32                           T T T T
and|or|xor.pred|b16|b32|b64                          T T T
not|cnot|mov.pred|b16|b32|b64                        T T
shl|shr.b16|b32|b64|{INTEGERS}                       T T u32
shf.l|r.clamp|wrap.b32                               T T T T
prmt.b32.|f4e|b4e|rc8|ecl|ecr|rc16                   b32 b32 b32 b32
selp.b16|s32|u64|f32|f64                             T T T pred
slct.|ftz.b16|u32|f64.s32|f32                        D D D T
setp.eq|ne|lt|le|gt|ge|lo|ls|hi|hs.{INTEGERS}        pred T T
setp.{FLOAT_TESTS}.|ftz.f16|bf16|f32|f64             pred T T
set.lt|neu.|ftz.u16|s32|f32|{HALVES}.s32|u64|f32|f64|{HALVES}  D T T
set.ge.and|or|xor.u32|f32.s32|f32|f16x2              D T T pred
testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64  pred T
copysign.f32|f64                                     T T T
add|sub|mul.|{ROUNDINGS}.|ftz.|sat.f32|f64|{HALVES}  T T T
fma.{ROUNDINGS}.|ftz.|sat.f32|f64                    T T T T
fma.rn.|ftz.|sat|relu.{HALVES}                       T T T T
mad.rn|rm.|ftz.f32|f64                               T T T T
div.{ROUNDINGS}|approx|full.|ftz.f32|f64             T T T
rcp|sqrt.{ROUNDINGS}|approx.|ftz.f32|f64             T T
rsqrt|sin|cos|lg2|ex2|tanh.approx.|ftz.f32|f64|{HALVES}  T T
abs|neg.|ftz.f32|f64|{HALVES}                        T T
min|max.|ftz.|NaN.|xorsign+abs.f32|f64|{HALVES}      T T T
cvt.|sat.s8|u8|{INTEGERS}.s8|u8|{INTEGERS}           D T
cvt.{ROUNDINGS}.f16|bf16|f32|f64.s8|u8|{INTEGERS}    D T
cvt.rn.ftz|sat.f16|f32|f64.s32|u64                   D T
cvt.rni|rzi|rmi|rpi.|ftz.s8|u8|{INTEGERS}.f16|bf16|f32|f64  D T
cvt.rzi.sat.s8|u32|s64.f32|f64                       D T
cvt.|{ROUNDINGS}|rni|rzi|rmi|rpi.|ftz.|sat.f16|bf16|f32|f64.f16|bf16|f32|f64  D T
cvt.rn|rz|rna.|relu.|satfinite.f16|bf16|tf32.f32     D T
cvt.rn|rz.|relu.|satfinite.f16x2|bf16x2|e4m3x2|e5m2x2.f32  D T T
cvt.rn.|relu.|satfinite.f16x2|e4m3x2|e5m2x2.f16x2|e4m3x2|e5m2x2  D T
cvt.pack.sat.u16|s16.s32                             u32 T T
cvt.pack.sat.u8|s8.s32.b32                           u32 s32 s32 b32
"""


def spell(pattern):
    for parts in product(*(part.split("|") for part in pattern.split("."))):
        yield ".".join(filter(None, parts)).replace("+", ".")


def names(letter, count, start=0):
    return ", ".join(f"{letter}{n}" for n in range(start, start + count))


def braced(letter, count, start=0):
    return "{" + names(letter, count, start) + "}"


def type_of(opcode):
    return opcode.rpartition(".")[2]


def case(name, outputs, inputs, body, **options):
    return Case(name, tuple(outputs.split()), tuple(inputs.split()), body, **options)


def plain_cases():
    for pattern, *operands in map(str.split, PLAIN.strip().splitlines()):
        for opcode in spell(pattern):
            *_, first, last = opcode.split(".")
            named = {"T": last, "D": first, "W": f"b{2 * width_of(last)}" if "W" in operands else ""}
            result, *sources = (named.get(operand, operand) for operand in operands)
            yield Case(opcode, (result,), tuple(sources), f"{opcode} d0, {names('a', len(sources))};")


def compound_cases():
    """Instructions with constants, several results or a carry."""
    for table in (0x00, 0x1E, 0x33, 0x80, 0x96, 0xB8, 0xCA, 0xE8, 0xF8, 0xFF):
        yield case(f"lop3.b32 {table:#x}", "b32", "b32 b32 b32", f"lop3.b32 d0, a0, a1, a2, {table};")
    for opcode in spell("lop3.and|or.b32"):
        yield case(opcode, "b32 pred", "b32 b32 b32 pred", f"{opcode} d0|d1, a0, a1, a2, 0x80, a3;")
    for selector in (0x0123, 0x5140, 0x9BA8):
        yield case(f"prmt.b32 {selector:#x}", "b32", "b32 b32", f"prmt.b32 d0, a0, a1, {selector};")
    for opcode in spell("setp.lt.and|or|xor.s32|f32|f16x2|bf16x2"):
        kind = type_of(opcode)
        yield case(opcode, "pred pred", f"{kind} {kind} pred", f"{opcode} d0|d1, a0, a1, !a2;")
    for whole, part in (("b32", "b16"), ("b64", "b32"), ("b64", "b16")):
        count = width_of(whole) // width_of(part)
        parts = f"{part} " * count
        yield case(f"mov.{whole} from {part}", whole, parts, f"mov.{whole} d0, {braced('a', count)};")
        yield case(f"mov.{whole} to {part}", parts, whole, f"mov.{whole} {braced('d', count)}, a0;")
    for kind, first, second in product(
        ("u32", "s32", "u64", "s64"), ("add.cc", "sub.cc", "mad.lo.cc", "mad.hi.cc"), spell("addc|subc|madc.|lo|hi.cc")
    ):
        steps = [f"{first}.{kind} d0, a0, a1" + ", a2" * first.startswith("mad")]
        steps += [f"{second}.{kind} d1, a2, a3" + ", a0" * second.startswith("mad"), "addc.u32 d2, 0, 0;"]
        if kind[0] == "u" or "hi" in first + second:
            yield case(f"{first}.{kind} {second}", f"{kind} {kind} u32", f"{kind} " * 4, "; ".join(steps), threads=96)


def fusion_cases():
    """Whether ptxas fuses a multiplication into an addition shows in the last bit."""
    forms = {
        "one use": "mul t, a0, a1; add d0, t, a2",
        "subtracted": "mul t, a0, a1; sub d0, a2, t",
        "subtracted from": "mul t, a0, a1; sub d0, t, a2",
        "negated and copied": "mul t, a0, a1; neg u, t; mov v, u; add d0, v, a2",
        "two products": "mul t, a0, a1; mul u, a2, a3; sub d0, u, t",
        "two uses": "mul t, a0, a1; add d0, t, a2; add d1, a3, t",
        "shared product": "mul t, a0, a1; mul u, a2, a3; add d0, t, u; add d1, t, a3",
        "also stored": "mul d1, a0, a1; add d0, d1, a2",
        "rounded": "mul t, a0, a1; add.rn d0, t, a2",
        "doubled": "mul t, a0, a1; add d0, t, t",
    }
    for (name, form), kind in product(forms.items(), ("f32", "ftz.f32", "f64", "f16x2")):
        bits, body = f"b{width_of(type_of(kind))}", ""
        for opcode, _, operands in (step.strip().partition(" ") for step in form.split(";")):
            body += f"{opcode}.{bits if opcode == 'mov' else kind} {operands};"
        outputs = f"{type_of(kind)} " * (1 + ("d1" in form))
        yield case(
            f"fusion of {kind}: {name}", outputs, f"~{type_of(kind)} " * 4, f".reg .{bits} t, u, v; {body}", threads=64
        )


def memory_cases():
    """Each thread has 16 bytes of shared memory. In global memory it uses its last output."""
    shared = "mad.lo.u32 %word0, %index, 16, %tile;"
    for opcode in spell("ld.shared.s8|u8|s16|u16|s32|u32"):
        yield case(opcode, "b64", "b64", f"{shared} st.shared.b64 [%word0], a0; {opcode} d0, [%word0+4];", threads=64)
    body = f"{shared} st.shared.v4.b32 [%word0], {braced('a', 4)}; ld.shared.v2.b64 {{d0, d1}}, [%word0];"
    yield case("st.shared.v4.b32", "b64 b64", "b32 " * 4, body, threads=64)
    operations = "add|min|max|and|or|xor|inc|dec|exch|cas.|noftz"
    for opcode in spell(f"atom|red.global|shared|.{operations}.b16|b32|b64|u32|s32|u64|s64|f32|f64|{HALVES}"):
        kind, is_global, is_shared = type_of(opcode), ".global" in opcode, ".shared" in opcode
        if not is_global and not is_shared and (opcode[0] == "r" or kind[0] != "f"):
            continue
        place, plain = ("[%word0]", "shared") if is_shared else ("[%own]", "global")
        plain += f".b{width_of(kind)}"
        operands = ", ".join(["d1"] * (opcode[0] == "a") + [place, "a1"] + ["a2"] * (".cas" in opcode))
        body = f"{shared} st.{plain} {place}, a0; {opcode} {operands}; ld.{plain} d0, {place};"
        yield case(opcode, f"{kind} " * (1 + (opcode[0] == "a")), f"{kind} " * (2 + (".cas" in opcode)), body)
    for opcode in spell("atom.global.add|min|max.|noftz.v2.f32|f16|bf16|f16x2"):
        kind = type_of(opcode)
        plain = f"global.v2.b{width_of(kind)}"
        body = f"st.{plain} [%own], {{a0, a2}}; {opcode} {{d2, d3}}, [%own], {{a1, a3}}; ld.{plain} {{d0, d1}}, [%own];"
        yield case(opcode, f"{kind} " * 4, f"{kind} " * 4, body + "st.global.b64 [%own], 0;")
    body = (
        "st.shared.b32 [%tile], 0; bar.sync 0; red.shared.add.u32 [%tile], a0; bar.sync 0; ld.shared.b32 d0, [%tile];"
    )
    yield case("red.shared.add.u32 contended", "u32", "u32", body)
    for mode, size in (("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)):
        start = f"{shared} st.shared.v2.b64 [%word0], {{a0, a0}}; and.b64 %wide0, %given, -16;"
        copy, end = f"cp.async.{mode}.shared.global [%word0], [%wide0], {size}", "cp.async.wait_all;"
        end += "ld.shared.v2.b64 {d0, d1}, [%word0];"
        endings = {"": ";", " partly": ", %word1;", " ignoring": ", a2;"}
        for name, ending in endings.items():
            body = f"{start} rem.u32 %word1, a1, {size + 1}; {copy}{ending} {end}"
            yield case(f"cp.async.{mode} {size}{name}", "b64 b64", "b64 u32 pred", body, threads=64)


def control_cases():
    body = """and.b32 %word0, a0, 1; table: .branchtargets even, odd; brx.idx %word0, table;
        even: add.u32 d0, a0, 7; bra end; odd: not.b32 d0, a0; end:"""
    yield case("brx.idx", "b32", "b32", body, threads=64)
    body = "cvt.u64.u32 %wide0, %tile; cvta.shared.u64 %wide0, %wide0; selp.b64 %wide0, %wide0, %own, a0;"
    body += "isspacep.shared d0, %wide0; isspacep.global d1, %wide0; isspacep.local d2, %wide0;"
    yield case("isspacep", "pred pred pred", "pred", body, threads=32)
    yield case(
        "ldu.global.b32", "b32", "b32", "ld.param.u64 %wide0, [inputs]; ldu.global.b32 d0, [%wide0+8];", threads=32
    )
    body = "mad.lo.u32 %word0, %index, 4, %tile; st.shared.b32 [%word0], a0; barrier.sync 1, 64;"
    body += " xor.b32 %word0, %word0, 128;"
    yield case("barrier.sync", "b32", "b32", body + "ld.shared.b32 d0, [%word0];", threads=64)
    yield case("barrier.red.popc.u32", "u32", "pred", "barrier.red.popc.u32 d0, 1, a0;", threads=96)


def mbarrier_cases():
    """Each thread has its own barrier. An output is what a test says after each step."""
    steps = {
        "arrive": ["arrive _", "arrive _", "arrive _", "arrive _, 3"],
        "arrive_drop": ["arrive_drop _, 2", "arrive _", "arrive _", "arrive _"],
        "expect_tx": ["expect_tx 24", "arrive _, 3", "complete_tx 8", "complete_tx 16"],
        "arrive.expect_tx": ["arrive _, 2", "arrive.expect_tx _, 16", "complete_tx 16", "arrive _, 3"],
    }
    start = "mad.lo.u32 %word0, %index, 8, %tile; mbarrier.init.shared.b64 [%word0], 3;"
    for (name, actions), wait in product(steps.items(), ("test_wait", "try_wait")):
        body = start
        for n, action in enumerate(actions):
            verb, _, operands = action.partition(" ")
            operands = operands.replace("_", "%wide0, [%word0]") if "_" in operands else f"[%word0], {operands}"
            body += f"mbarrier.{verb}.shared.b64 {operands}; mbarrier.{wait}.parity.shared.b64 d{n}, [%word0], 0;"
        yield case(f"mbarrier.{name} {wait}.parity", "pred " * 4, "", body, threads=32)
    body = f"""{start} mbarrier.arrive.noComplete.shared.b64 %wide0, [%word0], 2; mbarrier.pending_count.b64 d0, %wide0;
        mbarrier.test_wait.shared.b64 d1, [%word0], %wide0; mbarrier.arrive.shared.b64 %wide1, [%word0];
        mbarrier.test_wait.shared.b64 d2, [%word0], %wide1; mbarrier.inval.shared.b64 [%word0];"""
    yield case("mbarrier.test_wait", "u32 pred pred", "", body, threads=32)
    for modifier, arrivals in (("", 3), (".noinc", 2)):
        body = f"""{start} cp.async.ca.shared.global [%word0+1024], [%given], 8;
            cp.async.mbarrier.arrive{modifier}.shared.b64 [%word0];
            mbarrier.arrive.shared.b64 %wide0, [%word0], {arrivals};
            wait: mbarrier.test_wait.shared.b64 %p, [%word0], %wide0; @!%p bra wait; ld.shared.b64 d0, [%word0+1024];"""
        yield case(f"cp.async.mbarrier.arrive{modifier}", "b64", "b64", body, threads=32)


def warp_cases():
    for opcode in spell("shfl.sync.up|down|bfly|idx.b32"):
        yield case(opcode, "b32 pred", "f32 b32 b32", f"{opcode} d0|d1, a0, a1, a2, {ALL};")
    # The three warps vote all false, mixed and all true.
    votes = "setp.ge.u32 %p, %index, 32; and.pred %p, %p, a0; setp.ge.or.u32 %p, %index, 64, %p;"
    for opcode in spell("vote.sync.all|any|uni|ballot.pred|b32"):
        yield case(opcode, type_of(opcode), "pred", f"{votes} {opcode} d0, %p, {ALL};", threads=96)
    for opcode, source in product(spell("bar.red.popc|and|or.u32|pred"), ("a0", "%p", "!%p")):
        body = f"setp.ge.u32 %p, %index, 0; {opcode} d0, 1, {source};"
        yield case(f"{opcode} {source}", type_of(opcode), "pred", body, threads=96)
    for kind in ("b32", "b64"):
        few = f"setp.lt.u32 %p, %index, 32; and.{kind} a0, a0, 3; @%p mov.{kind} a0, 5;"
        yield case(f"match.any.sync.{kind}", "b32", kind, f"{few} match.any.sync.{kind} d0, a0, {ALL};", threads=96)
        body = f"{few} match.all.sync.{kind} d0|d1, a0, {ALL};"
        yield case(f"match.all.sync.{kind}", "b32 pred", kind, body, threads=96)
    halves = "and.b32 %word0, %index, 16; shl.b32 %word0, 0xffff, %word0;"
    for opcode in spell("redux.sync.add|min|max|and|or|xor.s32|u32|b32"):
        yield case(opcode, "b32 b32", "s32", f"{opcode} d0, a0, {ALL}; {halves} {opcode} d1, a0, %word0;")
    yield case("elect.sync", "b32 pred", "", f"elect.sync d0|d1, {ALL};", threads=64)
    yield case("activemask.b32", "b32", "", "activemask.b32 d0;", threads=40)


def matrix_cases():
    rows = "mad.lo.u32 %word0, %index, 16, %tile; mul.lo.u32 %word1, %index, 5; and.b32 %word1, %word1, 63;"
    rows += f"mad.lo.u32 %word1, %word1, 16, %tile; st.shared.v4.b32 [%word0], {braced('a', 4)}; bar.sync 0;"
    for count, transpose in product((1, 2, 4), ("", ".trans")):
        form = f"sync.aligned.m8n8.x{count}{transpose}.shared.b16"
        body = f"{rows} ldmatrix.{form} {braced('d', count)}, [%word1];"
        yield case(f"ldmatrix.{form}", "b32 " * count, "~f16x2 " * 4, body, threads=64)
        body = f"{rows} stmatrix.{form} [%word1], {braced('a', count, 4)}; bar.sync 0;"
        body += f"ld.shared.v4.b32 {braced('d', 4)}, [%word0];"
        yield case(f"stmatrix.{form}", "b32 " * 4, "~f16x2 " * 8, body, threads=64)
    opcode = "movmatrix.sync.aligned.m8n8.trans.b16"
    yield case(opcode, "b32", "~f16x2", f"{opcode} d0, a0;", threads=64)
    forms = "m16n8k8|m16n8k16.row.col.f16+f16+f16+f16|f32+f16+f16+f32|f32+bf16+bf16+f32"
    forms += " m16n8k4|m16n8k8.row.col.f32+tf32+tf32+f32 m8n8k4|m16n8k4|m16n8k8|m16n8k16.row.col.f64+f64+f64+f64"
    forms += " m8n8k16|m16n8k16|m16n8k32.row.col.|satfinite.s32.s8|u8.s8|u8.s32"
    forms += " m16n8k32.row.col.f32.e4m3|e5m2.e4m3|e5m2.f32"
    for form in (form for pattern in forms.split() for form in spell(pattern)):
        yield _product_case(form, "~")
        if ".s32" not in form:
            yield _product_case(form, "")


def _shape(form):
    return map(int, form.split(".")[0].replace("n", "m").replace("k", "m").split("m")[1:])


def _registers(kind, elements):
    """The type of a fragment's registers, and their number in each thread."""
    bits = element_of(kind)[1]
    return (f"{kind}x{32 // bits}" if bits < 32 else kind), elements * bits // max(bits, 32) // 32


def _product_case(form, moderate):
    (m, n, k), (d, a, b, c) = _shape(form), form.split(".")[-4:]
    result, *sources = _registers(d, m * n), _registers(a, m * k), _registers(b, n * k), _registers(c, m * n)
    operands, inputs = [braced("d", result[1])], []
    for kind, count in sources:
        operands.append(braced("a", count, len(inputs)))
        inputs += [moderate * (kind[0] not in "su") + kind] * count
    name, body = f"mma.sync.aligned.{form}", f"mma.sync.aligned.{form} {', '.join(operands)};"
    return Case(name + ("" if moderate else " extremes"), (result[0],) * result[1], tuple(inputs), body, threads=128)


def wmma_cases():
    """The inputs are the three matrices, in shared memory. The outputs are the stored product and its fragment."""
    forms = [
        *product(("m16n16k16", "m32n8k16", "m8n32k16"), ("f16 f16", "f16 f32", "bf16 f32", "s8 s32", "u8 s32")),
        ("m16n16k8", "tf32 f32"),
        ("m8n8k4", "f64 f64"),
    ]
    for (shape, types), layouts in product(forms, ("row col row", "col row col")):
        yield _wmma_case(shape, *types.split(), *layouts.split())


def _wmma_case(shape, factor, total, a_layout, b_layout, c_layout):
    m, n, k = _shape(shape)
    inputs, fragments, body = [], [], ".reg .b64 wide<8>; .reg .b32 word<32>;"
    matrices = (("a", factor, m * k, a_layout), ("b", factor, k * n, b_layout), ("c", total, m * n, c_layout))
    for number, (role, kind, elements, layout) in enumerate(matrices):
        register, count = _registers(kind, elements)
        size, start = width_of(register) // 8, 2048 * number
        body += f"mad.lo.u32 %word0, %index, {size}, %tile;"
        for part in range(count):
            body += f"st.shared.b{8 * size} [%word0+{start + 32 * size * part}], a{len(inputs)};"
            inputs.append("~" * (kind[0] not in "su") + register)
        held = 8 if kind == "f16" and role != "c" else count
        fragments.append(braced("wide", held, 2 * number) if size == 8 else braced("word", held, 8 * number))
        load = f"wmma.load.{role}.sync.aligned.{layout}.{shape}.shared.{kind}"
        body += f"bar.sync 0; {load} {fragments[-1]}, [%tile+{start}];"
    types = f"{total}.{total}" if factor == "f16" else f"{total}.{factor}.{factor}.{total}"
    name, results = f"wmma.mma.sync.aligned.{a_layout}.{b_layout}.{shape}.{types}", braced("d", count, count)
    # The product is stored with twice the stride that it needs.
    row_length = n if c_layout == "row" else m
    row_bytes = row_length * element_of(total)[1] // 8
    body += f"""{name} {results}, {", ".join(fragments)};
        wmma.store.d.sync.aligned.{c_layout}.{shape}.shared.{total} [%tile+8192], {results}, {2 * row_length};
        bar.sync 0; div.u32 %word1, %index, {row_bytes // size}; mad.lo.u32 %word0, %word1, {row_bytes}, %word0;"""
    body += "".join(f"ld.shared.b{8 * size} d{part}, [%word0+{8192 + 64 * size * part}];" for part in range(count))
    if m < n:  # PTX leaves a fragment's layout open, and this is the one shape where ours is not the GPU's
        body += "".join(f"mov.b{8 * size} d{count + part}, 0;" for part in range(count))
    return Case(name, (register,) * 2 * count, tuple(inputs), body, threads=32)


def all_cases():
    groups = plain_cases, compound_cases, fusion_cases, control_cases
    groups += memory_cases, mbarrier_cases, warp_cases, matrix_cases, wmma_cases
    return {case.name: case for group in groups for case in group()}
