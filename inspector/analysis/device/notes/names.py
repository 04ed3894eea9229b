"""The names that a kernel's source gives to values: its parameters, and its locals that never change."""

import re
from collections.abc import Iterable, Mapping

from inspector.analysis.device.notes.expressions import (
    ATOM,
    Expression,
    Kind,
    Pointee,
    Terms,
    address,
    is_small,
    opaque_integer,
)
from inspector.analysis.signatures import parameter_types
from inspector.formats.brackets import split_commas
from inspector.formats.names import parse_name
from inspector.formats.scalars import scalar_named
from inspector.ir import polynomials
from inspector.model.program import Kernel, Param
from inspector.model.source import FixedLocal

_QUALIFIER = re.compile(r"\b(?:const|volatile|restrict|__restrict(?:__)?)\b")
_VECTOR = re.compile(r"(?:u?int|float)([24])|double2")
_TEMPLATE_INTEGER = re.compile(r"(-?\d+)u?l*")
_BUILTINS = [f"{name}.{axis}" for name in ("threadIdx", "blockIdx", "blockDim", "gridDim") for axis in "xyz"]


class SourceNames:
    """A parameter's name stands for the value that was passed."""

    def __init__(self, kernel: Kernel | None, fixed_locals: Iterable[FixedLocal]) -> None:
        self.parameters = _parameter_values(kernel) if kernel else []
        integers = [value.text for value in self.parameters if value and value.kind == "integer"]
        brief = {name: polynomials.variable(name) for name in (*_BUILTINS, *integers)}
        brief |= _template_arguments(kernel) if kernel else {}
        # A local is known by its value in terms of the locals before it, and with those written out.
        full = dict(brief)
        self._locals: dict[object, FixedLocal] = {}
        for local in fixed_locals:
            short, long = _substituted(local, brief), _substituted(local, full)
            if short is None or long is None:
                continue
            is_parameter = any(long == brief[name] for name in integers)
            is_copy = is_parameter or set(long) <= {()} or _key(long) in self._locals
            brief[local.name], full[local.name] = short if is_copy else polynomials.variable(local.name), long
            if not is_copy:
                self._locals |= {_key(short): local, _key(long): local}

    def local_for(self, value: Expression) -> Expression | None:
        """The name has its declared type, whatever that of the expression was."""
        local = self._locals.get(_key(value.terms or {})) if self._locals and value.kind == "integer" else None
        if not local or local.bits < value.bits:  # a narrower local has lost the upper half
            return None
        named = opaque_integer(local.name, ATOM, value.bits)
        if local.is_signed is None:
            return named._replace(is_natural=value.is_natural, is_unsigned=value.is_unsigned, is_index=value.is_index)
        is_index = value.is_natural and not value.is_unsigned
        if local.is_signed:
            return named._replace(is_natural=is_index)
        return named._replace(is_natural=True, is_unsigned=not is_index, is_index=is_index)


def _key(terms: Terms) -> object:
    return frozenset(terms.items())


def _substituted(local: FixedLocal, values: Mapping[str, Terms]) -> Terms | None:
    total: Terms = {}
    for product, coefficient in local.terms:
        if not all(name in values for name in product):
            return None
        term: Terms = {(): coefficient}
        for name in product:
            term = polynomials.multiply(term, values[name])
        total = polynomials.add(total, term)
    return total if is_small(total) else None


def _template_arguments(kernel: Kernel) -> dict[str, Terms]:
    """The integers ahead of any argument with brackets, whose commas could be its own."""
    listed = split_commas(parse_name(kernel.symbol).template_arguments[1:-1].partition("<")[0])
    matches = enumerate(map(_TEMPLATE_INTEGER.fullmatch, listed))
    return {f"<{index}>": polynomials.constant(int(match[1])) for index, match in matches if match}


def _parameter_values(kernel: Kernel) -> list[Expression | None]:
    types = parameter_types(kernel)
    if len(types) != len(kernel.params):
        return [None] * len(kernel.params)
    return [_parameter_value(param, written) for param, written in zip(kernel.params, types, strict=True)]


def _parameter_value(param: Param, type_text: str) -> Expression | None:
    """None unless it is a number or a pointer."""
    text = _QUALIFIER.sub("", type_text).strip()
    scalar = scalar_named(text.removesuffix("*"))
    if not param.name:
        return None
    if text.endswith("*") and scalar:
        kind: Kind = "float" if scalar.is_float else "integer"
        return address(Pointee(param.name, scalar.bits // 8, kind, not scalar.is_signed), {})
    if text.endswith("*"):
        vector = _VECTOR.fullmatch(text[:-1].strip())
        return address(Pointee(param.name, 4 * int(vector[1] or 4) if vector else None), {})
    if scalar is None or scalar.bits < 32:
        return None
    if scalar.is_float:
        return Expression("float", scalar.bits, param.name)
    value = opaque_integer(param.name, ATOM, scalar.bits, is_natural=not scalar.is_signed)
    return value._replace(is_unsigned=not scalar.is_signed)
