import json
from pathlib import Path

import pytest
from support import cuinspect

import inspector
from inspector.analysis.launch.concrete import concrete_launches
from inspector.api.assumptions import require_assumed
from inspector.api.inspecting import inspect_request
from inspector.errors import InputError
from inspector.formats.assumptions import parse_assumptions
from inspector.lift.functions import lift_function
from inspector.model.capture import Request

SOURCE = Path(__file__).with_name("open_launches.cu")
END = "<!-- /cuinspect -->\n"


def launches_of(name, path=SOURCE, **assumed):
    inspection = inspect_request(Request(path, assumptions=parse_assumptions(**assumed)))
    kernel = next(kernel for kernel in inspection.kernels if kernel.name == name)
    entry = next(entry for entry in inspection.targets[0].ptx.entries if entry.symbol == kernel.symbol)
    return concrete_launches(inspection, kernel, lift_function(entry))


def test_a_launch_that_the_source_settles_assumes_nothing():
    launch = launches_of("scale", assume=["n=5"], block="64")[0]
    assert (launch.grid, launch.block, launch.assumed) == ((4, 1, 1), (256, 1, 1), ())
    assert [(a.kind, a.value) for a in launch.arguments] == [("pointer", None), ("integer", 1000), ("float", 2.0)]


def test_assumed_variables_fill_in_the_grid_and_the_arguments():
    launch = launches_of("scale", assume=["count=1000", "block_size=128"])[1]
    assert (launch.grid, launch.block, launch.arguments[1].value) == ((8, 1, 1), (128, 1, 1), 1000)


def test_the_command_line_overrules_the_files_comment():
    assert launches_of("scale")[2].grid == (64, 1, 1)
    assert launches_of("scale", assume=["rows=3"])[2].grid == (3, 1, 1)


def test_a_kernel_with_no_launch_gets_a_block_that_fits_its_tile_or_its_bounds():
    (tiled,), (bounded,) = launches_of("tiled"), launches_of("bounded")
    assert (tiled.block, tiled.block_origin, bounded.block) == ((32, 32, 1), "picked", (128, 1, 1))
    assert "Assumed: `width` = 1,024." in tiled.assumed


def test_a_ptx_file_takes_its_parameters_by_number(tmp_path):
    path = tmp_path / "k.ptx"
    path.write_text(inspector.inspect(SOURCE).targets[0].ptx_text)
    (launch,) = launches_of("scale", path, assume=["param_1=77"], grid="2,3")
    assert (launch.grid, launch.arguments[0].kind, launch.arguments[1].value) == ((2, 3, 1), "pointer", 77)


def test_the_options_reach_the_verdict():
    shown = cuinspect("show", SOURCE, "--json", "--assume", "count=9", "--assume", "block_size=2048")
    assert [launch["verdict"] for launch in json.loads(shown.stdout)["launches"]] == ["ok", "fails", "ok"]


@pytest.mark.parametrize("command", [["show"], ["report"], ["diff", SOURCE]])
def test_a_name_that_matches_nothing_is_refused_with_those_that_would(command, tmp_path):
    result = cuinspect(*command, SOURCE, "--assume", "widht=4", cwd=tmp_path)
    assert result.returncode == 2
    assert "widht" in result.stderr
    assert "width" in result.stderr


@pytest.mark.parametrize(
    "given", [{"assume": ["n"]}, {"assume": ["n=many"]}, {"grid": "0"}, {"block": "1,2,3,4"}, {"shared": "-1"}]
)
def test_a_value_that_is_not_of_its_kind_is_refused(given):
    with pytest.raises(InputError, match=f"--{next(iter(given))} takes"):
        parse_assumptions(**given)


def test_a_variable_is_picked_once_for_the_grid_and_the_arguments():
    launch = launches_of("scale", block="64")[1]
    assert (launch.block, launch.grid, launch.arguments[1].value) == ((64, 1, 1), (16, 1, 1), 1024)
    assert (launch.block_origin, launch.grid_origin) == ("user", "picked")
    assert launch.assumed == ("Given: block = 64.", "Assumed: `count` = 1,024.")


def test_a_kernels_parameter_gives_its_value_to_the_variable_that_is_passed():
    launch = launches_of("scale", assume=["n=100"], block="32")[1]
    assert (launch.grid, launch.grid_origin) == ((4, 1, 1), "user")


