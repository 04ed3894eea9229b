"""Runs the mutants of workout.cu on a GPU, and prints which of them give other output: gpu_answers.json.

    python record_on_gpu.py sm_90.ptx sm_100.ptx

Each access is masked into one buffer and each loop is bounded, so that no mutant can fault or hang.
"""

import ctypes
import json
import random
import re
import sys
from pathlib import Path

from edits import MUTANTS_A_KERNEL, Kernel, Line, digest, mutants, split_module

BUFFER, THREADS, TURNS = 1 << 16, 64, 2000
INPUTS = [(64, 32), (100, 32), (77, 4), (-5, 32), (200, 32), (35, 32)]  # n, and the random bits in each word
CUDA = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if status := getattr(CUDA, name)(*arguments):
        raise SystemExit(f"{name} failed with {status}")


def confined(text, base):
    lines = []
    for line in Kernel(text).lines:
        access = re.search(r"\.(global|shared)\..*?(\d+)$", line.opcode) if isinstance(line, Line) else None
        if access and line.base != "cvta":
            index = next(i for i, operand in enumerate(line.operands) if operand[0] == "[")
            pointer, _, offset = line.operands[index][1:-1].partition("+")
            if access[1] == "global":
                lines.append(
                    f"add.s64 %far, {pointer}, {offset or 0}; and.b64 %far, %far, {BUFFER - int(access[2]) // 8};"
                )
                lines += [f"add.s64 %far, %far, {base};", line.with_operand(index, "[%far]")]
            else:
                stage = re.search(r"(\w+stage)\[", text)[1]
                lines.append(f"add.s32 %near, {pointer}, {offset or 0}; and.b32 %near, %near, 252;")
                lines += [
                    f"mov.u32 %stage, {stage}; add.s32 %near, %near, %stage;",
                    line.with_operand(index, "[%near]"),
                ]
            continue
        lines.append(line)
        if line == "{":
            lines.append(f".reg .b64 %far; .reg .b32 %near, %stage, %fuel; .reg .pred %dry; mov.u32 %fuel, {TURNS};")
        elif str(line).strip().endswith(":"):
            lines.append("sub.s32 %fuel, %fuel, 1; setp.lt.s32 %dry, %fuel, 0; @%dry exit;")
    return "\n".join(map(str, [".version 8.0", ".target sm_90", ".address_size 64", *lines]))


def outputs(text, base, contents, repeats=1):
    """For each input, the set of what its runs left in the buffer."""
    module, function, found = ctypes.c_void_p(), ctypes.c_void_p(), []
    call("cuModuleLoadData", ctypes.byref(module), confined(text, base).encode())
    call("cuModuleGetFunction", ctypes.byref(function), module, Kernel(text).name.encode())
    start, size, result = ctypes.c_uint64(base), ctypes.c_size_t(BUFFER), ctypes.create_string_buffer(BUFFER)
    for (n, _), content in zip(INPUTS, contents, strict=True):
        values = [ctypes.c_uint64(base + BUFFER // 8), ctypes.c_uint64(base + BUFFER // 2), ctypes.c_int(n)]
        arguments = (ctypes.c_void_p * 3)(*map(ctypes.addressof, values))
        found.append(set())
        for _ in range(repeats):
            call("cuMemcpyHtoD_v2", start, content, size)
            call("cuLaunchKernel", function, 1 + ("%ctaid" in text), 1, 1, THREADS, 1, 1, 0, None, arguments, None)
            call("cuMemcpyDtoH_v2", result, start, size)
            found[-1].add(result.raw)
    call("cuModuleUnload", module)
    return found


def main(paths):
    context, memory, name = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.create_string_buffer(100)
    call("cuInit", 0)
    call("cuDeviceGetName", name, len(name), 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(2 * BUFFER))
    base, rng = memory.value + -memory.value % BUFFER, random.Random(0)
    contents = [b"".join(rng.getrandbits(bits).to_bytes(4, "little") for _ in range(BUFFER // 4)) for _, bits in INPUTS]
    answers = {"other_output": [], "same_output": []}
    for path in paths:
        for seed, text in enumerate(split_module(Path(path).read_text())[1]):
            expected = outputs(text, base, contents, repeats=50)  # an input that makes it race says nothing
            for mutant, _ in mutants(text, seed, MUTANTS_A_KERNEL):
                pairs = zip(expected, outputs(mutant, base, contents), strict=True)
                differs = any(len(one) == 1 and one != other for one, other in pairs)
                answers["other_output" if differs else "same_output"].append(digest(mutant))
    print(
        json.dumps({"gpu": name.value.decode(), **{key: " ".join(found) for key, found in answers.items()}}, indent=1)
    )


if __name__ == "__main__":
    main(sys.argv[1:])
