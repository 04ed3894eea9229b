"""SASS as text that does not depend on a function's position in its cubin."""

import re

from inspector.diff.prove.symbols import without_hashes
from inspector.model.code import Label, SassFunction

NUMBERED_NAME = re.compile(r"\.L_\w+|[$\w]*(?:_INTERNAL_|_GLOBAL__N_|__nv_static_)[$\w]*")
_RELOCATED = re.compile(r"\(([$\w]+)")


def machine_text(function: SassFunction) -> str:
    """The function's instructions, with its labels renumbered and its path hashes removed."""
    labels = (statement.name for statement in function.body if isinstance(statement, Label))
    numbers = {name: f".L{index}" for index, name in enumerate(labels) if name.startswith(".L_")}
    text = "\n".join(map(str, function.body)).replace(function.symbol, "")
    return NUMBERED_NAME.sub(lambda name: numbers.get(name[0]) or without_hashes(name[0]), text)


def outside_names(function: SassFunction) -> list[str]:
    """The functions and variables that it leaves to the linker, as in "CALL.ABS `(f)" and "MOV R2, 32@lo(x)"."""
    own = {function.symbol, *(statement.name for statement in function.body if isinstance(statement, Label))}
    operands = (operand for instruction in function.instructions for operand in instruction.operands)
    names = _RELOCATED.findall(" ".join(operands))
    return [name for name in dict.fromkeys(names) if name not in own]
