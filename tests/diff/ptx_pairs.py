"""Comparing PTX that a test holds as text."""

import tempfile
from pathlib import Path
from unittest import mock

import inspector

HEAD = ".version 8.7\n.target sm_90a\n.address_size 64\n"
_REGISTERS = ".reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<20>; .reg .b64 %d<20>;"
_ARGUMENTS = "ld.param.u64 %d1, [out]; ld.param.u32 %r1, [a]; ld.param.u32 %r2, [b]; setp.lt.s32 %p1, %r1, %r2;"


def kernel(body, before="", parameters=".param .u64 out, .param .u32 a, .param .u32 b", directives=""):
    """`body` starts with a pointer in %d1, numbers in %r1 and %r2, and a test in %p1. %r9 is stored at its end."""
    end = "st.global.u32 [%d1], %r9; ret;" if "%r9" in body else "ret;"
    header = f".visible .entry k({parameters}) {directives}"
    return f"{HEAD}{before}\n{header}\n{{\n{_REGISTERS}\n{_ARGUMENTS}\n{body}\n{end}\n}}\n"


def compare_texts(old, new):
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "old.ptx"), Path(folder, "new.ptx")
        for path, text in zip(paths, (old, new), strict=True):
            path.write_text(text)
        return inspector.compare(*paths)


def verdicts(old, new):
    """With no trials, which would take most of the time."""
    with mock.patch("inspector.diff.builds.try_kernel", return_value=None):
        return {kernel.name: kernel.verdict for kernel in compare_texts(old, new).kernels}


def trials(old, new):
    return {kernel.name: kernel.trial for kernel in compare_texts(old, new).kernels}
