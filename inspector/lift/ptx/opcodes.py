"""Parses an opcode, and finds its definition in the tables of rules.

Whatever no table lists is `unknown`, which is the safe answer.
"""

import re
from functools import lru_cache

from inspector.ir.operations import Opcode
from inspector.lift.ptx import (
    bits,
    comparisons,
    control,
    conversions,
    floats,
    integers,
    matrices,
    mbarriers,
    memory,
    unmodelled,
    warps,
)
from inspector.lift.ptx.definitions import Definition
from inspector.lift.ptx.type_names import TYPE_NAME, is_scalar
from inspector.lift.ptx.type_names import is_integer as is_integer
from inspector.lift.ptx.type_names import is_signed as is_signed
from inspector.lift.ptx.type_names import width_of as width_of

# Keyed by the base, and up to two modifiers after it. An opcode with both kinds of type has its integer form here.
_TABLES = floats, integers, bits, comparisons, conversions, memory, mbarriers, warps, matrices, control, unmodelled
OPCODES: dict[str, Definition] = {name: definition for table in _TABLES for name, definition in table.OPCODES.items()}
_UNKNOWN = Definition("unknown", None, has_result=False)

_WEAK_MODIFIERS = {"global", "shared", "shared::cluster", "local", "const", "param", "param::entry", "param::func"}
_WEAK_MODIFIERS |= {"nc", "ca", "cg", "cs", "v2", "v4", "v8"}
_CACHE_HINT = re.compile(r"L[12]::\w+")
_SYNONYMS = {"shared::cta": "shared"}
_SPACES = ("global", "shared", "local", "const", "param")


def is_weak_access(opcode: Opcode) -> bool:
    """A load or a store that promises other threads nothing."""
    return opcode.base in ("ld", "st") and _WEAK_MODIFIERS.issuperset(_without_hints(opcode.modifiers))


def _without_hints(modifiers: tuple[str, ...]) -> list[str]:
    return [modifier for modifier in modifiers if not _CACHE_HINT.fullmatch(modifier)]


@lru_cache(maxsize=8192)
def find_definition(base: str, modifiers: tuple[str, ...], types: tuple[str, ...]) -> Definition:
    names = (".".join((base, *modifiers[:count])) for count in (2, 1, 0))
    found = next((OPCODES[name] for name in names if name in OPCODES), _UNKNOWN)
    if types and types[-1].startswith(("f", "bf")):
        found = floats.OPCODES.get(base, found)
    if found.modifiers is not None and not found.modifiers.issuperset(_without_hints(modifiers)):
        return _UNKNOWN
    if base == "ld" and _WEAK_MODIFIERS.issuperset(_without_hints(modifiers)):
        return OPCODES["ldu"]
    return found


@lru_cache(maxsize=8192)
def parse_opcode(text: str) -> Opcode:
    base, parts = _without_defaults(text)
    types = tuple(part for part in parts if TYPE_NAME.fullmatch(part))
    modifiers = tuple(part for part in parts if part not in types and part != "weak")
    definition = find_definition(base, modifiers, types)
    role = definition.role
    # ptxas takes their modifiers in any order. Of a cache policy's two priorities, the first is the primary one.
    if base in ("ld", "st", "atom", "red") or (role == "pure" and base != "createpolicy"):
        parts = [*sorted(modifiers), *types]
    if len(types) == 1 and _ignores_type(base, modifiers, types[0]):
        parts = [f"b{width_of(part)}" if part in types else part for part in parts]
    return Opcode(
        base=base,
        modifiers=modifiers,
        types=types,
        type=types[-1] if types else "?",
        bits=(width_of(types[-1]) or 0) if types and (types[-1] == "pred" or is_scalar(types[-1])) else 0,
        lanes=next((int(modifier[1]) for modifier in modifiers if modifier in ("v2", "v4", "v8")), 1),
        space=next((space for modifier in modifiers if (space := modifier.partition("::")[0]) in _SPACES), None),
        role=role,
        label=".".join((base, *parts)),
        has_result=definition.has_result,
        source_types=_source_types(base, modifiers, types, definition),
    )


def _without_defaults(text: str) -> tuple[str, list[str]]:
    """The base, and the parts that follow it, in the shortest spelling."""
    base, *parts = (_SYNONYMS.get(part, part) for part in text.split("."))
    defaults: tuple[str, ...] = ()
    if base == "barrier" and "aligned" in parts and "cluster" not in parts:
        base, defaults = "bar", ("cta", "aligned")
    elif base in ("bar", "barrier"):
        defaults = ("cta",)
    elif base in ("atom", "red") and "async" not in parts:
        defaults = ("relaxed", "gpu")
    return base, [part for part in parts if part not in defaults]


def _ignores_type(base: str, modifiers: tuple[str, ...], type_name: str) -> bool:
    """Whether any type of the same width would give the same bits."""
    if not is_scalar(type_name):
        return False
    if base in ("mov", "selp", "st", "ld", "ldu"):  # a load's extension is accounted for apart
        return "async" not in modifiers
    if not is_integer(type_name):
        return False
    if base in ("atom", "red", "redux"):
        return "add" in modifiers
    if base == "setp":
        return "eq" in modifiers or "ne" in modifiers
    if base == "shr":
        return type_name[0] == "u"
    return base in ("add", "sub", "mul", "mad", "addc", "subc") and set(modifiers) <= {"lo", "cc"}


def _source_types(
    base: str, modifiers: tuple[str, ...], types: tuple[str, ...], definition: Definition
) -> tuple[str, ...]:
    if base == "mad" and "wide" in modifiers and types:
        pattern = "T T W"
    elif base == "atom" and "cas" in modifiers:
        pattern = "? T T"
    elif definition.sources is None:
        pattern = "T T T" if definition.role == "pure" and len(set(types)) == 1 else ""
    else:
        pattern = definition.sources
    first, last = (types[0], types[-1]) if types else ("?", "?")
    named = {"T": last, "D": first, "W": f"b{2 * (width_of(last) or 0)}"}
    return tuple(named.get(name, name) for name in pattern.split())
