"""Seeded edits to nvcc's PTX, made on its text and with none of the code under test.

Each edit takes a kernel's lines and a line's index, and returns what replaces that line and the next, or None.
"""

import random
import re
import zlib
from dataclasses import dataclass, replace

_INSTRUCTION = re.compile(r"\s*(@!?%\w+\s+)?([a-z][\w.:]*)\s*([^{}]*);$")
_REGISTER = re.compile(r"%(?:p|rs|rd|r|fd|f)\d+")
_WIDTHS = {"%p": "pred", "%rs": "b16", "%r": "b32", "%f": "b32", "%rd": "b64", "%fd": "b64"}
_ARITHMETIC = {"add", "sub", "mul", "mad", "fma", "and", "or", "xor", "shl", "shr", "min", "max", "setp", "selp", "cvt"}
_FLOATING = _ARITHMETIC | {"mov", "cvta", "popc", "neg", "not"}
MUTANTS_A_KERNEL = 100
_SPARE = 500  # nvcc's registers stay below this number


@dataclass(frozen=True)
class Line:
    guard: str
    opcode: str
    operands: tuple

    def __str__(self):
        return f"{self.guard}{self.opcode} {', '.join(self.operands)};"

    @property
    def base(self):
        return self.opcode.partition(".")[0]

    @property
    def writes(self):
        return set() if self.base in ("st", "bar", "bra", "ret") else set(_REGISTER.findall(self.operands[0]))

    @property
    def reads(self):
        return set(_REGISTER.findall(" ".join((self.guard, *self.operands[bool(self.writes) :]))))

    def with_operand(self, index, text):
        return replace(self, operands=(*self.operands[:index], text, *self.operands[index + 1 :]))

    def swapped(self, i, j):
        return self.with_operand(i, self.operands[j]).with_operand(j, self.operands[i])


class Kernel:
    def __init__(self, text):
        self.name = re.search(r"\.entry (\w+)", text)[1]
        self.lines = [self._parse(line) for line in re.sub(r"(%\w+)<\d+>", r"\1<999>", text).splitlines()]
        self.lines = [line for line in self.lines if str(line).strip() and not str(line).strip().startswith("//")]
        self.spare = _SPARE

    @staticmethod
    def _parse(line):
        match = _INSTRUCTION.match(line)
        operands = match and tuple(part.strip() for part in match[3].split(",") if part.strip())
        return Line(match[1] or "", match[2], operands) if match else line

    def text(self, name=None):
        return "\n".join(map(str, self.lines)).replace(self.name, name or self.name) + "\n"

    def fresh(self, like):
        self.spare += 1
        return f"{like.rstrip('0123456789')}{self.spare}"

    def edit(self, edit, rng):
        """Makes the edit at a random place that admits it. Returns whether there is one."""
        places = [index for index, line in enumerate(self.lines) if isinstance(line, Line)]
        for index in rng.sample(places, len(places)):
            if (lines := edit(self, self.lines[index], self.lines[index + 1], rng)) is not None:
                self.lines[index : index + 2] = lines
                return True
        return False


def split_module(text):
    """The text before the first kernel, and each kernel's."""
    head, *kernels = re.split(r"(?m)^(?=\.visible \.entry)", text)
    return head, kernels


def _source(line, pattern, rng):
    found = [i for i, operand in enumerate(line.operands) if i >= bool(line.writes) and re.fullmatch(pattern, operand)]
    return rng.choice(found) if found else None


def _independent(one, other):
    return not (one.writes & (other.reads | other.writes) or other.writes & one.reads)


def _is_floating(line):
    return isinstance(line, Line) and (line.base in _FLOATING or line.opcode.startswith("ld.param"))


# Edits that keep the meaning.


def copy_a_source(kernel, line, after, rng):
    if (index := _source(line, _REGISTER, rng)) is not None:
        register = line.operands[index]
        copy = kernel.fresh(register)
        return [
            Line("", f"mov.{_WIDTHS[register.rstrip('0123456789')]}", (copy, register)),
            line.with_operand(index, copy),
            after,
        ]
    return None


def keep_a_constant_in_a_register(kernel, line, after, rng):
    if (
        line.base in _ARITHMETIC - {"mad"}
        and line.opcode.endswith(("s32", "u32", "b32"))
        and (index := _source(line, r"-?\d+", rng))
    ):
        register = kernel.fresh("%r")
        return [Line("", "mov.u32", (register, line.operands[index])), line.with_operand(index, register), after]
    return None


