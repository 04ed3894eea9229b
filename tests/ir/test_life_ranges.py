"""The table of what SASS reads and writes, against the life ranges that nvdisasm prints."""

import re

import pytest
from support import tool

from inspector.formats.sass import parse_sass
from inspector.ir.function import Function
from inspector.ir.sass.opcodes import TEXTURES

SOURCE = r"""#include <cuda_runtime.h>
__global__ void wide(double *d, float4 *v, long long *l, int n) {
    __shared__ float4 tile[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = v[i];
    __syncthreads();
    v[i] = tile[63 - threadIdx.x];
    d[i] = fma(d[i + 1], (double)v[n].x, (double)l[i]);
    l[i] = (l[n] << n) * i + (long long)d[n] + __shfl_down_sync(~0u, n, 1) + __umulhi(i, n);
    atomicAdd((unsigned long long *)l, (float)d[2] > 0);
}
__global__ void fetch(cudaTextureObject_t t, float4 *v) { v[threadIdx.x] = tex2D<float4>(t, v->x, v->y); }
__global__ void product(unsigned *p, float *f) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3]) : "r"(p[0]), "r"(p[1]), "r"(p[2]));
}"""
ROW = re.compile(r"/\*[0-9a-f]{4}\*/.*// \| *\d* ([ :^vx]*)\|")


def general(registers):
    return {int(register.name[1:]) for register in registers if register and register.name[0] == "R"}


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_each_instruction_reads_and_writes_what_nvdisasm_says(tmp_path, arch):
    (tmp_path / "k.cu").write_text(SOURCE)
    tool("nvcc", "-cubin", f"-arch={arch}", "k.cu", cwd=tmp_path)
    sections = tool("nvdisasm", "-c", "-plr", "-lrm", "narrow", "k.cubin", cwd=tmp_path).split(".section\t")[1:]
    routines = parse_sass(tool("nvdisasm", "-c", "k.cubin", cwd=tmp_path))
    assert len(routines) == 3
    for routine, section in zip(routines, sections, strict=True):
        rows = ROW.findall(section)
        operations = Function(routine).operations
        assert len(rows) >= len(operations)
        for operation, row in zip(operations, rows, strict=False):
            written, read, both = ({n for n, mark in enumerate(row) if mark == wanted} for wanted in "^vx")
            if operation.opcode.base in TEXTURES:
                assert written | both <= general(operation.results + operation.clobbers)
                assert len(operation.clobbers) == 2
            else:
                assert written | both == general(operation.results), operation.instruction
                assert read <= general(operation.uses) <= read | both, operation.instruction
