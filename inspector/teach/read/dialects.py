"""Recognises other GPU programming models. Courses tag them `cpp` and show them beside CUDA."""

import re

from inspector.teach.read.classify import masked

_SIGNS = {
    "HIP": r"\bhip[A-Z]\w+|<hip/|\bhip_runtime\b",
    "SYCL": r"(?i:\bsycl)(?:::|/|\.hpp)|\bnd_item\b|\bdpct::",
    "OpenCL": r"\bcl::|\bcl[A-Z]\w+\s*\(|\bcl_(?:int|mem|context|kernel)\b|\b__kernel\b|\bget_global_id\b|<CL/",
    "Kokkos": r"\bKokkos(?:::|_)|\bKOKKOS_",
    "alpaka": r"\balpaka(?:::|/)|\bALPAKA_",
    "RAJA": r"\bRAJA(?:::|/)",
    "Metal": r"\bmetal_stdlib\b|\[\[\s*thread_position",
    "OpenACC": r"#\s*pragma\s+acc\b|<openacc",
    "OpenMP": r"#\s*pragma\s+omp\s+(?:declare\s+)?target\b|\bomp_\w+_devices?\b",
    "StdPar": r"\bstd::execution::",
}
_CUDA_RUNTIME = re.compile(r"\bcuda[A-Z]\w+\s*\(|\bcuda_runtime\b")


def dialect_of(code: str, tab: str = "") -> str | None:
    """The name of the programming model, or None for CUDA. `tab` is the title of the enclosing tab."""
    code = masked(code)
    if _CUDA_RUNTIME.search(code) or "cuda" in tab.lower():
        return None
    for name, sign in _SIGNS.items():
        if re.search(sign, code) or re.search(rf"(?i)\b{name}\b", tab):
            return name
    return None
