"""The shape, types and layouts of a tensor-core instruction, which its modifiers give by their order.

mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
HMMA.16816.F32.BF16
"""

import re

from inspector.reference.type_nouns import type_noun

_PTX_NAMES = ("mma", "mma.sp", "wmma.mma", "wgmma.mma_async")
_PTX_SHAPE = re.compile(r"m(\d+)n(\d+)k(\d+)")
_SASS_SHAPE = re.compile(r"(\d+)x(\d+)x(\d+)|(16|8)(8)(\d+)")
_LAYOUTS = {"row": " by rows", "col": " by columns"}
# By an opcode's first letter, the types of the sums and of the factors where no modifier names them.
_SASS_TYPES = {"H": ("", "f16"), "I": ("s32", ""), "D": ("f64", "f64"), "B": ("s32", "b1")}

Decoded = tuple[str, list[str]]  # the end of the sentence, and the modifiers that are left


def ptx_product(name: str, modifiers: list[str]) -> Decoded:
    shape = next(filter(None, map(_PTX_SHAPE.fullmatch, modifiers)), None)
    types = [modifier for modifier in modifiers if type_noun(modifier)]
    if name == "wmma.mma" and len(types) == 2:  # it leaves out those of the factors, which are halves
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
    sums, factor = _SASS_TYPES.get(name[0], ("", ""))
    sums, *factors = [*filter(None, [sums]), *map(str.lower, named)] or [""]
    factors = factors or [factor]
    if not (sums and all(factors)) or len(factors) > 2 or "f32" in factors:  # sm_70 names two types of sums
        return "", modifiers
    left = [modifier for modifier in modifiers if modifier not in (shape[0], *named)]
    return _describe(shape, [sums, factors[0], factors[-1]], []), left


def _describe(shape: re.Match[str], types: list[str], layouts: list[str]) -> str:
    """The types are those of the result, the two factors and, where it is named, the addend."""
    m, n, k = filter(None, shape.groups())
    result, a, b, *rest = ("bits" if name == "b1" else type_noun(name, plural=True) for name in types)
    a_layout, b_layout = layouts if len(layouts) == 2 else ("", "")
    addend = f" from {rest[0]}" if rest and rest[0] != result else ""
    return f": {m}×{k} {a}{a_layout} times {k}×{n} {b}{b_layout}, summed{addend} in {m}×{n} {result}"
