"""Real files from the toolkit, each built when a test first asks for it."""

import subprocess

import pytest
from support import NVCC, tool

SOURCES = {
    "a.cu": """\
#include <cstdio>
#include "inc/twice.cuh"
template <class T> __global__ void scale(T *p, T f, int n) {
  __shared__ T tile[100];
  tile[threadIdx.x] = p[n];
  __syncthreads();
  p[threadIdx.x] = tile[n] * f;
}
extern "C" __global__ void __launch_bounds__(128) plain(float *p) { *p = twice(*p); printf("a\\n"); }
static __global__ void hidden(int *p) { *p = 2; }
void other();
int main() {
  scale<float><<<1, 1>>>(0, 2, 1);
  scale<double><<<1, 1>>>(0, 2, 1);
  plain<<<1, 1>>>(0);
  hidden<<<1, 1>>>(0);
  other();
}
""",
    "inc/twice.cuh": "#ifndef FACTOR\n#define FACTOR 2\n#endif\n"
    "__device__ __noinline__ float twice(float x) { return x * FACTOR + 1; }\n",
    "b.cu": """\
#include <cstdio>
__global__ void second(int *p, char c, double d) { *p = c + d; printf("b\\n"); }
void other() { second<<<1, 1>>>(0, 1, 2); }
""",
    "host.c": "int answer(void) { return 42; }\n",
}
LINK = f"-L{NVCC.parent.parent / 'lib'}"
THREE = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]"
MANY = "-gencode arch=compute_80,code=[sm_80,sm_86,compute_80] -gencode arch=compute_100f,code=[sm_100f,compute_100f]"
RECIPES = {
    "a.o": f"nvcc -c a.cu {THREE} -lineinfo -Xcompiler -fPIC --keep --keep-dir kept",
    "b.o": "nvcc -c b.cu -gencode arch=compute_80,code=[sm_80,compute_80] -Xcompiler -fPIC",
    "b_cubin_only.o": "nvcc -c b.cu -gencode arch=compute_80,code=sm_80 -Xcompiler -fPIC",
    "host.o": "gcc -c host.c",
    "program": f"nvcc -arch=sm_80 {LINK} @a.o @b.o",
    "partial": f"nvcc -arch=sm_80 {LINK} @a.o @b_cubin_only.o",
    "libboth.so": f"nvcc -shared -arch=sm_80 {LINK} @a.o @b.o",
    "a_rdc.o": "nvcc -dc -arch=sm_80 a.cu",
    "b_rdc.o": "nvcc -dc -gencode arch=compute_80,code=sm_80 b.cu -Xcompiler -fPIC",
    "libunlinked.so": f"g++ -shared @b_rdc.o {LINK} -lcudart_static",
    "libmixed.so": f"g++ -shared -s @a.o @b_rdc.o {LINK} -lcudart_static",
    "linked": f"nvcc -arch=sm_80 {LINK} @a_rdc.o @b_rdc.o",
    "a.cubin": "nvcc -cubin -arch=sm_90 a.cu",
    "b_family.cubin": "nvcc -cubin -arch=sm_100f b.cu",
    "b_specific.cubin": "nvcc -cubin -arch=sm_90a b.cu",
    "rdc.cubin": "nvcc -cubin -rdc=true -arch=sm_80 a.cu",
    "rdc_triple.cubin": "nvcc -cubin -rdc=true -arch=sm_80 -DFACTOR=3 a.cu",
    "raw.fatbin": f"nvcc -fatbin b.cu {MANY} --compress-mode=none",
    "zstd.fatbin": f"nvcc -fatbin b.cu {MANY} --compress-mode=size",
    "lz4.fatbin": f"nvcc -fatbin b.cu {MANY} --compress-mode=speed -Xfatbin -compress-all",
    "concat.fatbin": f"nvcc -fatbin b.cu {MANY} --concat",
    "concat_lines.fatbin": f"nvcc -fatbin b.cu {MANY} --concat -lineinfo",
    "lto.fatbin": "nvcc -fatbin -rdc=true b.cu -gencode arch=compute_80,code=lto_80",
}
ARCHIVES = {"libboth.a": "rcs", "libthin.a": "rcsT"}


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives the path of a file in RECIPES, where `@name` is another such file."""
    folder = tmp_path_factory.mktemp("built")
    for name in ("inc", "kept"):
        (folder / name).mkdir()
    for name, text in SOURCES.items():
        (folder / name).write_text(text)

    def path_of(name):
        path = folder / name
        if path.exists():
            return path
        if name in ARCHIVES:
            long_name = folder / "a_member_with_a_long_name.o"
            long_name.write_bytes(path_of("b.o").read_bytes())
            members = [path_of("a.o").name, path_of("host.o").name, long_name.name]
            subprocess.run(["ar", ARCHIVES[name], name, *members], cwd=folder, check=True)
            return path
        program, *words = (path_of(word[1:]).name if word[0] == "@" else word for word in RECIPES[name].split())
        if program == "nvcc":
            tool("nvcc", *words, "-o", name, cwd=folder)
        else:
            subprocess.run([program, *words, "-o", name], cwd=folder, check=True)
        return path

    return path_of


@pytest.fixture(scope="session")
def read():
    """Like `inspector.inspect`, but with no SASS, which costs most of a second for each cubin."""
    from inspector.api.inspecting import inspect_request
    from inspector.model.capture import Depth, ReadOptions, Request
    from inspector.reference.gpus import parse_archs

    def inspected(path, depth=Depth.PTX, archs=(), **wanted):
        return inspect_request(Request(path, parse_archs(archs)), read_options=ReadOptions(depth, **wanted))

    return inspected
