"""How an operator reads the bits of its operands."""

from inspector.model.expression import Type as Type


def integer_type(bits: int, is_signed: bool = False) -> Type:
    return _INTEGERS[bits, is_signed]


_INTEGERS = {(member.bits, member.is_signed): member for member in Type if not member.is_float}
