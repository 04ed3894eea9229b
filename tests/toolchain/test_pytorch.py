"""A PyTorch extension, against a package that is laid out like PyTorch's CPU build."""

import json

import pytest

import inspector

PACKAGE = {
    "__init__.py": "raise SystemExit('PyTorch was imported')",
    "utils/cpp_extension.py": "cflags = ['-std=c++20']",
    "include/torch/extension.h": "#include <torch/all.h>\n#include <c10/cuda/CUDAMacros.h>\n",
    "include/torch/csrc/api/include/torch/all.h": "template <class T> concept Any = true;\ninline void theirs() {}\n",
    "include/c10/cuda/CUDAMacros.h": (
        "#ifndef C10_CUDA_NO_CMAKE_CONFIGURE_FILE\n#include <c10/cuda/impl/cuda_cmake_macros.h>\n#endif\n"
    ),
    "include/ATen/cuda/CUDAContext.h": "#include <cusparse_of_no_release.h>\n",
}
EXTENSION = """\
#include "common.h"
#if !defined(__CUDA_NO_HALF_OPERATORS__) || !defined(TORCH_EXTENSION_NAME)
#error
#endif
__global__ void scale(float *x) { x[threadIdx.x] *= 2; }
"""


@pytest.fixture
def pytorch(tmp_path, monkeypatch):
    """In the active environment, which is not the one that cuinspect runs in."""
    for name, text in PACKAGE.items():
        path = tmp_path / "env/lib/python3.12/site-packages/torch" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))


def test_an_extension_compiles_with_no_flags_and_only_its_own_code_is_listed(pytorch, tmp_path):
    (tmp_path / "common.h").write_text("#include <torch/extension.h>\n")
    (tmp_path / "k.cu").write_text(EXTENSION)
    document = json.loads(inspector.to_json(inspector.inspect(tmp_path / "k.cu")))
    assert (document["failed"], [function["name"] for function in document["functions"]]) == (False, ["scale"])


def test_a_cuda_library_that_pytorch_includes_is_named_with_the_others(pytorch):
    (error,) = inspector.inspect_source("#include <ATen/cuda/CUDAContext.h>\n").errors
    assert "pip install nvidia-cublas nvidia-cusparse nvidia-cusolver" in error.hint


def test_a_source_without_pytorchs_headers_gets_none_of_its_flags(pytorch):
    assert inspector.inspect_source("#if 0\n#include <torch/extension.h>\n#endif\n#include <gone.h>\n").flags == ()


def test_without_pytorch_the_error_names_the_package():
    (error,) = inspector.inspect_source("#include <torch/of_no_release.h>\n").errors
    assert "pip install torch" in error.hint
