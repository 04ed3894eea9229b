"""Groups opcodes into the families that a summary counts, such as `ld.global` or `fma.f32`."""

from functools import lru_cache
from typing import NamedTuple

from inspector.lift.mix import work_of_instruction
from inspector.lift.ptx.opcodes import is_integer, parse_opcode
from inspector.model.code import Instruction

# The modifiers that belong to an operation's name.
_SIGNIFICANT_MODIFIERS = {
    *("sync", "async", "bulk", "tensor", "commit_group", "wait_group", "wait_all", "warp", "red", "arrive"),
    *("approx", "full", "nc", "volatile", "ftz", "global", "shared", "local", "const"),
}
_NAMED_BY_FIRST_MODIFIER = ("wgmma", "wmma", "tcgen05", "mbarrier", "fence")
_BOOKKEEPING = {
    *("add", "sub", "mul", "mad", "shl", "shr", "and", "or", "xor", "not", "neg", "cvt", "cvta", "setp"),
    *("min", "max", "abs", "bfi", "bfe", "shf", "prmt"),
}
_UNTYPED = ("mov", "selp", "bra", "ret")


class Family(NamedTuple):
    name: str
    size: int = 0  # the bytes that a load or store moves, whatever its type
    is_bookkeeping: bool = False  # integer arithmetic, a move or a branch: named only where nothing else changed


def family_of(instruction: Instruction) -> Family:
    if instruction.opcode[0].islower():
        return _ptx_family(instruction.opcode)
    is_bookkeeping = work_of_instruction(instruction) in ("integer", "move", "branch", "constant_load", "other")
    return Family(instruction.opcode.partition(".")[0], is_bookkeeping=is_bookkeeping)


@lru_cache(maxsize=4096)
def _ptx_family(text: str) -> Family:
    opcode = parse_opcode(text)
    base = opcode.base
    if base in _UNTYPED:
        return Family(base, is_bookkeeping=True)
    if opcode.space == "param":
        return Family(f"{base}.param", is_bookkeeping=True)
    if base in _BOOKKEEPING and all(is_integer(name) or name == "pred" for name in opcode.types):
        return Family(base, is_bookkeeping=True)
    if base in _NAMED_BY_FIRST_MODIFIER:
        return Family(".".join((base, *opcode.modifiers[:1])))
    name = [
        base,
        *(part for modifier in opcode.modifiers if (part := modifier.partition("::")[0]) in _SIGNIFICANT_MODIFIERS),
    ]
    if base == "cp":
        return Family(".".join(part for part in name if part not in ("shared", "global")))
    if base in ("ld", "st"):
        return Family(".".join(name), opcode.lanes * opcode.bits // 8)
    has_floats = not all(map(is_integer, opcode.types))
    return Family(".".join([*name, *(opcode.types if has_floats and base not in ("mma", "tex") else ())]))
