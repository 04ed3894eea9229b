"""How an operator reads the bits of its operands."""

from inspector.model.expression import Type as Type


def integer_type(bits: int, is_signed: bool = False) -> Type:
    """The type of that width. A bit field of any other width gets the 64-bit type, which gives its signedness."""
    return _INTEGERS.get((bits, is_signed)) or _INTEGERS[64, is_signed]


_INTEGERS = {(member.bits, member.is_signed): member for member in Type if not member.is_float}
