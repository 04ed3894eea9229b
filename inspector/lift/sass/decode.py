"""A SASS function's instructions as operations. A wide operand is a `{` of all its registers."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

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
from inspector.lift.sass.constants import constant_place
from inspector.lift.sass.opcodes import TEXTURES, Form, whole_form
from inspector.model.code import Instruction, Label, SassFunction

_REGISTER = re.compile(r"(?P<sign>[-~!]?)(?P<bars>\|?)(?P<file>U?[RP])(?P<number>\d+)\|?(?P<selectors>(?:\.\w+)*)\|?")
_PREDICATE = re.compile(r"!?U?P[\dT]|U?PR")
_ADDRESS = re.compile(r"(?:(?P<descriptor>[a-z]*desc)\[(?P<held>UR\d+)\])?\[(?P<terms>[^]]*)\]")
_ANY_REGISTER = re.compile(r"\b(U?[RP])(\d+)\b")
_HEX = re.compile(r"-?0x[0-9a-f]+")
_LABEL = re.compile(r"[\w.$]+")
PREDICATE_COUNT = 7
_JUMP_TABLE_BANK = 2
# By the calling convention. R1 is the stack pointer.
CALLEE_SAVED = frozenset(n for n in range(256) if n in (1, 2) or 16 <= n < 32 or (n >= 32 and n % 8 >= 4))


class Subroutine(NamedTuple):
    """The detail of a call to a label of the same function."""

    position: int


class TableIndex(NamedTuple):
    """The detail of an indirect branch, and of the load from its jump table.

    The load is lifted to give the entry's index in place of its code offset, and the branch to choose by that index.
    """

    register: Register
    offset: Register  # holds the entry's offset in bytes


@cache
def register(file: str, number: int) -> Register:
    return Register(f"{file}{number}", 1 if file.endswith("P") else 32)


def register_named(name: str) -> Register:
    file = name.rstrip("0123456789")
    return register(file, int(name.removeprefix(file)))


def decode_sass(function: SassFunction) -> Code:
    labels = {statement.name: at for at, statement in enumerate(function.body) if isinstance(statement, Label)}
    operations = [_operation(at, line) for at, line in enumerate(function.body) if isinstance(line, Instruction)]
    entries = {at for name, at in labels.items() if not name.startswith(".L")}  # what a pointer may call
    has_return = any(operation.opcode.base == "RET" for operation in operations)
    calls = []
    for operation in operations:
        if operation.opcode.base in ("CALL", "CAL", "JCAL"):
            named = _named(operation, labels)
            cannot_return = is_jumping_call(operation.instruction) or not has_return
            if cannot_return and _named(operation, labels, prefix=".L"):
                operation.role = "branch"
            else:
                calls.append(operation)
                entries.update(named)
                operation.detail = Subroutine(named[0]) if named and not _reads_address(operation) else None
        if operation.role == "branch":
            _link_branch(operation, labels, len(function.body))
    _link_jump_tables(operations, function)
    _link_clobbers(operations, calls)
    return Code(operations, tuple(sorted(entries)))


def is_jumping_call(instruction: Instruction) -> bool:
    """ptxas leaves a long loop by a predicated call to a local label, which never returns."""
    return instruction.opcode == "CALL.REL.NOINC" and bool(instruction.guard) and "(.L" in str(instruction.operands)


def _reads_address(call: Operation) -> bool:
    return any(register.width > 1 for register in call.uses)


def _named(operation: Operation, labels: dict[str, int], prefix: str = "") -> tuple[int, ...]:
    words = _LABEL.findall(" ".join(operation.instruction.operands))
    return tuple(labels[word] for word in words if word in labels and word.startswith(prefix))


def _link_branch(branch: Operation, labels: dict[str, int], end: int) -> None:
    if branch.opcode.base in ("RET", "EXIT"):
        branch.targets = (end,)
    else:
        # An indirect branch has a label of its own, which only marks it for its jump table.
        others = (position for position in labels.values() if position != branch.position - 1)
        branch.targets = _named(branch, labels) or (*others, end)
    # It may have a condition of its own, or ask whether the warp has diverged.
    asks = any(map(_PREDICATE.fullmatch, branch.instruction.operands)) or {"DIV", "CONV"} & set(branch.opcode.modifiers)
    branch.falls_through = bool(branch.guard or asks or "CC." in str(branch.instruction))
    branch.sources = tuple(source for source in branch.sources if not isinstance(source, Literal))


def _link_jump_tables(operations: list[Operation], function: SassFunction) -> None:
    if not function.jump_tables:
        return
    indexes = {operation.instruction.position: index for index, operation in enumerate(operations)}
    for address, targets in function.jump_tables:
        if not (targets and indexes.keys() >= {address, *targets}):
            continue
        branch, earlier = operations[indexes[address]], reversed(operations[: indexes[address]])
        branch.targets = tuple(operations[indexes[target]].position for target in targets)
        held = next((register for register in branch.uses if register.width > 1), None)
        load = next((operation for operation in earlier if held in operation.results), None)
        place = constant_place(load.instruction.operands[-1]) if load and load.instruction.operands else None
        if held and load and place and place.bank == _JUMP_TABLE_BANK and place.register:
            branch.detail = load.detail = TableIndex(held, register_named(place.register))


def _link_clobbers(operations: list[Operation], calls: list[Operation]) -> None:
    """Finds the registers that an operation may change without naming them."""
    inner = {call: call.detail.position for call in calls if isinstance(call.detail, Subroutine)}
    outer = [call for call in calls if call not in inner]
    vague = [o for o in operations if (o.results and whole_form(o.instruction).widths is None) or o.role == "unknown"]
    if vague or outer:
        everything = tuple({r: None for o in operations for r in (*o.results, *o.uses) if r and r.name != "R1"})
        for operation in vague:
            operation.clobbers = _following(operation) if operation.opcode.base in TEXTURES else everything
        saved = {register("R", number) for number in CALLEE_SAVED}
        for call in outer:
            call.clobbers = tuple(r for r in everything if r not in saved)
    if inner and any(operation.opcode.base == "RET" for operation in operations):
        start = min(inner.values())
        written = tuple({r: None for o in operations if o.position > start for r in o.results + o.clobbers if r})
        for call in inner:
            call.clobbers = written


def _following(fetch: Operation) -> tuple[Register, ...]:
    """Each result of a texture fetch may be the first of a pair."""
    return tuple(register("R", int(r.name[1:]) + 1) for r in fetch.results if r and r.name[0] == "R")


def _operation(position: int, instruction: Instruction) -> Operation:
    opcode, _, sources, results = _decoded(instruction.opcode, instruction.operands)
    guard = _operand(instruction.guard, 1) if instruction.guard else None
    return Operation(position, instruction, opcode, opcode.role, guard, sources, results)


def decode_operands(instruction: Instruction) -> tuple[tuple[Operand, ...], tuple[Operand, ...]]:
    """Its outputs, including those that it throws away, and its sources."""
    decoded = _decoded(instruction.opcode, instruction.operands)
    return decoded.outputs, decoded.sources


class _Decoded(NamedTuple):
    opcode: Opcode
    outputs: tuple[Operand, ...]
    sources: tuple[Operand, ...]
    results: tuple[Register, ...]


@lru_cache(maxsize=16384)  # the instantiations of a template share most of their instructions
def _decoded(opcode: str, texts: tuple[str, ...]) -> _Decoded:
    form = whole_form(Instruction(opcode, texts))
    widths = iter(form.widths or ())
    width = 1
    operands: list[Operand] = []
    for text in texts:
        if "[" in text and not text.lstrip("-~|").startswith("c"):
            is_copy_source = form.opcode.base == "LDGSTS" and bool(operands)
            operands.append(_address(text, 2 if is_copy_source else form.address_width))
            width = next(widths, width) if text.startswith("gdesc") else width  # it stands for a tile
        elif _PREDICATE.fullmatch(text):
            operands.append(_operand(text, 1))
        else:
            width = next(widths, width)
            operands.append(_operand(text, width))
    count = _result_count(form, texts)
    results = tuple(r for result in operands[:count] for r in iter_registers(result))
    if form.opcode.base in ("R2P", "UR2UP") and texts and _HEX.fullmatch(texts[-1]):  # a mask chooses its results
        results = tuple(r for number, r in enumerate(results) if (int(texts[-1], 16) >> number) & 1)
    return _Decoded(form.opcode, tuple(operands[:count]), tuple(operands[count:]), results)


def _result_count(form: Form, texts: tuple[str, ...]) -> int:
    """Predicates go with the results: `ISETP P0, PT, …`, `IADD3 R2, P0, …`. The last operand is always read."""
    if not (form.results and texts) or "[" in texts[0]:
        return 0
    if form.opcode.base in ("P2R", "UP2UR"):  # the predicates that follow are its source
        return 1
    if form.opcode.base == "B2R":
        return len(texts) if "RESULT" in form.opcode.modifiers else 1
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
        return Compound("{", tuple(register(text[:-1], number) for number in range(PREDICATE_COUNT)))
    match = _REGISTER.fullmatch(text)
    if not match:
        first, _, rest = text.partition(" ")  # `RET R20 0x0`, or a remark such as `R12 (*"SpillRefill"*)`
        if rest and _REGISTER.fullmatch(first) and not _ANY_REGISTER.search(rest):
            return _operand(first, width)
        if text.startswith(("-c[", "~c[", "-|")):
            return Compound(text[0], (_operand(text[1:], width),))
        if text.startswith("|"):
            return Compound("abs", (_operand(text.strip("|"), width),))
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
