"""The names that CUDA and the C++ library define, and the headers that declare them."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from inspector.formats.brackets import split_commas
from inspector.teach.read.classify import masked

DEVICE_NAME = re.compile(r"(?:thread|block)Idx|(?:block|grid)Dim|warpSize|atomic[A-Z]\w+|__[a-z]\w+|clock64|wmma")
HOST_NAME = re.compile(r"cu(?:da|blas|fft|sparse)?[A-Z]\w+|fprintf|exit|thrust|cout|cerr")
_OTHER_NAME = re.compile(
    r"(?:CU|CUDA|CUBLAS|CUFFT|CUDART|M|EXIT|FLT|DBL|U?INT\d*|MPI)_[A-Z\d_]+(?<!CHECK)(?<!CALL)|\w+_t|NULL|INFINITY|NAN"
    r"|RAND_MAX|CLOCKS_PER_SEC|std(?:err|out|in)?|errno|endl|dim3|(?:make_)?(?:u?(?:char|short|int|long)|float|double)[1-4]"
    r"|(?:cu(?:da|blas|fft|rand|sparse|dnn)?|nvtx|nccl|hip|nvrtc|cl)[A-Z_]\w+|cuda|cub|nvcuda|cooperative_groups"
)
_LINES = {
    "#include <cstdio>": r"f?printf|puts|stderr",
    "#include <cstdlib>": r"exit|s?rand|EXIT_(?:FAILURE|SUCCESS)",
    "#include <cstdint>": r"u?int\d+_t|u?intptr_t",
    "#include <cstring>": r"str(?:len|cmp|cpy)",
    "#include <cassert>": r"assert",
    "#include <cfloat>": r"(?:FLT|DBL)_(?:MAX|MIN|EPSILON)",
    "#include <algorithm>": r"std::(?:sort|fill|copy|swap|min|max|transform)",
    "#include <chrono>": r"std::chrono",
    "#include <iostream>": r"(?:std::)?c(?:out|err)",
    "#include <limits>": r"std::numeric_limits",
    "#include <numeric>": r"std::(?:iota|accumulate)",
    "#include <stdexcept>": r"std::\w+_error",
    "#include <string>": r"std::(?:to_)?string",
    "#include <vector>": r"std::vector",
    "#include <cuda.h>": r"cu[A-Z]\w+|CU[a-z]\w+",
    "#include <cuda_fp16.h>": r"_*half2?|__\w*2half\w*|__half2\w+",
    "#include <cuda_bf16.h>": r"_*nv_bfloat162?",
    "#include <cuda_pipeline.h>": r"__pipeline_\w+",
    "#include <cuda/atomic>": r"cuda::atomic\w*",
    "#include <cuda/barrier>": r"cuda::barrier",
    "#include <cuda/pipeline>": r"cuda::(?:make_)?pipeline",
    "#include <cooperative_groups.h>": r"(?:cooperative_groups|cg)(?:::\w+)?",
    "#include <cooperative_groups/reduce.h>": r"(?:cooperative_groups|cg)::reduce",
    "#include <mma.h>": r"(?:nvcuda|wmma)(?:::\w+)?",
    "#include <cub/cub.cuh>": r"cub::\w+",
    "#include <cublas_v2.h>": r"cublas[A-Z]\w+",
    "#include <curand_kernel.h>": r"curand[A-Z_]\w+",
    "#include <cufft.h>": r"cufft[A-Z]\w+",
    **{
        f"#include <thrust/{name}.h>": rf"thrust::(?:\w+_)?{name}(?:_if|_by_key)?"
        for name in "device_vector host_vector device_ptr copy count fill reduce scan sequence sort transform".split()  # noqa: SIM905
    },
    "namespace cg = cooperative_groups;": r"cg::\w+",
    "using namespace nvcuda;": r"wmma::\w+",
}
_PROTOTYPE = re.compile(r"CUDARTAPI (cuda\w+)\((.*)\);")


def is_standard(name: str) -> bool:
    """Whether the name looks like one from CUDA or the standard library."""
    return any(pattern.fullmatch(name) for pattern in (DEVICE_NAME, HOST_NAME, _OTHER_NAME))


def lines_needed(code: str) -> list[str]:
    """The `#include` lines and aliases that its names call for, and that it lacks."""
    names = set(re.findall(r"(?<![\w.])[^\W\d]\w*(?:::\w+)?", masked(code)))
    has = {"".join(line.split()) for line in masked(code).split("\n")}
    has |= {re.sub(r"<(\w+)\.h>", r"<c\1>", line) for line in has}
    wanted = (line for line, pattern in _LINES.items() if any(re.fullmatch(pattern, name) for name in names))
    return [line for line in wanted if "".join(line.split()) not in has]


def is_installed(header: str, toolkit_headers: Path) -> bool:
    folders = (toolkit_headers, toolkit_headers / "cccl", Path("/usr/include"), *Path("/usr/include").glob("*-linux-*"))
    return bool(re.fullmatch(r"\w+", header)) or any((folder / header).is_file() for folder in folders)


@cache
def api_names(toolkit_headers: Path) -> frozenset[str]:
    """Every `cudaSomething` in the toolkit's headers, including those that need an extra `#include`."""
    texts = (header.read_text(encoding="utf-8", errors="replace") for header in toolkit_headers.glob("*.h"))
    return frozenset(name for text in texts for name in re.findall(r"cuda[A-Z]\w+", text))


@cache
def runtime_functions(toolkit_headers: Path) -> dict[str, Sequence[str]]:
    """The parameter types of each runtime API function, read from the user's toolkit."""
    header = toolkit_headers / "cuda_runtime_api.h"
    text = header.read_text(encoding="utf-8", errors="replace") if header.is_file() else ""
    return {
        name: [re.sub(r"\w+\s*(?:__dv\(.*\))?$", "", parameter).strip() for parameter in split_commas(parameters)]
        for name, parameters in _PROTOTYPE.findall(text)
    }
