"""PTX operations as C++ operators. Whatever has no exact C++ spelling gives None."""

from inspector.analysis.device.notes.expressions import (
    ATOM,
    CAST,
    LOOSEST,
    Expression,
    address,
    all_signed,
    as_signed,
    as_unsigned,
    infix,
    integer,
    is_small,
    opaque_integer,
    sign_extended,
    zero_extended,
)
from inspector.ir import polynomials
from inspector.ir.operations import Opcode
from inspector.lift.ptx.opcodes import parse_opcode, width_of

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^"}
_SYMBOLS |= {"shr": ">>", "shl": "<<"}
_TESTS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"ltu": ">=", "leu": ">", "gtu": "<=", "geu": "<"}  # these are also true for NaN
_FUNCTIONS = {"sqrt": "sqrt", "abs": "fabs", "min": "fmin", "max": "fmax"}
_CASTS = {"f32": "float", "f64": "double", "s32": "int"}
_SIGNLESS = {"add", "sub", "mul", "mad", "neg", "not", "shl", "and", "or", "xor"}  # one instruction for both types
_HARMLESS = {"rn", "ftz", "lo", "wide"}


def compute(opcode: Opcode, inputs: list[Expression | None]) -> Expression | None:
    value = _compute(opcode, inputs)
    if value is None or value.kind != "integer":
        return value
    known = [operand for operand in inputs if operand]
    is_signed = opcode.type == "s32" and "wide" in opcode.modifiers
    if opcode.base in _SIGNLESS and not is_signed:
        return value._replace(is_unsigned=any(v.is_unsigned for v in known), is_index=any(v.is_index for v in known))
    if opcode.base == "selp":
        value = value._replace(is_unsigned=any(v.is_unsigned for v in known))
    return value._replace(is_index=value.is_index or any(v.is_index and v.is_natural for v in known))


def _compute(opcode: Opcode, inputs: list[Expression | None]) -> Expression | None:
    if not (opcode.bits and inputs and width_of(opcode.types[0])):
        return None
    if opcode.base in ("mov", "cvta"):
        return inputs[0] if len(inputs) == 1 else None
    if opcode.base in ("add", "mad") and opcode.type[0] in "su" and _HARMLESS.issuperset(opcode.modifiers):
        *others, last = inputs
        if opcode.base == "mad":
            others = [compute(parse_opcode(".".join(("mul", *opcode.modifiers, opcode.type))), others)]
        return _sum(others[0], last) if len(others) == 1 else None
    known = [value for value in inputs if value and value.kind != "address"]
    if len(known) < len(inputs):
        return None
    if opcode.base == "cvt":
        return _converted(opcode, known[0])
    if opcode.base == "selp" and len(known) == 3 and known[0].kind == known[1].kind:
        text = f"{known[2].within(LOOSEST + 1)} ? {known[0].within(LOOSEST + 1)} : {known[1].within(LOOSEST + 1)}"
        is_float = known[0].kind == "float"
        return (
            Expression("float", opcode.bits, text, LOOSEST) if is_float else opaque_integer(text, LOOSEST, opcode.bits)
        )
    kind = {"f": "float", "p": "predicate"}.get(opcode.type[0], "integer")
    if any(value.kind != kind for value in known):
        return None  # the bits of one type are used as another
    if opcode.base == "setp":
        return _comparison(opcode, *known) if len(known) == 2 else None
    if not _HARMLESS.issuperset(opcode.modifiers):
        return None
    return {"float": _floating, "predicate": _logical, "integer": _integral}[kind](opcode, known)


def _sum(left: Expression | None, right: Expression | None) -> Expression | None:
    if right and right.pointee:
        left, right = right, left
    if left and left.pointee and (right is None or right.kind == "integer"):
        is_known = right is not None and left.terms is not None and right.terms is not None
        offset = polynomials.add(left.terms or {}, right.terms or {}) if right and is_known else None
        return address(left.pointee, offset if offset is not None and is_small(offset) else None)
    if left and right and left.kind == right.kind == "integer" and left.bits == right.bits >= 32:
        terms = polynomials.add(left.terms or {}, right.terms or {})
        return integer(terms, left.bits, is_natural=left.is_natural and right.is_natural)
    return None


def _converted(opcode: Opcode, value: Expression) -> Expression | None:
    if len(opcode.types) != 2 or value.bits != opcode.bits or (value.kind == "float") != (opcode.types[1][0] == "f"):
        return None
    to, source = opcode.types
    if opcode.types in (("s64", "s32"), ("u64", "u32")) and not opcode.modifiers:
        return (zero_extended if source == "u32" else sign_extended)(value)._replace(bits=64)
    if (
        to not in _CASTS
        or to == source
        or set(opcode.modifiers) - {"ftz"} not in ({"rzi"} if to == "s32" else {"rn"}, set())
    ):
        return None
    text = f"({_CASTS[to]}){(as_unsigned(value) if source[0] == 'u' else as_signed(value)).within(CAST)}"
    return opaque_integer(text, CAST, 32) if to == "s32" else Expression("float", int(to[1:]), text, CAST)


