"""The names that a kernel's source gives to values: its parameters, and its integer locals that never change."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from inspector.analysis.signatures import parameter_types
from inspector.formats.brackets import split_commas
from inspector.formats.names import parse_name
from inspector.formats.scalars import scalar_named
from inspector.ir.expr import Expr, Op, constant, resize, special, symbol, symbols
from inspector.ir.printer import default_name
from inspector.ir.ranges import range_of
from inspector.ir.simplify import Simplifier
from inspector.ir.types import Type, integer_type
from inspector.model.program import Kernel, Param
from inspector.model.source import FixedLocal

_QUALIFIER = re.compile(r"\b(?:const|volatile|restrict|__restrict(?:__)?)\b")
_VECTOR = re.compile(r"(?:u?int|float)([24])|double2")
_TEMPLATE_INTEGER = re.compile(r"(-?\d+)u?l*")
_BUILTINS = [special(f"{name}.{axis}") for name in ("tid", "ctaid", "ntid", "nctaid") for axis in "xyz"]


class Pointee(NamedTuple):
    """What an address points into. It is the key of the symbol that stands for the address."""

    name: str
    size: int | None = None  # of one element, if its type is known
    element: Type | None = None  # None if the elements are not plain numbers
    is_pointer: bool = True  # otherwise it is a variable, whose shape PTX does not give


class SourceNames:
    """A parameter's name stands for the value that was passed."""

    def __init__(self, simplifier: Simplifier, kernel: Kernel | None, fixed_locals: Sequence[FixedLocal]) -> None:
        self.parameters = _parameter_symbols(kernel) if kernel else []
        self._simplifier = simplifier
        self._locals: dict[Expr, Expr] = {}  # the symbol of the local that has each value
        known = {default_name(builtin) or "": builtin for builtin in _BUILTINS}
        known |= {p.attribute: p for p in self.parameters if p and isinstance(p.attribute, str) and _is_integer(p)}
        known |= _template_arguments(kernel) if kernel else {}
        for bits in (32, 64):
            self._add_locals(fixed_locals, known, bits)

    def local_for(self, value: Expr) -> Expr | None:
        return self._locals.get(value)

    def _add_locals(self, fixed_locals: Sequence[FixedLocal], known: dict[str, Expr], bits: int) -> None:
        """A local is recognized by its value in terms of the earlier locals, and with those written out."""
        brief, full = dict(known), dict(known)
        for local in fixed_locals:
            # A local that is narrower than the value has lost its upper half, so it is extended like a parameter.
            own_bits = min(bits, local.bits)
            short, long = self._value(local, brief, own_bits), self._value(local, full, own_bits)
            if short is None or long is None:
                continue
            is_signed = _is_signed(local, brief)
            is_copy = long.op in (Op.CONST, Op.SYMBOL) or (long.op is Op.RESIZE and long.operands[0].op is Op.SYMBOL)
            named = self._locals.get(long) or symbol(
                local.name, integer_type(own_bits, is_signed), *range_of(long, is_signed)
            )
            if not is_copy:
                self._locals[short] = self._locals[long] = named = self._simplifier.simplify(named)
            brief[local.name], full[local.name] = short if is_copy else named, long

    def _value(self, local: FixedLocal, values: dict[str, Expr], bits: int) -> Expr | None:
        replacements = {}
        for leaf in symbols(local.value):
            if (value := values.get(str(leaf.attribute))) is None:
                return None
            replacements[leaf] = resize(value, leaf.bits, value.is_signed or value.op is Op.CONST)
        return self._simplifier.simplify(resize(local.value, bits), replacements)


def _is_integer(value: Expr) -> bool:
    return value.type is not None and not value.type.is_float


def _is_signed(local: FixedLocal, values: dict[str, Expr]) -> bool:
    """An `auto` local is unsigned if anything that it is computed from is."""
    if local.is_signed is not None:
        return local.is_signed
    inputs = (values[str(leaf.attribute)] for leaf in symbols(local.value))
    return all(value.is_signed or value.op is Op.CONST for value in inputs)


def _template_arguments(kernel: Kernel) -> dict[str, Expr]:
    """The integers before the first argument with brackets, whose commas could be its own."""
    listed = split_commas(parse_name(kernel.symbol).template_arguments[1:-1].partition("<")[0])
    matches = enumerate(map(_TEMPLATE_INTEGER.fullmatch, listed))
    return {f"<{index}>": constant(int(match[1]), 64) for index, match in matches if match}


def _parameter_symbols(kernel: Kernel) -> list[Expr | None]:
    types = parameter_types(kernel)
    if len(types) != len(kernel.params):
        return [None] * len(kernel.params)
    return [_parameter_symbol(param, written) for param, written in zip(kernel.params, types, strict=True)]


def _parameter_symbol(param: Param, type_text: str) -> Expr | None:
    """None unless it is a number or a pointer."""
    text = _QUALIFIER.sub("", type_text).strip()
    number_type = _number_type(text.removesuffix("*"))
    if not param.name:
        return None
    if not text.endswith("*"):
        return symbol(param.name, number_type) if number_type else None
    if number_type:
        return symbol(Pointee(param.name, number_type.bits // 8, number_type), Type.U64)
    vector = _VECTOR.fullmatch(text[:-1].strip())
    return symbol(Pointee(param.name, 4 * int(vector[1] or 4) if vector else None), Type.U64)


def _number_type(text: str) -> Type | None:
    scalar = scalar_named(text)
    if scalar is None or scalar.bits not in (8, 16, 32, 64):
        return None
    return Type[f"F{scalar.bits}"] if scalar.is_float else integer_type(scalar.bits, scalar.is_signed)
