"""Shapes that broke other tools."""

from support import CASES, view

import inspector


def trap(name, *archs, flags=()):
    return inspector.inspect(CASES / "traps" / f"{name}.cu", archs=archs or ["sm_80"], flags=flags)


def instructions(target):
    return [instruction for function in target.ptx.functions for instruction in function.instructions]


def test_a_guard_is_part_of_its_instruction():
    assert [(i.guard, i.opcode) for i in instructions(trap("predicate").targets[0]) if i.guard] == [("%p1", "bra")]


def test_a_call_is_one_instruction_however_many_lines_it_takes():
    for target in trap("multiline_call", "sm_75", "sm_100").targets:
        indirect, vprintf = (i for i in instructions(target) if i.opcode.startswith("call"))
        assert indirect.operands[-1].startswith("prototype_")
        assert vprintf.operands[1:] == ("vprintf", "(param0, param1)")
        assert [variable.string for variable in target.ptx.variables if variable.string] == ["%d\n"]


def test_an_inlined_atomic_belongs_to_the_users_line():
    result = trap("inlined_loc")
    for name, opcode in (("ptx", "atom.global.add"), ("sass", "RED.E.ADD")):
        (row,) = (row for row in view(result, name).splitlines() if opcode in row and ";" in row)
        assert row.split()[0] == "4"


def test_a_pointers_alignment_is_not_the_parameters():
    result = trap("ptr_align", "sm_100")
    assert ".ptr .align 1" in result.targets[0].ptx_text
    assert [[param.offset for param in image.kernels[0].params] for image in result.images] == [[0, 8, 16, 32]] * 2


def test_double_colons_and_bars_parse():
    found = instructions(trap("double_colon").targets[0])
    assert "ld.global.nc.L2::128B.f32" in [i.opcode for i in found]
    assert ["|%p" in i.operands[0] for i in found if i.opcode.startswith("shfl")] == [True]


def test_an_uncalled_device_function_says_how_to_keep_it():
    text = view(trap("device_only"), "split")
    assert "no code: nothing calls it" in text
    assert "-rdc=true" in text
    assert "PTX function _Z4cubei" in view(trap("device_only", flags=["-rdc=true"]), "split")


def test_no_kernels_is_a_result_and_there_is_still_ptx():
    result = trap("host_only")
    assert "has no kernels" in view(result, "summary")
    assert ".target sm_80" in view(result, "ptx")


def test_each_kernel_is_joined_to_its_stub_whatever_its_name():
    result = trap("names", flags=["--extended-lambda"])
    assert sorted(kernel.name for kernel in result.kernels) == ["apply", "f", "fill", "fill"]
    stubs = {stub.symbol: stub.name for stub in result.host.stubs}
    assert stubs["f"] == "__device_stub__Z1fPi"
    assert [launch.symbols for launch in result.launches[:2]] == [("_Z4fillIiLi4EEvPT_",), ("_Z4fillIfLin1EEvPT_",)]
    assert "nvdl" in stubs[result.launches[2].symbols[0]]
    (never,) = (row for row in view(result, "split").splitlines() if row.startswith("never"))
    assert "never instantiated" in never


def test_an_unresolved_extern_comes_with_its_remedy_and_keeps_the_ptx():
    result = trap("rdc")
    (error,) = result.diagnostics
    assert (result.failed, error.at.line) == (True, 2)
    assert "-rdc=true" in error.hint
    assert [kernel.name for kernel in result.kernels] == ["uses"]
    assert not trap("rdc", flags=["-rdc=true"]).failed


def test_arch_branches_go_to_one_side_each_whatever_nvcc_names_its_files():
    flags = ["-gencode", "arch=compute_75,code=sm_75", "-gencode=arch=compute_80,code=[sm_80,sm_86]"]
    result = inspector.inspect(CASES / "traps" / "arch_guard.cu", flags=flags)
    sides = [line.side for line in result.files[0].lines]
    assert (sides[0], sides[2], sides[4]) == ("both", "device", "host")
    assert [(str(t.arch), t.ptx.arch.number) for t in result.targets] == [("sm_75", 75), ("sm_80", 80), ("sm_86", 80)]


def test_shared_memory_leaves_out_what_the_driver_reserves():
    assert [t.kernels[0].shared_bytes for t in trap("dynamic_smem", "sm_80", "sm_90").targets] == [256, 256]


def test_a_parameter_that_is_aligned_within_the_constant_bank_raises_no_alarm():
    source = "struct alignas(128) D { char c[128]; }; __global__ void k(int i, D d, char *p) { *p = d.c[i]; }"
    text = view(inspector.inspect_source(source, archs=["90"]), "params")
    assert "c[0x0][0x280]" in text
    assert "differ" not in text
    assert "starting at 0x210" in text
