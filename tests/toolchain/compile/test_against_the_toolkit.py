"""cuinspect beside plain nvcc, cuobjdump and a program that really runs."""

import re
import shutil
import subprocess

import pytest
from support import CASES, NVCC, SAMPLES, tool, view

import inspector
from inspector.model.capture import Request
from inspector.reference.gpus import parse_archs
from inspector.toolchain.capture import capture

SOURCE = CASES / "split" / "param_padding.cu"


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by_hand")
    shutil.copy(SOURCE, folder)
    tool("nvcc", "--keep", "-c", "-arch=sm_80", SOURCE.name, cwd=folder)
    return folder


def test_the_files_are_those_of_nvcc_keep_to_the_byte(by_hand):
    ours = capture(Request(SOURCE, parse_archs(["sm_80"])))
    assert ours.fatbin == (by_hand / "param_padding.fatbin").read_bytes()
    assert ours.passes[0].ptx == (by_hand / "param_padding.ptx").read_text()
    assert ours.stub == (by_hand / "param_padding.cudafe1.stub.c").read_text()
    assert ours.fatbin_listing == tool("cuobjdump", by_hand / "param_padding.o")


INLINE_ASSEMBLY = r"""#include <cuda_fp16.h>
    __device__ __noinline__ int callee(int n) { return n < 2 ? n : callee(n - 1) + callee(n - 2); }
    extern "C" __global__ void k(int *p, __half *h) {
        asm volatile("membar.gl;");
        asm volatile("{\n\t.reg .b32 t;\n\n\tmov.b32 t, 1;\n\tmov.b32 %0, t;\n}\n" : "=r"(p[0]));
        asm volatile("");
        h[0] = __hadd(h[1], __float2half(callee(p[1])));
    }"""


@pytest.mark.parametrize(
    ("text", "flags", "runs"),
    [
        (INLINE_ASSEMBLY, [], 1),
        ("__device__ int counter = 1;", ["-rdc=true", "--use_fast_math"], 1),
        ('extern "C" __global__ void k(int *p) { *p = 1; }', ["-src-in-ptx"], 2),
    ],
    ids=["inline assembly", "no function", "a flag that needs two runs"],
)
def test_one_run_of_cicc_gives_both_ptx_files_as_nvcc_writes_them(tmp_path, text, flags, runs):
    (tmp_path / "k.cu").write_text(text)
    ours = capture(Request(tmp_path / "k.cu", parse_archs(["90", "100"]), tuple(flags)))
    for device_pass, number in zip(ours.passes, (90, 100), strict=True):
        plain = tool("nvcc", "-ptx", f"-arch=sm_{number}", *flags, "k.cu", "-o", "-", cwd=tmp_path)
        assert device_pass.ptx == plain
        assert (".loc\t" in device_pass.ptx_with_lines) == ("__global__" in text)
    assert [step.program for step in ours.steps].count("cicc") == 2 * runs


def test_registers_and_sass_are_cuobjdumps(by_hand):
    (target,) = inspector.inspect(SOURCE, archs=["sm_80"]).targets
    usage = re.findall(r"Function (\S+):\s+REG:(\d+)", tool("cuobjdump", "-res-usage", by_hand / "param_padding.o"))
    assert {kernel.symbol: str(kernel.registers) for kernel in target.kernels} == dict(usage)
    listed = tool("cuobjdump", "-sass", by_hand / "param_padding.o")
    opcodes = re.findall(r"/\*\w{4}\*/\s+(?:@\S+ )?([\w.]+)", listed)
    assert [i.opcode for f in target.sass for i in f.instructions] == [o for o in opcodes if o not in ("NOP", "BRA")]
    assert sum(len(f.instructions) + f.padding for f in target.sass) == len(opcodes)


def test_spills_are_those_that_ptxas_prints(tmp_path):
    source = tmp_path / "spill.cu"
    source.write_text(
        "__global__ void k(float *p, int n) { float v[48];\n"
        "for (int i = 0; i < 48; ++i) v[i] = p[i];\n"
        "while (n--) for (int i = 0; i < 48; ++i) v[i] *= v[(i + 1) % 48];\n"
        "for (int i = 0; i < 48; ++i) p[i] = v[i]; }"
    )
    (kernel,) = inspector.inspect(source, flags=["-maxrregcount=24"]).kernels
    argv = [NVCC, "-cubin", "-maxrregcount=24", "-Xptxas", "-v", source]
    printed = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert kernel.spill_stores > 0
    assert f"{kernel.stack_bytes} bytes stack frame, {kernel.spill_stores} bytes spill stores" in printed
    assert f"{kernel.spill_loads} bytes spill loads" in printed


def test_the_launch_chain_is_the_order_in_which_a_real_program_calls_the_runtime(tmp_path):
    source = SAMPLES / "01_hello.cu"
    tool("nvcc", "-c", source, "-o", tmp_path / "hello.o")
    undefined = subprocess.run(["nm", "-u", tmp_path / "hello.o"], capture_output=True, text=True, check=True).stdout
    names = re.findall(r"U (_*cuda\w+)", undefined)
    mock = "#include <stdio.h>\n" + "".join(f'long {name}() {{ puts("{name}"); return 0; }}\n' for name in names)
    (tmp_path / "mock.c").write_text(mock)
    subprocess.run(["gcc", "mock.c", "hello.o", "-lstdc++", "-o", "hello"], cwd=tmp_path, check=True)
    called = subprocess.run([tmp_path / "hello"], capture_output=True, text=True, check=True).stdout.split()

    result = inspector.inspect(source)
    (stub,) = result.host.stubs
    launch = called[called.index("__cudaPushCallConfiguration") + 1 : called.index("cudaDeviceSynchronize")]
    assert launch == [*stub.runtime_calls[:-1], stub.imported_launch]
    for name in called[: called.index("__cudaPushCallConfiguration")]:
        assert f"{name}(" in result.host.registration_expanded


def test_a_per_thread_default_stream_changes_the_last_call():
    result = inspector.inspect(SAMPLES / "01_hello.cu", flags=["--default-stream", "per-thread"])
    assert result.host.stubs[0].imported_launch == "__cudaLaunchKernel_ptsz"


def test_the_ruler_shows_the_padding_and_who_agrees():
    text = view(inspector.inspect(SAMPLES / "07_padding.cu"), "params")
    assert re.findall(r"padding +(\d+) +(\d+)", text) == [("1", "15"), ("34", "6")]
    assert "48 bytes, including 21 of padding. The stub, PTX and cubin agree" in text


def test_parameters_past_four_kilobytes_are_read():
    text = "struct Big { char b[5000]; };\n__global__ void k(char c, Big big, int *p) { *p = big.b[c]; }"
    (kernel,) = inspector.inspect_source(text).kernels
    assert [(param.offset, param.size) for param in kernel.params] == [(0, 1), (1, 5000), (5008, 8)]
