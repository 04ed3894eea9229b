"""Wraps a few PTX instructions in a kernel, and makes its inputs.

Thread i reads input n from `inputs[n][i]` into the register `a<n>`, and writes the register `d<n>` to `outputs[n][i]`.
Every element has 64 bits.
"""

import hashlib
import re
from typing import NamedTuple

import numpy as np

HEADER = ".version 8.5\n.target sm_90\n.address_size 64\n"
SHARED_BYTES = 1 << 14
# The fraction bits of each format.
FORMATS = {"f16": 10, "bf16": 7, "f32": 23, "tf32": 23, "f64": 52, "e4m3": 3, "e5m2": 2}


class Case(NamedTuple):
    """An input is a type. `~` before a floating-point type asks for moderate numbers, as real matrices have."""

    name: str
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    body: str
    threads: int = 288  # in one block


def element_of(type_name):
    """The name and the width of a scalar type, or of each part of a packed one."""
    name = re.sub(r"^~|x\d$", "", type_name)
    return name, 1 if name == "pred" else 8 if name[0] == "e" else int(re.search(r"\d+", name)[0])


def width_of(type_name):
    packed = re.search(r"x(\d)$", type_name)
    return element_of(type_name)[1] * int(packed[1] if packed else 1)


def register_width(type_name):
    return max(16, width_of(type_name))


def kernel_of(case, symbol):
    """`%index` is the thread's number, `%own` the address of its first output, and `%tile` that of shared memory."""
    lines = [
        f".visible .entry {symbol}(.param .u64 inputs, .param .u64 outputs) {{",
        ".reg .b64 %given, %own, %offset, %wide<2>; .reg .b32 %index, %tile, %word<2>;",
        ".reg .b16 %flag; .reg .pred %p;",
        "mov.u32 %index, %tid.x; mul.wide.u32 %offset, %index, 8;",
        "ld.param.u64 %given, [inputs]; add.u64 %given, %given, %offset;",
        "ld.param.u64 %own, [outputs]; add.u64 %own, %own, %offset;",
    ]
    if "%tile" in case.body:
        lines.append(f".shared .align 256 .b8 tile[{SHARED_BYTES}]; mov.u32 %tile, tile;")
    stores = []
    for letter, types in (("a", case.inputs), ("d", case.outputs)):
        for n, type_name in enumerate(types):
            name, bits, offset = f"{letter}{n}", register_width(type_name), 8 * n * case.threads
            held = "%flag" if type_name == "pred" else name
            lines.append(f".reg .{'pred' if type_name == 'pred' else f'b{bits}'} {name};")
            if letter == "a":
                lines.append(f"ld.global.b{bits} {held}, [%given+{offset}];")
                lines += [f"setp.ne.b16 {name}, %flag, 0;"] * (type_name == "pred")
            else:
                stores += [f"selp.b16 %flag, 1, 0, {name};"] * (type_name == "pred")
                stores.append(f"st.global.b{bits} [%own+{offset}], {held};")
    return "\n".join([*lines, case.body, *stores, "ret; }\n"])


def inputs_of(case):
    """The first threads get every pair of edge values in the first two inputs. The others get random values."""
    rows = np.zeros((len(case.inputs), case.threads), np.uint64)
    for n, type_name in enumerate(case.inputs):
        bits = element_of(type_name)[1]
        for part in range(width_of(type_name) // bits):
            noise = hashlib.shake_128(f"{type_name} {n} {part}".encode()).digest(24 * case.threads)
            values = _random_values(type_name, *np.frombuffer(noise, "<u8").reshape(3, -1))
            if not type_name.startswith("~") and not part:
                edges = np.array(_edge_values(type_name), np.uint64)
                lanes = np.arange(min(case.threads // 2 + 52, _EDGES**2) if len(case.inputs) > 1 else _EDGES)
                row, column = np.divmod(lanes[: case.threads], _EDGES)
                values[: row.size] = edges[(row if n == 1 else column + (n and n * row + n)) % edges.size]
            rows[n] |= (values & np.uint64((1 << bits) - 1)) << np.uint64(part * bits)
    return rows


_EDGES = 14


def _edge_values(type_name):
    name, bits = element_of(type_name)
    sign = 1 << (bits - 1)
    if name not in FORMATS:
        return [0, 1, 2 * sign - 1, sign, sign - 1, sign + 1, 2, 8, 16, 31, 32, 33, 64, 257]
    normal = 1 << FORMATS[name]
    infinity, one = sign - normal, sign // 2 - normal
    specials = [0, sign, infinity, sign + infinity, infinity + normal // 2 + 1, sign + infinity + 1]
    return [*specials, one, sign + one + 1, one - 1, one + normal // 2, 1, sign + normal - 1, normal, infinity - 1]


def _random_values(type_name, kind, noise, scale):
    name, bits = element_of(type_name)
    if name not in FORMATS:
        shortened = noise >> (64 - bits + scale % bits)
        return np.choose((kind % 4).astype(int), [noise, shortened, ~shortened, noise % 70])
    fraction_bits = FORMATS[name]
    bias = (1 << (bits - fraction_bits - 2)) - 1
    near_one, integral = bias - 3 + scale % 7, np.minimum(bias + scale % 66, 2 * bias)
    choices = [near_one] if type_name.startswith("~") else [near_one, near_one, integral, scale % 4, scale % (2 * bias)]
    exponent = np.choose((kind % len(choices)).astype(int), choices)
    fraction = noise % (1 << fraction_bits)
    dropped = np.where((kind >> 8) % 3 == 0, (scale >> 16) % fraction_bits, 0)  # short numbers round to ties
    return ((noise >> 63) << (bits - 1)) | (exponent << fraction_bits) | (fraction >> dropped << dropped)
