"""The floating-point numbers that an instruction spells in a form that people cannot read."""

from collections.abc import Iterator

from inspector.ir.expr import Expr, constant
from inspector.ir.operations import Literal, Operation
from inspector.ir.types import Type
from inspector.lift.ptx.literals import literal_bits

_LONG_DECIMAL = 12  # characters: nvdisasm prints 0.1f with 20 digits
_SASS_SINGLE_PRECISION = ("FADD", "FMUL", "FFMA", "FSETP", "FSEL", "FMNMX")
_RESULT_TYPES = {"f32": Type.F32, "f64": Type.F64}


def iter_float_literals(operation: Operation) -> Iterator[Expr]:
    """Such as PTX's `0f3DCCCCCD` and SASS's `0.10000000149011611938`."""
    is_single = operation.opcode.base in _SASS_SINGLE_PRECISION
    for source in operation.sources:
        if not isinstance(source, Literal):
            continue
        is_long_decimal = is_single and len(source.text) > _LONG_DECIMAL
        if is_long_decimal or source.text.lower().startswith(("0f", "0d")):
            literal = literal_bits(source.text, "f32" if is_long_decimal else "?")
            if literal:
                yield constant(literal.value, literal.width)


def float_result_type(operation: Operation) -> Type | None:
    """The format that a move or a selection gives its result. Its semantics are those of untyped bits."""
    opcode = operation.opcode
    if opcode.base == "FSEL":
        return Type.F32
    return _RESULT_TYPES.get(opcode.type) if opcode.base in ("mov", "selp") else None
