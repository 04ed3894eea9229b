import json
from pathlib import Path

import pytest
from support import cuinspect, tool, view

import inspector
from inspector.render.findings import describe

SOURCE = Path(__file__).with_name("types.cu")
ENUM = """enum Mode { OFF, ON };
struct Job { char c; Mode mode; };
__global__ void k(Job job, int *p) { *p = job.mode; }
"""


@pytest.fixture(scope="module")
def inspection():
    return inspector.inspect(SOURCE, views=["types", "host"])


def types_of(inspection):
    return {each["name"]: each for each in json.loads(inspector.to_json(inspection, views=["types"]))["types"]}


def assertions(types):
    """C++ that compiles only if each side's figures are that side's."""
    for side, condition in (("host", "#ifndef"), ("device", "#ifdef")):
        yield f"{condition} __CUDA_ARCH__"
        for number, (name, found) in enumerate(types.items()):
            yield f"typedef {name} T{number};"
            yield f"static_assert(sizeof(T{number}) == {found[side]['size']});"
            yield f"static_assert(alignof(T{number}) == {found[side]['align']});"
            for member in found["members"]:
                if (place := member[side]) and member["name"].isidentifier() and not place["bits"]:
                    yield f"static_assert(__builtin_offsetof(T{number}, {member['name']}) == {place['offset']});"
                    yield f"static_assert(sizeof(T{number}::{member['name']}) == {place['size']});"
        yield "#endif"


def test_figures_equal_sizeof_alignof_and_offsetof_on_each_side(inspection, tmp_path):
    types = types_of(inspection)
    names = ["Shape", "Colour", "Box<double>", "OnlyPointedTo", "inner::Entry", "Path", "Point", "Owner", "Methods"]
    (tmp_path / "check.cu").write_text(
        SOURCE.read_text() + "\n".join(assertions({name: types[name] for name in names}))
    )
    tool("nvcc", "--extended-lambda", "-w", "-c", "check.cu", cwd=tmp_path)
    members = [member["name"] for member in types["Shape"]["members"]]
    assert members == ["vtable pointer", "tag", "low", "high", "colour", "corner", "i", "f", "grid"]
    assert types["Shape"]["members"][3]["host"]["bits"] == types["Shape"]["members"][3]["device"]["bits"] == [75, 7]


def test_a_probe_that_does_not_compile_costs_only_its_own_figure(inspection):
    assert types_of(inspection)["Owner::Secret"]["host"] == {"size": 4, "align": None}


def test_captures_and_autos_are_shown(inspection):
    captures = {m["name"]: m["device"]["size"] for m in types_of(inspection)["lambda"]["members"]}
    assert captures == {"out": 8, "c": 1}
    assert {each.name: each.type for each in inspection.types.deductions} == {"index": "unsigned int", "sum": "double"}


def sizes_of(finding):
    return finding.type.name, finding.type.host.size, finding.type.device.size


def test_a_typedef_that_differs_is_traced_to_its_member(inspection):
    differing = sorted((each for each in inspection.findings if each.kind == "layout_differs"), key=lambda f: f.at)
    alias, finding = differing
    assert (sizes_of(alias), sizes_of(finding)) == (("real", 4, 8), ("Path", 16, 24))
    assert (finding.type.difference.path, finding.cause.name) == ("start.x", "real")
    assert [risk.name for risk in inspection.layout_risks] == ["real"]  # and not `Methods`


def test_a_host_flag_is_found_with_no_view_and_a_plain_file_is_not_probed():
    assert inspector.inspect_source(ENUM).types is None
    findings = inspector.inspect_source(ENUM, flags=["-Xcompiler", "-fshort-enums"]).findings
    (finding,) = (each for each in findings if each.kind == "layout_differs")
    assert sizes_of(finding)[1:] == (2, 8)
    assert (finding.type.difference.path, finding.cause.name) == ("mode", "-fshort-enums")


