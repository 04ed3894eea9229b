"""What a change is called, in a sentence or two."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from inspector.model.changes import Cause, CodeChange, Figures, KernelChange, OpcodeCount, Transition, Verdict
from inspector.reference.instructions import introduced_in
from inspector.render.words import count, join, quoted

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_VERDICTS: tuple[Verdict, ...] = ("changed", "added", "removed", "same", "identical")
_NAMED_AT_MOST = 3
_LONGER = 1.7  # a loop that grew by less was not unrolled

# Bookkeeping: named only where nothing else changed.
_PLAIN = {
    *("add", "sub", "mul", "mad", "shl", "shr", "and", "or", "xor", "not", "neg", "mov", "cvt", "cvta"),
    *("setp", "selp", "bra", "ret", "ld.param", "bfi", "bfe", "shf"),
    *("MOV", "UMOV", "IMAD", "IADD", "IADD3", "VIADD", "LEA", "LOP3", "SHF", "ISETP", "NOP", "BRA", "EXIT"),
    *("LDC", "LDCU", "ULDC", "S2R", "S2UR"),
}
_FLOAT_TYPES = ("f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64")
# The modifiers that belong to an operation's name.
_TELLING = {
    *("sync", "async", "bulk", "tensor", "mma_async", "approx", "full", "nc", "volatile", "v2", "v4", "v8"),
    *("global", "shared", "local", "const", "param"),
}
_CAUSES = {
    "parameters": "its parameters changed",
    "directives": "its launch bounds or attributes changed",
    "callee": "it uses {}, which changed",
    "left_out": "it launches {}, which -k leaves out",
    "pointers": "its calls through pointers can reach other functions",
    "variable": "the size or initial value of {} changed",
    "layout": "its variables in {} memory are not the same, or not in the same order",
    "module": "the module's {} changed",
    "unread": "its dataflow could not be followed past {}, so only equal text would count as the same",
    "constants": "its instructions are equal, but the constants, strings or variables that they read may differ",
    "machine_code": "its machine code differs",
    "no_code": "there is no code to show that it is the same",
}


@dataclass
class _Family:
    """Opcodes that a reader takes for one operation, and by how many instructions they grew."""

    name: str
    change: int
    example: str


def sentences(kernel: KernelChange, step: Transition) -> list[str]:
    """What was gained and lost, then what that costs."""
    if kernel.verdict == "added":
        return [f"Only {step.new.label} has it."]
    if kernel.verdict == "removed":
        return [f"Only {step.old.label} has it."]
    clauses = [f"it was `{kernel.old_title}`"] if kernel.old_title else []
    if kernel.verdict == "changed":
        reasons = _cause_clauses(kernel.causes)
        if kernel.code:
            reasons += _code_clauses(kernel.code, step)
            if not reasons:
                reasons.append(_in_place(kernel.code))
        clauses += reasons
    elif kernel.machine:
        told = "; ".join(_code_clauses(kernel.machine, step)) or _in_place(kernel.machine)
        clauses.append(f"the PTX is identical, but in the SASS {told}")
    costs = ", ".join(_iter_costs(kernel.old, kernel.new)) if kernel.old and kernel.new else ""
    return [_sentence(text) for text in ("; ".join(clauses), costs) if text]


def headline(step: Transition) -> str:
    kernels = step.kernels
    if not kernels:
        return "Neither side has a kernel or a device function."
    tally = Counter(kernel.verdict for kernel in kernels)
    if tally["identical"] == len(kernels):
        return "The machine code is identical." if step.level == "sass" else _identical_ptx(kernels)
    counts = ", ".join(f"{tally[verdict]:,} {verdict}" for verdict in _VERDICTS if verdict in tally)
    return f"{counts}." if step.changed else f"Nothing changed: {counts}."


def _identical_ptx(kernels: Sequence[KernelChange]) -> str:
    if kinds := Counter(kernel.kind for kernel in kernels if kernel.machine):
        counted = join([count(number, kind) for kind, number in kinds.items()])
        return f"The PTX is identical. ptxas makes different SASS of it for {counted}."
    figures = [figures for kernel in kernels for figures in (kernel.old, kernel.new) if kernel.kind == "kernel"]
    if figures and all(side and side.sass_instructions is not None for side in figures):
        return "The PTX is identical, and the SASS has the same instructions."
    return "The PTX is identical."


def set_aside(code: CodeChange) -> str:
    changed, spelling = code.count("changed"), code.count("spelling")
    return f"{count(changed, 'line')} changed, {spelling:,} set aside as spelling"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _number(number: int) -> str:
    return _NUMBERS[number] if number < len(_NUMBERS) else f"{number:,}"


def _cause_clauses(causes: tuple[Cause, ...]) -> list[str]:
    subjects: dict[str, list[str]] = {}
    for cause in causes:
        subjects.setdefault(cause.kind, []).append(cause.subject)
    return [_CAUSES[kind].format(quoted(names, _NAMED_AT_MOST)) for kind, names in subjects.items()]


def _code_clauses(code: CodeChange, step: Transition) -> list[str]:
    if loop := _loop_clause(code):  # unrolling multiplies everything in the loop, which is no news
        families = _families((entry for entry in code.counts if not (entry.old and entry.new)), step)
        return [loop, *_trade([family for family in families if family.name not in _PLAIN], step)]
    families = _families(code.counts, step)
    change = {family.name: family.change for family in families}
    if change.get("cp.async", 0) > 0 > change.get("st.shared", 0):
        return [f"copies to shared memory became `cp.async`{_novelty('cp.async', step)}"]
    if change.get("cp.async", 0) < 0 < change.get("st.shared", 0):
        return ["`cp.async` became copies to shared memory through registers"]
    if telling := [family for family in families if family.name not in _PLAIN]:
        return _trade(telling, step)
    variants = [_Family(entry.opcode, entry.new - entry.old, entry.opcode) for entry in code.counts]
    if modified := [variant for variant in variants if _family_name(variant.name) not in _PLAIN]:
        return _trade(modified, step)
    marked = {opcode.partition(".")[0] for opcode in _marked_opcodes(code)}
    variants = [variant for variant in variants if variant.name.partition(".")[0] in marked]
    if len(variants) > _NAMED_AT_MOST:
        return ["its index arithmetic or its branches were rewritten, with no other instruction gained or lost"]
    return _trade(variants, step)


def _family_name(opcode: str) -> str:
    base, *modifiers = opcode.split(".")
    if base.isupper():
        return base
    if base in _PLAIN - {"setp", "selp", "mov"} and not set(modifiers).isdisjoint(_FLOAT_TYPES):
        return opcode
    if base == "cp" and "bulk" not in modifiers:
        return "cp.async"
    if base in ("wgmma", "wmma", "tcgen05", "mbarrier", "fence"):  # the first modifier names the operation
        return ".".join((base, *modifiers[:1]))
    keeps_type = base not in ("ld", "st", "setp", "selp", "mov", "shfl")
    kept = (m for m in modifiers if m in _TELLING or (keeps_type and m in _FLOAT_TYPES))
    return ".".join(dict.fromkeys((base, *kept)))


def _families(counts: Iterable[OpcodeCount], step: Transition) -> list[_Family]:
    families: dict[str, _Family] = {}
    for entry in counts:
        name = _family_name(entry.opcode)
        family = families.setdefault(name, _Family(name, 0, entry.opcode))
        family.change += entry.new - entry.old
        if entry.new > entry.old and _novelty(entry.opcode, step):
            family.example = entry.opcode
    return [family for family in families.values() if family.change]


def _novelty(opcode: str, step: Transition) -> str:
    first = introduced_in(opcode) if opcode[0].islower() else None
    return f", new in sm_{first}" if first and step.old.arch.number < first <= step.new.arch.number else ""


def _trade(families: list[_Family], step: Transition) -> list[str]:
    ranked = sorted(families, key=lambda family: (not _novelty(family.example, step), -abs(family.change)))
    lost = [family for family in ranked if family.change < 0]
    gained = [family for family in ranked if family.change > 0]
    if lost and gained:
        return [f"{_listed(lost, step)} became {_listed(gained, step)}"]
    return [f"it {verb} {_listed(side, step)}" for verb, side in (("lost", lost), ("gained", gained)) if side]


def _listed(families: list[_Family], step: Transition) -> str:
    named = families[:_NAMED_AT_MOST]
    news = [_novelty(family.example, step) if family.change > 0 else "" for family in named]
    items = [f"{_number(abs(family.change))} `{family.name}`" for family in named]
    if len(families) == len(named) and len(set(news)) == 1:
        return join(items) + news[0]
    items = [f"{item} ({new.removeprefix(', ')})" if new else item for item, new in zip(items, news, strict=True)]
    if others := sum(abs(family.change) for family in families[_NAMED_AT_MOST:]):
        items.append(f"{_number(others)} more")
    return join(items)


def _loop_clause(code: CodeChange) -> str:
    old, new = max(code.old_loops, default=0), max(code.new_loops, default=0)
    if not new:
        return "its loops are gone" if old else ""
    if not old:
        return "it gained a loop"
    ratio = max(old, new) / min(old, new)
    if ratio < _LONGER:
        return ""
    times = "twice" if round(ratio) == 2 else f"{_number(round(ratio))} times"
    about = "" if abs(ratio / round(ratio) - 1) < 0.1 else "about "
    which = "the loop body" if min(len(code.old_loops), len(code.new_loops)) == 1 else "the longest loop body"
    grew = f"is {about}{times} as long" if new > old else f"was {about}{times} as long before"
    return f"{which} {grew} ({old:,} → {new:,} instructions)"


def _marked_opcodes(code: CodeChange) -> list[str]:
    lines = (line for row in code.rows if row.kind == "changed" for line in (row.new, row.old) if line and line.marks)
    words = (next(word for word in line.text.split() if word[0] != "@") for line in lines if line.text.endswith(";"))
    return [word.rstrip(";") for word in words if word[0] != "."]


def _in_place(code: CodeChange) -> str:
    """Both sides have the same operations."""
    opcodes = quoted(_marked_opcodes(code), _NAMED_AT_MOST)
    if not opcodes:
        return "the same instructions could not be shown to compute the same"
    if all(row.old and row.new for row in code.rows if row.kind == "changed"):
        return f"the operands or guard of {opcodes} changed"
    return f"the order or the operands of {opcodes} changed"


def _iter_costs(old: Figures, new: Figures) -> Iterator[str]:
    costs = [
        ("registers {}", old.registers, new.registers),
        ("shared memory {} bytes", old.shared_bytes, new.shared_bytes),
        ("stack {} bytes", old.stack_bytes, new.stack_bytes),
        ("spills {} bytes", old.spill_bytes, new.spill_bytes),
        ("PTX instructions {}", old.ptx_instructions, new.ptx_instructions),
        ("SASS instructions {}", old.sass_instructions, new.sass_instructions),
    ]
    if old.sass_instructions is None or new.sass_instructions is None:  # or it would say the same again
        costs.append(("code {} bytes", old.code_bytes, new.code_bytes))
    for wording, before, after in costs:
        if before is not None and after is not None and before != after:
            yield wording.format(f"{before:,} → {after:,}")