def respell_a_literal(kernel, line, after, rng):
    if (index := _source(line, r"[1-9]\d*", rng)) is not None:
        return [
            line.with_operand(index, rng.choice(["0x{:X}", "0{:o}", "0b{:b}"]).format(int(line.operands[index]))),
            after,
        ]
    return None


def drop_a_type(kernel, line, after, rng):
    if line.base in ("ld", "st", "selp") and re.search(r"\.[uf](32|64)$", line.opcode):
        return [replace(line, opcode=re.sub(r"\.[uf](\d+)$", r".b\1", line.opcode)), after]
    return None


def commute(kernel, line, after, rng):
    if line.base in ("add", "mul", "mad", "fma", "and", "or", "xor", "min", "max") or line.opcode.startswith(
        ("setp.eq", "setp.ne")
    ):
        return [line.swapped(1, 2), after]
    return None


def reorder(kernel, line, after, rng):
    if not (isinstance(after, Line) and _independent(line, after)) or {line.base, after.base} & {"bra", "ret"}:
        return None
    return [after, line] if _is_floating(line) or _is_floating(after) or line.base == after.base == "ld" else None


def compute_again(kernel, line, after, rng):
    if _is_floating(line) and isinstance(after, Line) and not line.guard and not line.writes & line.reads:
        result = line.operands[0]
        if result in after.operands[1:] and _REGISTER.fullmatch(result):
            again = kernel.fresh(result)
            return [line, line.with_operand(0, again), after.with_operand(after.operands.index(result, 1), again)]
    return None


def fold_an_offset(kernel, line, after, rng):
    if (index := _source(line, r"\[%rd?\d+(\+-?\d+)?\]", rng)) is not None:
        base, _, offset = line.operands[index][1:-1].partition("+")
        moved, by = kernel.fresh(base), rng.choice([-64, 8, 1024])
        add = Line("", "add.s64" if "d" in base else "add.s32", (moved, base, str(by)))
        return [add, line.with_operand(index, f"[{moved}+{int(offset or 0) - by}]"), after]
    return None


def regroup(kernel, line, after, rng):
    if line.opcode == "mad.lo.s32":
        result, a, b, c = line.operands
        product = kernel.fresh("%r")
        return [Line("", "mul.lo.u32", (product, b, a)), Line(line.guard, "add.s32", (result, c, product)), after]
    if line.opcode == "shl.b32" and line.operands[2].isdigit() and line.operands[2][0] != "0":
        return [replace(line, opcode="mul.lo.s32").with_operand(2, str(1 << int(line.operands[2]))), after]
    return None


REWRITES = [
    *(copy_a_source, keep_a_constant_in_a_register, respell_a_literal, drop_a_type),
    *(commute, reorder, compute_again, fold_an_offset, regroup),
]


def rewritten(text, seed):
    """With twenty edits that keep the meaning, and every register and label renamed."""
    rng, kernel = random.Random(seed), Kernel(text)
    for _ in range(20):
        kernel.edit(rng.choice(REWRITES), rng)
    numbers = rng.sample(range(999), 999)
    renamed = _REGISTER.sub(lambda m: re.sub(r"\d+", lambda n: str(numbers[int(n[0])]), m[0]), kernel.text())
    return renamed.replace("$L__BB", "$place")


# Edits that are meant to change it. Some do not, which is for an oracle to say.

_OTHER_OPCODES = [
    *((r"^add", "sub"), (r"^sub", "add"), (r"^min", "max"), (r"^max", "min"), (r"^and", "or"), (r"^(x?or)", "and")),
    *((r"\.rn", ".rz"), (r"\.lo", ".hi"), (r"\.lt", ".le"), (r"\.ge", ".gt"), (r"\.gt", ".ge"), (r"\.eq", ".ne")),
    *(
        (r"\.ne\b", ".eq"),
        (r"\.bfly", ".up"),
        (r"^(mul|add|sub)\.f32", r"\1.rz.f32"),
        (r"^(st\.global)\.[ubf]32", r"\1.b16"),
    ),
    (r"^((?:shr|min|max|cvt|mul\.wide|mul\.hi|setp\.[lg][te])\b.*)\.s(\d+)$", r"\1.u\2"),
    (r"^((?:shr|min|max|cvt|mul\.wide|mul\.hi|setp\.[lg][te])\b.*)\.u(\d+)$", r"\1.s\2"),
    *((r"^(ld\.global)\.s(8|16)", r"\1.u\2"), (r"^(ld\.global)\.[ub](8|16)", r"\1.s\2")),
]


