"""The table of what SASS reads and writes, against the life ranges that nvdisasm prints."""

import re

import pytest
from support import tool

from inspector.formats.sass import parse_sass
from inspector.lift.functions import lift_function
from inspector.lift.sass.opcodes import TEXTURES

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
__device__ void sample(cudaTextureObject_t t, float4 *v, int *n) {
    v[threadIdx.x] = tex2D<float4>(t, v->x, v->y);
    v[1].x = tex1Dfetch<float>(t, *n) + tex3D<float4>(t, v->x, v->y, v->z).z + tex1DLayered<float2>(t, v->x, *n).y;
    v[2].x = texCubemapLayered<float>(t, v->x, v->y, v->z, *n) + tex2DLod<float>(t, v->x, v->y, v->z);
    v[3].x = tex2DGrad<float>(t, v->x, v->y, {v->z, v->w}, {v[1].z, v[1].w});
    v[4] = tex2Dgather<float4>(t, v->x, v->y, 2);
    surf3Dwrite(float2{v->x, v->y}, t, n[0], n[1], n[2]);
    v[5] = surf2DLayeredread<float4>(t, n[0], n[1], n[2]);
}
__global__ void fetch(cudaTextureObject_t t, cudaTextureObject_t *own, float4 *v, int *n) {
    sample(t, v, n);
    sample(own[threadIdx.x], v + 8, n);
}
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
        operations = lift_function(routine).operations
        assert len(rows) >= len(operations)
        for operation, row in zip(operations, rows, strict=False):
            written, read, both = ({n for n, mark in enumerate(row) if mark == wanted} for wanted in "^vx")
            if arch == "sm_120" and operation.opcode.base in TEXTURES and len(written | both) == 3:
                written.add(int(operation.instruction.operands[0][1:]) + 1)  # nvdisasm forgets the fourth channel
            assert written | both == general(operation.results), operation.instruction
            assert read <= general(operation.uses) <= read | both, operation.instruction