def test_each_type_of_a_kernel_gets_its_own_cause_and_the_params_view_claims_no_agreement():
    inspection = inspector.inspect_source(
        "#ifndef __CUDA_ARCH__\n#pragma pack(1)\nconstexpr int N = 2;\n#else\nconstexpr int N = 4;\n#endif\n"
        "struct Packed { char c; int i; };\nstruct Sized { char text[N]; };\n"
        'extern "C" __global__ void k(const Packed *p, Sized s, int *o) { *o = p->i + s.text[0]; }'
    )
    assert [(each.cause.kind, each.cause.name) for each in inspection.findings] == [
        ("pack", "pack"),
        ("definition", "N"),
    ]
    assert "the host compiler's differs" in view(inspection, "params")


LIBRARY = """
struct Wide {}; struct Unused {};
template <class T> struct Traits { using type = char; };
template <class T> struct Box { char c; };
template <> struct Box<int> {
#ifdef __CUDA_ARCH__
    int padding;
#endif
    char c;
};
#ifdef __CUDA_ARCH__
template <> struct Traits<Wide> { using type = double; };
template <> struct Traits<Unused> { using type = double; };
struct Other { struct Params { int i; }; };
#endif
struct Own { struct Params { Traits<float>::type c; }; };
struct Chosen { Traits<Wide>::type c; };
"""


def test_a_specialisation_that_differs_is_found():
    inspection = inspector.inspect_source(LIBRARY + "__global__ void a(Box<int>) {}\n__global__ void b(Chosen) {}")
    assert [sizes_of(each)[1:] for each in inspection.findings if each.kind == "layout_differs"] == [(1, 8), (1, 8)]


def test_namesakes_in_classes_that_a_parameter_does_not_name_cost_no_probe():
    assert inspector.inspect_source(LIBRARY + "__global__ void k(Own::Params) {}").types is None


def test_a_view_that_was_not_probed_says_how_to_get_it():
    assert "--view types" in view(inspector.inspect_source(ENUM), "types")


def test_the_host_view_has_cpu_code_by_line_beside_gpu_code_and_a_launchs_calls(inspection):
    text = view(inspection, "host")
    both = text[text.index("twice(float): compiled for host and device") :]
    assert both.index("on the CPU") < both.index("on the GPU") < both.index("f32")
    push = next(line for line in text.splitlines() if "__cudaPushCallConfiguration" in line)
    assert push.split()[0] == "33"
    assert "__cudaPopCallConfiguration" in text
    assert " _Z5twicef" not in text


def test_a_helper_that_nvcc_writes_into_the_source_is_not_shown_as_the_users():
    as_before_13_4 = "void __nv_helper(void **) {}\nvoid mine() {}\n"
    text = view(inspector.inspect_source(as_before_13_4, views=["host"]), "host")
    assert text.startswith("mine()")
    assert "__nv_helper" not in text
    assert "__nv_cudaEntityRegisterCallback" in text


def test_a_marker_quotes_the_views_that_take_another_compile(tmp_path):
    chapter = tmp_path / "chapter.md"
    marker = "<!-- cuinspect show --view types --view timeline -->\n<!-- /cuinspect -->\n"
    chapter.write_text(f"```cuda\n{ENUM}void go() {{ k<<<1, 1>>>({{}}, 0); }}\n```\n\n{marker}")
    assert cuinspect("annotate", chapter).returncode == 0
    assert "| `mode` | `Mode` | 4 bytes at 4 | 4 bytes at 4 |" in chapter.read_text()
    assert "| run k | returns immediately |" in chapter.read_text()


def test_a_member_whose_bytes_each_side_reads_differently_is_a_difference():
    inspection = inspector.inspect_source(
        "#ifdef __CUDA_ARCH__\ntypedef int word;\n#else\ntypedef float word;\n#endif\n"
        "struct Same { bool b; wchar_t w; char16_t c; size_t n; long long l; short s; int &r; int Same::*m; };\n"
        "struct Held { Same same; word w; };\n__global__ void k(Held *held) { held->w = 1; }"
    )
    (finding,) = (each for each in inspection.findings if each.kind == "layout_differs")
    assert finding.type.difference.is_of_meaning
    assert "`w`: floating point on the host, and signed integer on the device" in describe(finding).evidence
    assert {name: each["differs"] for name, each in types_of(inspection).items()} == {"Held": True, "Same": False}