def _comparison(opcode: Opcode, left: Expression, right: Expression) -> Expression | None:
    tests = set(opcode.modifiers) - {"ftz"}
    test = next(iter(tests)) if len(tests) == 1 else ""
    if test in _OPPOSITES:
        return Expression("predicate", 1, f"!({infix(left, _OPPOSITES[test], right)[0]})", CAST)
    if left.kind == "float" and test in ("ne", "neu"):
        test = "ne" if test == "neu" else ""  # C++'s != is true for NaN
    is_ordering = test not in ("eq", "ne")
    if is_ordering and opcode.type[0] == "u":
        is_converted_anyway = left.is_natural and (left.is_unsigned or left.is_index) and left.bits == 32
        left, right = as_unsigned(left), right if is_converted_anyway and right.binds == ATOM else as_unsigned(right)
    elif is_ordering:
        left, right = all_signed([left, right])
    return Expression("predicate", 1, *infix(left, _TESTS[test], right)) if test in _TESTS else None


def _floating(opcode: Opcode, values: list[Expression]) -> Expression | None:
    def joined(left: Expression, symbol: str, right: Expression) -> Expression:
        return Expression("float", opcode.bits, *infix(left, symbol, right))

    match opcode.base, values:
        case "add" | "sub" | "mul" | "div", [left, right]:
            return joined(left, _SYMBOLS[opcode.base], right)
        case "fma", [left, right, addend]:
            return joined(joined(left, "*", right), "+", addend)
        case "neg", [value]:
            return Expression("float", opcode.bits, f"-{value.within(ATOM)}", CAST)
        case "sqrt" | "abs" | "min" | "max", _:
            name = _FUNCTIONS[opcode.base] + ("f" if opcode.bits == 32 else "")
            return Expression("float", opcode.bits, f"{name}({', '.join(value.text for value in values)})")
    return None


def _logical(opcode: Opcode, values: list[Expression]) -> Expression | None:
    match opcode.base, values:
        case "and" | "or", [left, right]:
            return Expression("predicate", 1, *infix(left, _SYMBOLS[opcode.base] * 2, right))
        case "not", [value]:
            return Expression("predicate", 1, f"!{value.within(CAST)}", CAST)
    return None


def _integral(opcode: Opcode, values: list[Expression]) -> Expression | None:
    name, bits = opcode.base, opcode.bits
    if bits < 32 or values[0].bits != bits:
        return None
    if "wide" in opcode.modifiers:
        values = list(map(zero_extended if opcode.type == "u32" else sign_extended, values))
    first, last = values[0].terms or {}, values[-1].terms or {}
    is_natural = all(value.is_natural for value in values)
    if name == "mul":
        product_bits = 2 * bits if "wide" in opcode.modifiers else bits
        return integer(polynomials.multiply(first, last), product_bits, is_natural=is_natural)
    if name == "sub":
        return integer(polynomials.add(first, last, -1), bits)
    if name in ("neg", "not"):
        return integer(polynomials.add(polynomials.constant(-(name == "not")), first, -1), bits)
    if name == "shl" and set(last) == {()} and 0 < last[()] < 31:
        return integer(polynomials.multiply(first, polynomials.constant(1 << last[()])), bits, is_natural=is_natural)
    if name == "shl" and bits == 64:  # a widened operand is still written as 32 bits
        cast = "(size_t)" if values[0].is_unsigned else "(long)"
        values[0] = values[0]._replace(text=cast + values[0].within(CAST), binds=CAST)
    if opcode.type[0] == "u" or (name == "shr" and opcode.type[0] == "b"):
        if name == "shr" and last == {(): bits - 1}:  # taking the sign bit shows that it may be negative after all
            values[0] = values[0]._replace(is_natural=values[0].is_unsigned)
        values, is_natural = list(map(as_unsigned, values)), True
    elif opcode.type[0] == "s":
        values, is_natural = all_signed(values), is_natural and not any(v.is_unsigned for v in values)
    if name in ("min", "max", "abs"):
        text, binds = f"{name}({', '.join(value.text for value in values)})", ATOM
    elif name in _SYMBOLS and len(values) == 2:
        text, binds = infix(values[0], _SYMBOLS[name], values[1])
    else:
        return None
    is_unsigned = any(value.is_unsigned for value in (values[:1] if name == "shr" else values))
    return opaque_integer(text, binds, bits, is_natural=is_natural)._replace(is_unsigned=is_unsigned)