def test_an_assumption_that_the_source_overrules_is_said_to_change_nothing():
    assumptions = parse_assumptions(["by=3", "count=5"])
    notes = inspect_request(Request(SOURCE, assumptions=assumptions)).notes
    assert [str(note).partition(":")[0] for note in notes] == ["`--assume by=3` has no effect on the source's launches"]


def test_a_marker_takes_assumptions_and_its_caption_names_them(tmp_path):
    chapter = tmp_path / "chapter.md"
    (tmp_path / SOURCE.name).write_text(SOURCE.read_text())
    chapter.write_text(f"<!-- cuinspect show {SOURCE.name} -k bounded --view threads --grid 3 --block 64 -->\n{END}")
    assert cuinspect("annotate", chapter).returncode == 0
    assert "3 blocks × 64 threads = 192 threads." in chapter.read_text()
    assert "`--grid 3 --block 64`" in chapter.read_text()


@pytest.mark.parametrize("given", [{"block": "2048"}, {"block": "1,1,65"}, {"grid": "1,65536"}, {"shared": "999999"}])
def test_a_size_that_no_gpu_accepts_is_refused_where_it_fills_in_no_launch(given):
    with pytest.raises(InputError, match=f"No GPU accepts this --{next(iter(given))}"):
        require_assumed(parse_assumptions(**given), [inspector.inspect(SOURCE)])


def test_such_a_size_fails_the_launch_that_it_fills_in_and_is_in_no_made_up_one():
    shown = cuinspect("show", SOURCE, "--json", "--block", "2048")
    assert [launch["verdict"] for launch in json.loads(shown.stdout)["launches"]] == ["ok", "fails", "ok"]
    assert launches_of("bounded", block="2048")[0].block == (128, 1, 1)


def test_an_option_that_has_no_effect_is_an_error():
    result = cuinspect("show", SOURCE, "--assume", "by=3")
    assert (result.returncode, "has no effect" in result.stderr) == (2, True)


def test_an_assumption_reaches_the_elements_of_a_struct_parameter(tmp_path):
    path = tmp_path / "k.cu"
    path.write_text("struct View { float *p; int strides[2]; }; __global__ void k(View x) { x.p[x.strides[1]] = 1; }")
    (launch,) = launches_of("k", path, assume=["x.strides[1]=1"])
    members = [(offset, member.value, member.origin) for offset, member in launch.arguments[0].members]
    assert members == [(0, None, "source"), (8, 1024, "picked"), (12, 1, "user")]
    assert cuinspect("show", path, "--assume", "x.strides[2]=1").returncode == 2


def test_a_kernel_that_a_loop_chooses_through_a_pointer_gets_its_real_launch(tmp_path):
    cases = "".join(f"case {n}: kernel = k<{n}>; break; " for n in range(8))
    (tmp_path / "k.cu").write_text(f"""template <int N> __global__ void k() {{}}
    int main() {{ void (*kernel)(); for (int i = 0; i < 8; i++) {{ switch (i) {{ {cases} }}
        for (int again = 0; again < 100; again++) kernel<<<1, 32 * (i + 1)>>>(); }} }}""")
    inspection = inspector.inspect(tmp_path / "k.cu")
    blocks = {k.title: [each.threads for each in concrete_launches(inspection, k, None)] for k in inspection.kernels}
    assert blocks == {f"k<{n}>": [32 * (n + 1)] for n in range(8)}


def test_only_the_variable_that_rules_a_launch_out_gets_an_unusual_value(tmp_path):
    path = tmp_path / "k.cu"
    path.write_text("""__global__ void few_rows(int rows, int columns) {}
    void go(int rows, int columns) { if (rows <= 16) few_rows<<<1, 32>>>(rows, columns); }""")
    (launch,) = launches_of("few_rows", path)
    assert [argument.value for argument in launch.arguments] == [16, 1024]


def test_a_value_on_a_path_that_is_not_taken_is_not_listed_as_assumed(tmp_path):
    path = tmp_path / "k.cu"
    path.write_text("""__global__ void k() {}
    void go(int sms) {
        if (sms == -1) cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
        k<<<sms, 32>>>();
    }""")
    (launch,) = launches_of("k", path)
    assert (launch.grid, launch.assumed) == ((1024, 1, 1), ("Assumed: `sms` = 1,024.",))
