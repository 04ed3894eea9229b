"""A SASS function's instructions as operations. A wide operand is a `{` of all its registers."""

import re
from functools import cache, lru_cache

from inspector.ir.operations import (
    Address,
    Code,
    Compound,
    Literal,
    Opcode,
    Operand,
    Operation,
    Register,
    iter_registers,
)
from inspector.lift.sass.opcodes import TEXTURES, Form, whole_form
from inspector.model.code import Instruction, Label, Routine

_REGISTER = re.compile(r"(?P<sign>[-~!]?)(?P<bars>\|?)(?P<file>U?[RP])(?P<number>\d+)\|?(?P<selectors>(?:\.\w+)*)\|?")
_PREDICATE = re.compile(r"!?U?P[\dT]|U?PR")
_ADDRESS = re.compile(r"(?:(?P<descriptor>[a-z]*desc)\[(?P<held>UR\d+)\])?\[(?P<terms>[^]]*)\]")
_ANY_REGISTER = re.compile(r"\b(U?[RP])(\d+)\b")
_HEX = re.compile(r"-?0x[0-9a-f]+")
_LABEL = re.compile(r"[\w.$]+")
_PREDICATES = 7


@cache
def register(file: str, number: int) -> Register:
    return Register(f"{file}{number}", 1 if file.endswith("P") else 32)


def decode_sass(function: Routine) -> Code:
    labels = {statement.name: at for at, statement in enumerate(function.body) if isinstance(statement, Label)}
    operations = [_operation(at, line) for at, line in enumerate(function.body) if isinstance(line, Instruction)]
    entries = {at for name, at in labels.items() if not name.startswith(".L")}  # what a pointer may call
    calls = []
    for operation in operations:
        if operation.role == "branch":
            _link_branch(operation, labels, len(function.body))
        elif operation.opcode.base in ("CALL", "CAL", "JCAL"):
            calls.append(operation)
            # ptxas also leaves a loop by a call that never returns.
            operation.targets = () if not operation.guard else _named(operation, labels, prefix=".L")
            entries.update(set(_named(operation, labels)) - set(operation.targets))
    _link_clobbers(operations, calls, labels)
    return Code(operations, tuple(sorted(entries)))


def _named(operation: Operation, labels: dict[str, int], prefix: str = "") -> tuple[int, ...]:
    words = _LABEL.findall(" ".join(operation.instruction.operands))
    return tuple(labels[word] for word in words if word in labels and word.startswith(prefix))


def _link_branch(branch: Operation, labels: dict[str, int], end: int) -> None:
    if branch.opcode.base in ("RET", "EXIT"):
        branch.targets = (end,)
    else:
        branch.targets = _named(branch, labels) or (*labels.values(), end)
    # It may have a condition of its own, or ask whether the warp has diverged.
    asks = any(map(_PREDICATE.fullmatch, branch.instruction.operands)) or {"DIV", "CONV"} & set(branch.opcode.modifiers)
    branch.falls_through = bool(branch.guard or asks or "CC." in str(branch.instruction))
    branch.sources = tuple(source for source in branch.sources if not isinstance(source, Literal))


def _link_clobbers(operations: list[Operation], calls: list[Operation], labels: dict[str, int]) -> None:
    """A call within the section changes what the subroutines write. Of others, nothing is known."""
    inner = {call: targets for call in calls if (targets := _named(call, labels)) and not call.uses}
    opaque = [o for o in operations if (o.results and whole_form(o.instruction).widths is None) or o.role == "unknown"]
    for fetch in (o for o in opaque if o.opcode.base in TEXTURES):
        fetch.clobbers = tuple(register("R", int(r.name[1:]) + 1) for r in fetch.results if r and r.name[0] == "R")
    if opaque := [*(o for o in opaque if not o.clobbers), *(call for call in calls if call not in inner)]:
        everything = tuple({r: None for o in operations for r in (*o.results, *o.uses) if r})
        for operation in opaque:
            operation.clobbers = everything
    if inner and any(operation.opcode.base == "RET" for operation in operations):
        start = min(map(min, inner.values()))
        written = tuple({r: None for o in operations if o.position > start for r in o.results + o.clobbers if r})
        for call in inner:
            call.clobbers = written


