"""Random programs with tangled loops and guards, run by an interpreter that shares nothing with the comparison.

They are full of dead and redundant code, so many edits change nothing. Each `same` is held to its promise.
"""

import random
from collections import Counter

import pytest
from diff.ptx_pairs import HEAD, verdicts

MASK = 2**32 - 1
REGISTERS, TESTS, LABELS = ["%r0", "%r1", "%r2", "%r3"], ["%p0", "%p1"], ["L0", "L1", "L2"]
STEPS = 300


def signed(bits):
    return bits - (bits >> 31 << 32)


OPERATIONS = {
    "mov.b32": lambda a: a,
    "neg.s32": lambda a: -a,
    "not.b32": lambda a: ~a,
    "cvt.s32.s8": lambda a: (a & 127) - (a & 128),
    "cvt.u32.u16": lambda a: a & 65535,
    "add.s32": lambda a, b: a + b,
    "sub.s32": lambda a, b: a - b,
    "mul.lo.s32": lambda a, b: a * b,
    "or.b32": lambda a, b: a | b,
    "xor.b32": lambda a, b: a ^ b,
    "shl.b32": lambda a, b: a << min(b, 32),
    "shr.s32": lambda a, b: signed(a) >> min(b, 32),
    "mad.lo.s32": lambda a, b, c: a * b + c,
    "setp.eq.s32": lambda a, b: a == b,
    "setp.ne.s32": lambda a, b: a != b,
    "setp.lt.s32": lambda a, b: signed(a) < signed(b),
    "setp.ge.s32": lambda a, b: signed(a) >= signed(b),
    "setp.gt.s32": lambda a, b: signed(a) > signed(b),
    "setp.le.u32": lambda a, b: a <= b,
    "setp.gt.u32": lambda a, b: a > b,
}


def random_source(rng):
    return rng.choice(REGISTERS) if rng.random() < 0.7 else rng.choice([0, 1, 2, 4, 33, 2**31 - 1, MASK])


def random_statement(rng):
    """A guard, an opcode and its operands."""
    guard = (rng.choice(TESTS), rng.random() < 0.5)
    opcode = rng.choice([*OPERATIONS, *["mov.b32", "add.s32", "bra", "bra", "st", "ld"] * 2])
    if opcode == "bra":
        return guard if rng.random() < 0.9 else None, opcode, (rng.choice(LABELS),)
    guard = guard if rng.random() < 0.15 else None
    if opcode in ("ld", "st"):
        return guard, opcode, (rng.choice(REGISTERS), rng.choice([0, 4]))
    sources = [random_source(rng) for _ in range(OPERATIONS[opcode].__code__.co_argcount)]
    sources = [rng.choice(REGISTERS)] if opcode.startswith("cvt") else sources
    return guard, opcode, (rng.choice(TESTS if opcode.startswith("setp") else REGISTERS), *sources)


def random_program(rng):
    program = [*(random_statement(rng) for _ in range(rng.randrange(4, 16))), *LABELS]
    rng.shuffle(program)
    return [*program, (None, "st", ("%r0", 0))]


def edited(program, rng):
    program, index = list(program), rng.randrange(len(program))
    statement = program.pop(index)
    if isinstance(statement, str) or rng.random() < 0.5:
        program.insert(max(0, index + rng.choice([-3, -2, -1, 1, 2, 3])), statement)
    elif statement[1] in OPERATIONS and not statement[1].startswith("cvt") and rng.random() < 0.6:
        program.insert(index, (*statement[:2], (*statement[2][:-1], random_source(rng))))
    else:
        program.insert(index, random_statement(rng))
    return program


def as_ptx(program, name):
    lines = [f"ld.param.u32 {register}, [numbers+{4 * index}];" for index, register in enumerate(REGISTERS)]
    lines += ["ld.param.u64 %d, [out];", "setp.lt.u32 %p0, %r0, %r1;", "setp.lt.u32 %p1, %r2, %r3;"]
    for statement in program:
        if isinstance(statement, str):
            lines.append(f"{statement}:")
            continue
        guard, opcode, operands = statement
        forms = {"ld": "ld.global.u32 {}, [%d+{}]", "st": "st.global.u32 [%d+{1}], {0}"}
        text = forms[opcode].format(*operands) if opcode in forms else f"{opcode} {', '.join(map(str, operands))}"
        lines.append((f"@{'' if guard[1] else '!'}{guard[0]} " if guard else "") + text + ";")
    header = f".entry {name}(.param .u64 out, .param .align 4 .b8 numbers[16])"
    return "\n".join([header, "{ .reg .b32 %r<4>; .reg .pred %p<2>; .reg .b64 %d;", *lines, "ret; }\n"])


def stores(program, numbers):
    """What it stores, and whether it came to its end."""
    values = dict(zip(REGISTERS, numbers, strict=True)) | {
        "%p0": numbers[0] < numbers[1],
        "%p1": numbers[2] < numbers[3],
    }
    memory, stored, position = {0: 12345, 4: 3}, [], 0
    for _ in range(STEPS):
        if position == len(program):
            return stored, True
        statement, position = program[position], position + 1
        if isinstance(statement, str) or (statement[0] and values[statement[0][0]] != statement[0][1]):
            continue
        _, opcode, (first, *rest) = statement
        if opcode == "bra":
            position = program.index(first)
        elif opcode == "ld":
            values[first] = memory[rest[0]]
        elif opcode == "st":
            memory[rest[0]] = values[first]
            stored.append((rest[0], values[first]))
        else:
            values[first] = OPERATIONS[opcode](*(values.get(source, source) for source in rest)) & MASK
    return stored, False


def behave_alike(old, new, rng):
    for _ in range(12):
        numbers = [rng.choice([0, 1, 2, 3, 5, 2**31, 2**31 - 1, MASK, rng.getrandbits(32)]) for _ in REGISTERS]
        (one, one_ended), (other, other_ended) = stores(old, numbers), stores(new, numbers)
        shorter = None if one_ended and other_ended else min(len(one), len(other))
        if one[:shorter] != other[:shorter]:
            return False
    return True


def check(seed, count):
    rng = random.Random(seed)
    olds = [random_program(rng) for _ in range(count)]
    news = [edited(program, rng) for program in olds]
    found = verdicts(*(HEAD + "".join(as_ptx(p, f"k{i}") for i, p in enumerate(side)) for side in (olds, news)))
    outcomes = Counter()
    for index, (old, new) in enumerate(zip(olds, news, strict=True)):
        outcome = found[f"k{index}"], behave_alike(old, new, rng)
        assert outcome[0] == "changed" or outcome[1], as_ptx(old, "old") + as_ptx(new, "new")
        outcomes[outcome] += 1
    return outcomes


@pytest.mark.full
def test_programs_that_are_called_the_same_store_the_same():
    outcomes = check(seed=1, count=2000)
    print(outcomes)
    assert outcomes["same", True] > 500
    assert outcomes["changed", False] > 300