def change_the_opcode(kernel, line, after, rng):
    others = sorted({re.sub(pattern, other, line.opcode) for pattern, other in _OTHER_OPCODES} - {line.opcode})
    return [replace(line, opcode=rng.choice(others)), after] if others else None


def swap_operands(kernel, line, after, rng):
    if re.match(r"sub|sh[lr]\.\w32|selp|setp\.[lg]", line.opcode):
        return [line.swapped(1, 2), after]
    return [line.swapped(2, 3), after] if re.match(r"fma|mad\.lo", line.opcode) else None


def read_another_register(kernel, line, after, rng):
    if not line.reads or line.base in ("bar", "shfl", "vote", "redux"):  # a wrong mask would hang a GPU
        return None
    old = rng.choice(sorted(line.reads))
    above = [other for other in kernel.lines[: kernel.lines.index(line)] if isinstance(other, Line)]
    others = sorted(
        {r for other in above for r in other.writes if r.rstrip("0123456789") == old.rstrip("0123456789")} - {old}
    )
    if not others:
        return None
    new, skipped = rng.choice(others), bool(line.writes)
    guard, *sources = (re.sub(rf"{old}\b", new, text) for text in (line.guard, *line.operands[skipped:]))
    return [Line(guard, line.opcode, (*line.operands[:skipped], *sources)), after]


def change_a_constant(kernel, line, after, rng):
    if line.base in _FLOATING and line.opcode != "mov.pred" and (index := _source(line, r"-?\d+|0f\w{8}", rng)):
        old = line.operands[index]
        new = (
            f"0f{int(old[2:], 16) ^ 1 << rng.randrange(32):08X}"
            if "f" in old
            else str(int(old) + rng.choice([-1, 1, 2, 8]))
        )
        return [line.with_operand(index, new), after]
    return None


def change_an_offset(kernel, line, after, rng):
    if (index := _source(line, r"\[%rd?\d+(\+-?\d+)?\]", rng)) is not None:
        base, _, offset = line.operands[index][1:-1].partition("+")
        return [line.with_operand(index, f"[{base}+{int(offset or 0) + rng.choice([8, 16, 64])}]"), after]
    return None


def change_a_guard(kernel, line, after, rng):
    if line.guard:
        return [replace(line, guard=rng.choice(["", line.guard.replace("@", "@!").replace("!!", "")])), after]
    above = [other for other in kernel.lines[: kernel.lines.index(line)] if isinstance(other, Line)]
    tests = [other.operands[0] for other in above if other.base == "setp"]
    return (
        [replace(line, guard=f"@{rng.choice(tests)} "), after] if tests and line.base in ("st", "atom", "add") else None
    )


def drop_or_repeat(kernel, line, after, rng):
    if line.base == "atom" or (line.writes & line.reads and line.base in _ARITHMETIC):
        return rng.choice([[after], [line, line, after]])
    return [after] if line.base in ("st", "bar") else None


def move_across(kernel, line, after, rng):
    """Past the next line: an access past a store or barrier, a write past its reader, or anything past a label."""
    if not isinstance(after, Line):
        return [after, line] if after.strip().endswith(":") and line.base not in ("bra", "ret") else None
    is_ordered = {line.base, after.base} <= {"ld", "st", "bar", "atom"} and "param" not in line.opcode + after.opcode
    if (is_ordered and line.base != after.base) or (line.reads & after.writes):
        return [after, line]
    return None


def branch_elsewhere(kernel, line, after, rng):
    labels = [other.strip()[:-1] for other in kernel.lines if isinstance(other, str) and other.strip().endswith(":")]
    others = [label for label in labels if label not in line.operands]
    return [line.with_operand(0, rng.choice(others)), after] if line.base == "bra" and others else None


MUTATIONS = [
    *(change_the_opcode, swap_operands, read_another_register, change_a_constant, change_an_offset),
    *(change_a_guard, drop_or_repeat, move_across, branch_elsewhere),
]


def digest(text):
    return f"{zlib.crc32(text.encode()):08x}"


def mutants(text, seed, count):
    """Up to `count` different kernels, each one edit from `text`, with that edit's name."""
    rng, found = random.Random(seed), {Kernel(text).text(): None}
    for _ in range(count * 4):
        kernel, mutation = Kernel(text), rng.choice(MUTATIONS)
        if len(found) <= count and kernel.edit(mutation, rng):
            found.setdefault(kernel.text(), mutation.__name__)
    return [(mutant, name) for mutant, name in found.items() if name]
