"""Declarations and directives, in a form that is equal for every harmless spelling.

Each token counts unless a rule here says why it does not.
"""

import re
from collections.abc import Hashable, Iterable

from inspector.lift.ptx.decode import HINT
from inspector.model.code import PtxFunction, PtxVariable

_TOKEN = re.compile(r"\.?[\w:]+|\S")
# `size` and `align` say all that these do. After the type, ptxas gives `.align` another meaning.
_LAYOUT = re.compile(r"(?:\.align \w+ )?(?:\.v\d )?\.(?:bf|[bsuf])\d+(?:x\d)?(?: |$)")
_IDLE_POINTER = re.compile(r"\.ptr \.align 1$")  # it promises nothing
_GRID_DIRECTIVES = (".maxntid", ".reqntid", ".reqnctapercluster")


def declaration_shape(variable: PtxVariable) -> Hashable:
    """A declaration without its name and initial value."""
    specifiers, _, bounds = variable.declaration.rpartition(variable.name)
    words = " ".join(_TOKEN.findall(specifiers))
    if variable.size is None or variable.space == "reg":
        return words, bounds.replace(" ", "")
    return _IDLE_POINTER.sub("", _LAYOUT.sub("", words, count=1)).strip(), variable.size, variable.align


def signature_shape(function: PtxFunction) -> Hashable:
    groups = (function.parameters, function.returns)
    shapes = [tuple(map(declaration_shape, group)) for group in groups]
    if function.kind == "entry":
        return function.kind, *shapes
    # A call passes an array in another way than a number of its size.
    return function.kind, *shapes, *(value.declaration.endswith("]") for group in groups for value in group)


def prototype_shape(text: str) -> str:
    """A `.callprototype` without its spaces and the signedness of its types."""
    return "".join(re.sub(r"\.[suf](\d+)\b", r".b\1", text).split())


def directive_shape(directive: str) -> tuple[str, ...] | None:
    """The words of a directive, or None if it is only a hint."""
    if HINT.fullmatch(directive):
        return None
    words = re.findall(r"[^\s,]+", directive)
    if directive.startswith(_GRID_DIRECTIVES):
        words += ["1"] * (4 - len(words))  # the dimensions that it leaves out
    return tuple(words)


def directive_shapes(directives: Iterable[str]) -> list[tuple[str, ...]]:
    """The order of directives counts only among those that have the same name."""
    return sorted(filter(None, map(directive_shape, directives)), key=lambda words: words[0])
