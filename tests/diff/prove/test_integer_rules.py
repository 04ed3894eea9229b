"""Random chains of integer instructions, sorted into classes by their value numbers.

Few constants and short chains make many of them equal. Within a class, all must give one result on every input.
"""

import random
from collections import defaultdict

import pytest
from diff.ptx_pairs import HEAD

from inspector.diff.prove.numbering import number_values
from inspector.formats.ptx.module import parse_ptx
from inspector.lift.functions import lift_function

MASK = 2**32 - 1
CONSTANTS = [
    0,
    1,
    2,
    3,
    4,
    5,
    8,
    16,
    24,
    31,
    32,
    255,
    1020,
    1023,
    1024,
    0xFF00,
    65535,
    2**31,
    MASK - 255,
    MASK - 3,
    MASK,
]
INPUTS = {"%a": MASK, "%b": MASK, "%tid.x": 1023, "%ntid.x": 1024, "%ctaid.x": 2**31 - 2, "%ctaid.y": 65534}


def signed(bits, width=32):
    bits &= (1 << width) - 1
    return bits - (bits >> width - 1 << width)


def quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1) if b else 12345


def permuted(a, b, selector):
    chosen = [((b << 32 | a) >> 8 * (selector >> at & 7) & 255, selector >> at & 8) for at in (0, 4, 8, 12)]
    return int.from_bytes([255 * (byte >> 7) if sign else byte for byte, sign in chosen], "little")


def compared(test):
    return f"setp.{test} %p, X, Y; selp.b32 R, 1, 0, %p;"


def widened(type_name, half):
    return f"mul.wide.{type_name} %d, X, Y; mov.b64 {half}, %d;"


FORMS = {
    "add.s32 R, X, Y;": lambda x, y: x + y,
    "sub.s32 R, X, Y;": lambda x, y: x - y,
    "mul.lo.s32 R, X, Y;": lambda x, y: x * y,
    "and.b32 R, X, Y;": lambda x, y: x & y,
    "or.b32 R, X, Y;": lambda x, y: x | y,
    "xor.b32 R, X, Y;": lambda x, y: x ^ y,
    "shl.b32 R, X, Y;": lambda x, y: x << min(y, 32),
    "shr.u32 R, X, Y;": lambda x, y: x >> min(y, 32),
    "shr.s32 R, X, Y;": lambda x, y: signed(x) >> min(y, 32),
    "min.s32 R, X, Y;": lambda x, y: min(signed(x), signed(y)),
    "min.u32 R, X, Y;": min,
    "div.s32 R, X, Y;": lambda x, y: quotient(signed(x), signed(y)),
    "div.u32 R, X, Y;": quotient,
    "rem.s32 R, X, Y;": lambda x, y: signed(x) - signed(y) * quotient(signed(x), signed(y)),
    "rem.u32 R, X, Y;": lambda x, y: x - y * quotient(x, y),
    "bfe.s32 R, X, 8, 8;": lambda x, y: signed(x >> 8, 8),
    "bfe.u32 R, X, 2, 8;": lambda x, y: x >> 2 & 255,
    "cvt.s32.s8 R, X;": lambda x, y: signed(x, 8),
    "cvt.s32.s16 R, X;": lambda x, y: signed(x, 16),
    "cvt.u32.u16 R, X;": lambda x, y: x & 65535,
    **{
        f"prmt.b32 R, X, Y, {selector};": lambda x, y, selector=selector: permuted(x, y, selector)
        for selector in (0x3210, 0x7771, 0x9991, 0x5410, 0x1032)
    },
    widened("s32", "{_, R}"): lambda x, y: signed(x) * signed(y) >> 32,
    widened("u32", "{_, R}"): lambda x, y: x * y >> 32,
    widened("s32", "{R, _}"): lambda x, y: x * y,
    "mov.b64 %d, {X, Y}; shr.u64 %d, %d, 24; cvt.u32.u64 R, %d;": lambda x, y: (y << 32 | x) >> 24,
    compared("eq.s32"): lambda x, y: x == y,
    compared("ne.s32"): lambda x, y: x != y,
    compared("lt.s32"): lambda x, y: signed(x) < signed(y),
    compared("le.s32"): lambda x, y: signed(x) <= signed(y),
    compared("lt.u32"): lambda x, y: x < y,
    compared("gt.u32"): lambda x, y: x > y,
}


def sample_inputs(rng, most):
    edges = [0, 1, 3, 4, 31, 32, 255, 256, most // 2, most // 2 + 1, most - 1, most]
    return [rng.choice(edges) if rng.random() < 0.6 else rng.randrange(most) >> rng.choice([0, 5]) for _ in range(48)]


def check(seed, count):
    rng = random.Random(seed)
    lines = [f"mov.b32 %r{index}, {name};" for index, name in enumerate(INPUTS)]
    results, depths = [tuple(sample_inputs(rng, most)) for most in INPUTS.values()], [0] * len(INPUTS)
    results[3] = tuple(size or 1 for size in results[3])  # a block is never empty
    while len(lines) < count:
        x, y = (int(len(lines) * rng.random() ** 3) for _ in "xy")
        form, constant = rng.choice(list(FORMS)), rng.choice(CONSTANTS) if rng.random() < 0.7 else None
        if max(depths[x], depths[y]) < 5:
            seconds = results[y] if constant is None else [constant] * len(results[x])
            second = f"%r{y}" if constant is None else str(constant)
            lines.append(form.replace("R", f"%r{len(lines)}").replace("X", f"%r{x}").replace("Y", second))
            results.append(tuple(FORMS[form](*pair) & MASK for pair in zip(results[x], seconds, strict=True)))
            depths.append(max(depths[x], depths[y]) + 1)
    head = f".func f(.reg .b32 %a, .reg .b32 %b) {{ .reg .b32 %r<{count}>; .reg .b64 %d; .reg .pred %p;"
    stores = "".join(f"st.volatile.local.u32 [0], %r{index};" for index in range(count))
    (function,) = parse_ptx(f"{HEAD}{head}{''.join(lines)}{stores}}}").functions
    numbering = number_values(lift_function(function), repr, 64)
    classes = defaultdict(list)
    for index, store in enumerate(list(numbering.numbered.values())[-count:]):
        classes[numbering.sources_of(store.operation)[1]].append(index)
    for value, members in classes.items():
        assert len({results[index] for index in members}) == 1, [lines[index] for index in members]
        assert value.value in (None, results[members[0]][0]), lines[members[0]]
    return count - len(classes)


@pytest.mark.full
def test_values_with_one_number_are_equal():
    assert sum(check(seed, count=3000) for seed in range(4)) > 2000