def _operation(position: int, instruction: Instruction) -> Operation:
    opcode, sources, results = _decoded(instruction.opcode, instruction.operands)
    guard = _operand(instruction.guard, 1) if instruction.guard else None
    return Operation(position, instruction, opcode, opcode.role, guard, sources, results)


@lru_cache(maxsize=16384)  # the instantiations of a template share most of their instructions
def _decoded(opcode: str, texts: tuple[str, ...]) -> tuple[Opcode, tuple[Operand, ...], tuple[Register, ...]]:
    """The opcode, the sources and the results."""
    form = whole_form(Instruction(opcode, texts))
    widths = iter(form.widths or ())
    width, operands = 1, []
    for text in texts:
        if "[" in text and text[0] != "c" and text[1] != "c":
            operands.append(_address(text, form.address_width))
            width = next(widths, width) if text.startswith("gdesc") else width  # it stands for a tile
        elif _PREDICATE.fullmatch(text):
            operands.append(_operand(text, 1))
        else:
            width = next(widths, width)
            operands.append(_operand(text, width))
    count = _result_count(form, texts)
    results = tuple(r for result in operands[:count] for r in iter_registers(result))
    return form.opcode, tuple(operands[count:]), results


def _result_count(form: Form, texts: tuple[str, ...]) -> int:
    """Predicates go with the results: `ISETP P0, PT, …`, `IADD3 R2, P0, …`. The last operand is always read."""
    if not (form.results and texts) or "[" in texts[0]:
        return 0
    count, wanted = 0, form.results
    if _PREDICATE.fullmatch(texts[0]) and not form.writes_after_predicate:
        return 2 if len(texts) > 2 and _PREDICATE.fullmatch(texts[1]) else 1
    while count < max(1, len(texts) - 1) and (wanted or _PREDICATE.fullmatch(texts[count])):
        wanted -= not _PREDICATE.fullmatch(texts[count])
        count += 1
    return count


@lru_cache(maxsize=16384)  # operands repeat themselves
def _operand(text: str, width: int) -> Operand:
    if text in ("PR", "UPR"):
        return Compound("{", tuple(register(text[:-1], number) for number in range(_PREDICATES)))
    match = _REGISTER.fullmatch(text)
    if not match:
        first, _, rest = text.partition(" ")  # `RET R20 0x0`, or a remark such as `R12 (*"SpillRefill"*)`
        if rest and _REGISTER.fullmatch(first) and not _ANY_REGISTER.search(rest):
            return _operand(first, width)
        if text.startswith(("-c[", "~c[", "|")):
            return Compound("abs" if text[0] == "|" else text[0], (_operand(text[1:].strip("|"), width),))
        named = tuple(register(file, int(number)) for file, number in _ANY_REGISTER.findall(text))
        return Compound("(", named) if named else Literal(text)
    selectors = match["selectors"].replace(".reuse", "")
    width = 2 if selectors == ".64" else 1 if selectors in (".U32", ".F32") else width
    run = tuple(register(match["file"], int(match["number"]) + step) for step in range(width))
    operand: Operand = run[0] if width == 1 else Compound("{", run)
    for shape in ("" if selectors == ".64" else selectors, match["bars"] and "abs", match["sign"]):
        operand = Compound(shape, (operand,)) if shape else operand
    return operand


@lru_cache(maxsize=16384)
def _address(text: str, width: int) -> Operand:
    """`desc[UR4][R2.64+0x10]` is a `[` of the descriptor and the address."""
    match = _ADDRESS.fullmatch(text)
    if not match:
        return _operand(text, 1)
    terms = match["terms"].split("+")
    parts = tuple(_operand(term, width) for term in terms if not _HEX.fullmatch(term))
    offset = sum(int(term, 16) for term in terms if _HEX.fullmatch(term))
    address = Address(parts[0] if len(parts) == 1 else Compound("+", parts), offset)
    return Compound("[", (_operand(match["held"], 2), address)) if match["descriptor"] else address
