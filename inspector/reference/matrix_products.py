"""The shape, types and layouts of a tensor-core instruction, which its modifiers give by their order.

mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
HMMA.16816.F32.BF16
"""

import math
import re
from typing import NamedTuple

from inspector.reference.type_nouns import type_noun

_PTX_NAMES = ("mma", "mma.sp", "wmma.mma", "wgmma.mma_async")
_PTX_SHAPE = re.compile(r"m(\d+)n(\d+)k(\d+)")
_SASS_SHAPE = re.compile(r"(\d+)x(\d+)x(\d+)|(16|8)(8)(\d+)")
_LAYOUTS = {"row": " (row-major)", "col": " (column-major)"}
# By an opcode's first letter, the accumulator and input types that apply if no modifier gives them.
_SASS_TYPES = {"H": ("", "f16"), "I": ("s32", ""), "D": ("f64", "f64"), "B": ("s32", "b1")}
_INPUT_TYPES = {4: ("e2m1",), 8: ("e4m3", "e5m2", "e3m2", "e2m3"), 32: ("tf32",), 64: ("f64",)}

Decoded = tuple[str, list[str]]  # the end of the sentence, and the modifiers that are left


class FloatProduct(NamedTuple):
    multiply_adds: int
    input_bits: int


def float_product(opcode: str) -> FloatProduct | None:
    """None for a product of integers, or one whose shape the opcode does not give."""
    name, *modifiers = opcode.split(".")
    shape = next(filter(None, map((_PTX_SHAPE if name.islower() else _SASS_SHAPE).fullmatch, modifiers)), None)
    types = {modifier.lower() for modifier in modifiers}
    if not shape or name[0] in "IB" or "s32" in types:
        return None
    named = (bits for bits, names in _INPUT_TYPES.items() if types.intersection(names))
    bits = next(named, 64 if name == "DMMA" else 16)
    quad_pairs = 4 if shape[0] == "m8n8k4" and bits == 16 else 1  # on Volta, each computes a product of its own
    return FloatProduct(quad_pairs * math.prod(int(size) for size in shape.groups() if size), bits)


def ptx_product(name: str, modifiers: list[str]) -> Decoded:
    shape = next(filter(None, map(_PTX_SHAPE.fullmatch, modifiers)), None)
    types = [modifier for modifier in modifiers if type_noun(modifier)]
    if name == "wmma.mma" and len(types) == 2:  # the opcode omits the input types, which are f16
        types[1:1] = ["f16", "f16"]
    if name not in _PTX_NAMES or not shape or len(types) < 3:
        return "", modifiers
    layouts = [_LAYOUTS[modifier] for modifier in modifiers if modifier in _LAYOUTS]
    left = [modifier for modifier in modifiers if modifier not in (shape[0], *types, *_LAYOUTS)]
    return _describe(shape, types, layouts), left


def sass_product(name: str, modifiers: list[str]) -> Decoded:
    shape = next(filter(None, map(_SASS_SHAPE.fullmatch, modifiers)), None)
    if not (shape and re.fullmatch(r"[HQOIDB]G?MMA", name)):
        return "", modifiers
    named = [modifier for modifier in modifiers if type_noun(modifier.lower())]
    accumulator, default_input = _SASS_TYPES.get(name[0], ("", ""))
    inputs = [modifier.lower() for modifier in named]
    if inputs and not accumulator:
        accumulator = inputs.pop(0)
    inputs = inputs or [default_input]
    if not (accumulator and all(inputs)) or len(inputs) > 2 or "f32" in inputs:  # sm_70 names two accumulator types
        return "", modifiers
    left = [modifier for modifier in modifiers if modifier not in (shape[0], *named)]
    return _describe(shape, [accumulator, inputs[0], inputs[-1]], []), left


def _describe(shape: re.Match[str], types: list[str], layouts: list[str]) -> str:
    """`types` are those of D, A, B and, if the opcode gives it, C in D = A × B + C."""
    m, n, k = filter(None, shape.groups())
    result, a, b, *rest = ("bits" if name == "b1" else type_noun(name, plural=True) for name in types)
    a_layout, b_layout = layouts if len(layouts) == 2 else ("", "")
    addend = f" from {rest[0]}" if rest and rest[0] != result else ""
    return f": {m}×{k} {a}{a_layout} times {k}×{n} {b}{b_layout}, accumulated{addend} in {m}×{n} {result}"
