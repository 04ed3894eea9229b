"""Runs every case on a GPU of compute capability 9.0, and stores the answers. It needs NumPy, ptxas and the driver.

    cd tests && python -m conformance.record conformance/answers.xz

The file holds one line of JSON that lists the cases, and then the outputs of each, as wide as their registers.
"""

import ctypes
import json
import lzma
import re
import subprocess
import sys
import tempfile
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

import numpy as np
from conformance.cases import all_cases
from conformance.kernels import HEADER, inputs_of, kernel_of, register_width

CASES_PER_MODULE = 100


def assemble(cases):
    """The cases that ptxas accepts, and their cubin, in which case i is the kernel `k<i>`."""
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "cases.ptx"), Path(folder, "cases.cubin")
        while True:
            kernels = [kernel_of(case, f"k{index}") for index, case in enumerate(cases)]
            source.write_text(HEADER + "".join(kernels))
            result = subprocess.run(["ptxas", "-arch=sm_90", source, "-o", cubin], capture_output=True, text=True)
            if not result.returncode:
                return cases, cubin.read_bytes()
            starts = list(accumulate((text.count("\n") for text in (HEADER, *kernels)), initial=1))
            rejected = {
                bisect_right(starts, int(n)) - 2 for n in re.findall(r"line (\d+); (?:error|fatal)", result.stderr)
            }
            if not rejected:
                raise SystemExit(result.stderr)
            cases = [case for index, case in enumerate(cases) if index not in rejected]


class Gpu:
    def __init__(self):
        self._driver, context, name = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.create_string_buffer(99)
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuDeviceGetName", name, len(name), 0)
        self.name = name.value.decode()
        self._buffers = ctypes.c_uint64(), ctypes.c_uint64()
        for buffer in self._buffers:
            self.call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(1 << 20))

    def call(self, name, *arguments):
        if status := getattr(self._driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with {status}")

    def run(self, cases, cubin):
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        arguments = (ctypes.c_void_p * 2)(*map(ctypes.addressof, self._buffers))
        for index, case in enumerate(cases):
            outputs = np.zeros((len(case.outputs), case.threads), np.uint64)
            for buffer, array in zip(self._buffers, (inputs_of(case), outputs), strict=True):
                self.call("cuMemcpyHtoD_v2", buffer, array.tobytes(), ctypes.c_size_t(array.nbytes))
            self.call("cuModuleGetFunction", ctypes.byref(function), module, f"k{index}".encode())
            self.call("cuLaunchKernel", function, 1, 1, 1, case.threads, 1, 1, 0, None, arguments, None)
            address = ctypes.c_void_p(outputs.ctypes.data)
            self.call("cuMemcpyDtoH_v2", address, self._buffers[1], ctypes.c_size_t(outputs.nbytes))
            yield case, outputs


def main(path):
    cases = list(all_cases().values())
    with ThreadPoolExecutor() as pool:
        modules = pool.map(assemble, [cases[n : n + CASES_PER_MODULE] for n in range(0, len(cases), CASES_PER_MODULE)])
    gpu = Gpu()
    answers = [answer for module in modules for answer in gpu.run(*module)]
    ptxas = re.search(r"V([\d.]+)", subprocess.check_output(["ptxas", "--version"], text=True))[1]
    index = {"gpu": gpu.name, "ptxas": ptxas, "cases": [case.name for case, _ in answers]}
    data = b"".join(
        row.astype(f"<u{register_width(kind) // 8}").tobytes()
        for case, outputs in answers
        for kind, row in zip(case.outputs, outputs, strict=True)
    )
    Path(path).write_bytes(lzma.compress(json.dumps(index).encode() + b"\n" + data, preset=9 | lzma.PRESET_EXTREME))


if __name__ == "__main__":
    main(sys.argv[1])
