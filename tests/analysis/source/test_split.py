import re

import pytest
from support import CASES, SAMPLES, view

import inspector
from inspector.render.views.source.fates import device_fate, host_fate


@pytest.fixture(scope="module")
def awkward():
    flags = ["--extended-lambda", "--expt-relaxed-constexpr"]
    result = inspector.inspect(CASES / "shapes" / "awkward.cu", archs=["sm_80"], flags=flags)
    assert not result.failed
    return result


def function(result, name):
    (found,) = (f for f in result.functions if f.name == name)
    return found


def test_every_line_is_on_the_side_that_its_comment_names(awkward):
    marked = [(line, re.search(r"// side: (\w+)$", line.text)) for line in awkward.files[0].lines]
    assert sum(bool(mark) for _, mark in marked) == 18
    assert [(line.text, line.side) for line, mark in marked if mark and line.side != mark[1]] == []


@pytest.mark.parametrize(
    ("name", "space", "fate"),
    [
        ("late", "device", "inlined into `work` at line 37"),
        ("twice", "device", "folded into its caller"),
        ("from_header", "device", "inlined into `work` at awkward.cu:35"),
        ("cube", "host", "inlined into `work` at line 37"),
        ("operator float", "device", "folded into its caller"),
        ("operator<", "device", "folded into its caller"),
        ("dead_start", "device", "no code: nothing calls it"),
        ("dead_end", "device", "called only from dead code"),
        ("one", "device", "folded into its caller"),
        ("two", "host", "host only"),
        ("work", "kernel", "PTX entry `_Z4workPf5Meteri`"),
    ],
)
def test_a_function_has_its_space_and_its_fate(awkward, name, space, fate):
    assert function(awkward, name).space == space
    assert fate in device_fate(function(awkward, name))


def test_a_function_stands_where_its_name_does(awkward):
    found = function(awkward, "identity")
    assert (found.first_line, found.at.line) == (17, 20)
    assert str(function(awkward, "from_header").at) == "helpers.cuh:2"


def test_an_unused_inline_function_has_no_host_code(awkward):
    assert host_fate(function(awkward, "never_called")) == "no code: nothing calls it"


def test_launches_are_named_for_what_they_are(awkward):
    assert [(launch.at.line, launch.kind, launch.kernel) for launch in awkward.launches] == [
        (56, "host", "work"),
        (57, "host", "over"),
        (58, "host", "many"),
        (59, "indirect", None),
        (60, "host", "elsewhere"),
        (61, "host", "call"),
        (63, "api", "by_api"),
    ]
    assert awkward.launches[1].symbols == ("_Z4overPf",)
    assert awkward.launches[3].rewritten == "(__cudaPushCallConfiguration(1, 1)) ? (void)0 : by_api(i);"


def test_a_parameter_pack_gives_each_parameter_a_name(awkward):
    (many,) = (kernel for kernel in awkward.kernels if kernel.name == "many")
    assert [(p.name, p.type) for p in many.params] == [("out", "int*"), ("values[0]", "int"), ("values[1]", "char")]


def test_a_function_for_both_sides_shows_both_forms():
    blend = function(inspector.inspect(SAMPLES / "04_both_sides.cu"), "blend")
    assert host_fate(blend) == "compiled for the CPU as `_Z5blendfff`"
    assert device_fate(blend) == "inlined into `fade` at line 10"


def test_overloads_get_their_own_host_symbols():
    result = inspector.inspect(CASES / "split" / "linkage_overloads.cu", archs=["sm_80"])
    fates = [(f.host.kind, f.host.symbols) for f in result.functions if f.name == "twice"]
    assert fates == [("placeholder", ("_Z5twicef",)), ("compiled", ("_Z5twicei",))]


def test_variables_say_where_they_live():
    result = inspector.inspect(CASES / "split" / "device_variables.cu", archs=["sm_80"])
    assert [(v.name, v.memory, v.sizes, v.is_registered) for v in result.variables] == [
        ("taps", "constant", (20,), True),
        ("clipped", "device", (4,), True),
        ("peak", "managed", (4,), True),
        ("window", "shared", (), False),
        ("first", "shared", (4,), False),
    ]


def test_a_device_side_launch_is_not_shown_as_a_host_launch():
    result = inspector.inspect(SAMPLES / "15_dynamic_parallelism.cu")
    assert [(launch.kind, bool(launch.rewritten)) for launch in result.launches] == [("device", False), ("host", True)]
    assert "__cudaCDP2LaunchDeviceV2" in view(result, "launch")


def test_each_architecture_keeps_its_own_branch():
    lines = inspector.inspect(SAMPLES / "16_architectures.cu").files[0].lines
    kept_by = {line.text.split("(")[0].strip(): [str(arch) for arch, _ in line.device_text] for line in lines}
    assert (kept_by["return __reduce_max_sync"], kept_by["return value;"]) == (["sm_80"], ["sm_75"])


@pytest.mark.parametrize(("flags", "side"), [([], "host"), (["--expt-relaxed-constexpr"], "both")])
def test_what_the_compiler_evaluates_for_a_kernel_is_not_host_only(flags, side):
    source = """constexpr int inner(int n) { return n + 1; }
    consteval int four() { return inner(3); }
    consteval int blocks() { return 5; }
    constexpr int size() { return 7; }
    struct Row { __device__ int size() { return 1; } };
    __global__ void k(int *p) { *p = four() + Row().size();
    #ifdef __CUDACC_RELAXED_CONSTEXPR__
        constexpr int n = size(); p[n] = 0;
    #endif
    }
    int main() { k<<<blocks(), size()>>>(nullptr); }"""
    result = inspector.inspect_source(source, flags=["-std=c++20", *flags])
    assert [line.side for line in result.files[0].lines[:4]] == ["both", "both", "host", side]
    assert [fate.kind for fate in function(result, "four").device] == ["not_kept"]
    assert function(result, "blocks").device == ()


def test_neither_an_attributes_argument_nor_a_raw_string_is_taken_for_syntax():
    source = """constexpr int constant = 16;
    __device__ __align__(constant) float aligned[4];
    const char *pattern = R"(say "a" or
    *.cu/*)";
    __global__ void k() { aligned[0] = 1; }"""
    result = inspector.inspect_source(source)
    assert [variable.memory for variable in result.variables] == ["device"]
    assert result.files[0].lines[4].role == "code"
