"""Reads a SASS instruction's operands as expressions."""

import re
from collections.abc import Callable

from inspector.ir.effects import Effect, Semantics, Space
from inspector.ir.expr import (
    FALSE,
    TRUE,
    Expr,
    Op,
    binary,
    concat,
    constant,
    extract,
    float_constant,
    invert,
    read,
    resize,
    special,
)
from inspector.ir.operations import Address, Compound, Literal, Operand, Operation, Register, UnreadableError
from inspector.ir.types import Type
from inspector.lift.floats import floating
from inspector.lift.integers import negate, split
from inspector.lift.sass.banks import read_bank, window
from inspector.lift.sass.constants import constant_place
from inspector.lift.sass.decode import decode_operands, register_named
from inspector.model.code import SassFunction

_PREDICATES = {"PT": TRUE, "UPT": TRUE, "!PT": FALSE, "!UPT": FALSE}
# Each block is taken to be the only one of its cluster.
_ZEROS = ("RZ", "URZ", "SRZ", "SR_CgaCtaId")
_SPECIALS = {
    **{f"SR_{name.upper()}.{axis.upper()}": special(f"{name}.{axis}") for name in ("tid", "ctaid") for axis in "xyz"},
    **{f"SR_{test.upper()}MASK": special(f"lanemask_{test}") for test in ("eq", "lt", "le", "gt", "ge")},
    "SR_LANEID": special("laneid"),
    "SR_SWINHI": extract(window("shared"), 32, 32),
}
_HEX = re.compile(r"-?0x[0-9a-f]+")
_DECIMAL = re.compile(r"[-+]?(?:INF|\d+(?:\.\d+)?(?:e[-+]\d+)?)")
_SELECTORS = {**{f".B{n}": 8 * n for n in range(4)}, ".H0": 0, ".H1": 16}  # the first bit that each selects
_SCALES = {".U32": 0, ".X4": 2, ".X8": 3, ".X16": 4}  # of an address's index, as shifts


class Operands:
    """An operand that is not understood raises `UnreadableError`."""

    def __init__(self, function: SassFunction, operation: Operation) -> None:
        self.function = function
        self.operation = operation
        self.modifiers = operation.opcode.modifiers
        self.outputs, self.sources = decode_operands(operation.instruction)

    def has(self, *modifiers: str) -> bool:
        return any(modifier in modifiers for modifier in self.modifiers)

    def choice(self, *modifiers: str) -> str | None:
        return next((modifier for modifier in self.modifiers if modifier in modifiers), None)

    def take(self, count: int) -> tuple[Operand, ...]:
        """The sources, of which there must be exactly this many."""
        if len(self.sources) != count:
            raise UnreadableError("another number of operands")
        return self.sources

    def partition(self) -> tuple[list[Operand], list[Expr]]:
        """The sources that are not predicates, and the values of those that are."""
        numbers = [source for source in self.sources if not is_predicate(source)]
        return numbers, [self.integer(source, 1) for source in self.sources if is_predicate(source)]

    def integer(self, operand: Operand, bits: int = 32) -> Expr:
        """An integer, a predicate or plain bits."""
        match operand:
            case Register() if operand.width == bits or (operand.width == 32 and 1 < bits < 32):
                return resize(read(operand), bits)
            case Literal(text):
                return self._literal(text, bits)
            case Compound("{", (Register() as low, Register() as high)) if bits == 64:
                return concat(read(low), read(high))
            case Compound("-", (inner,)):
                return negate(self.integer(inner, bits))
            case Compound("~" | "!", (inner,)):
                return invert(self.integer(inner, bits))
            case Compound(".SIGN", (inner,)) if bits == 1:
                return extract(self.integer(inner), 31, 1)
            case Compound(selector, (inner,)) if selector in _SELECTORS and bits < 32:
                return extract(self.integer(inner), _SELECTORS[selector], bits)
        raise UnreadableError("an operand that is not an integer")

    def number(self, operand: Operand, number_type: Type) -> Expr:
        match operand:
            case Compound("-" | "abs" as shape, (inner,)):
                return floating(Op.FNEG if shape == "-" else Op.FABS, number_type, self.number(inner, number_type))
            case Literal(text) if _DECIMAL.fullmatch(text):
                return float_constant(float(text), number_type)
            case Literal("-RZ" | "-URZ"):
                return float_constant(-0.0, number_type)
        return self.integer(operand, number_type.bits)

    def address(self, operand: Operand, space: Space) -> Expr:
        """The memory descriptor only chooses a cache policy, so it is left out."""
        place = operand.parts[-1] if isinstance(operand, Compound) and operand.shape == "[" else operand
        if not isinstance(place, Address):
            raise UnreadableError("an operand that is not an address")
        bits, base = 32 if space in ("shared", "local") else 64, place.base
        terms = base.parts if isinstance(base, Compound) and base.shape == "+" else (base,)
        return add(*(self._address_term(term, bits) for term in terms), constant(place.offset, bits))

    def _address_term(self, term: Operand, bits: int) -> Expr:
        if isinstance(term, Compound) and term.shape in _SCALES:
            index, shift = resize(self.integer(term.parts[0]), bits), _SCALES[term.shape]
            return binary(Op.SHL, index, shift) if shift else index
        if isinstance(term, Literal) and term.text.partition(".")[0] in _ZEROS:
            return constant(0, bits)
        return resize(read(term), bits) if isinstance(term, Register) else self.integer(term, bits)

    def words(self, operand: Operand, count: int) -> list[Expr]:
        """The registers of a wide operand."""
        if isinstance(operand, Compound) and operand.shape == "{":
            return [self.integer(part) for part in operand.parts]
        return [self.integer(operand)] * count

    def _literal(self, text: str, bits: int) -> Expr:
        if bits == 1 and text in _PREDICATES:
            return _PREDICATES[text]
        if text.removeprefix("-") in _ZEROS:
            return constant(0, bits)
        if text.removeprefix("~") in _ZEROS:
            return constant(-1, bits)
        if _HEX.fullmatch(text):
            return constant(int(text, 16), bits)
        return _SPECIALS[text] if text in _SPECIALS and bits == 32 else concat(*self.bank_words(text, bits))

    def bank_words(self, text: str, bits: int) -> list[Expr]:
        """The value of an operand such as `c[0x3][R2+0x10]`, in words."""
        place = constant_place(text)
        if not place or bits == 1:
            raise UnreadableError(f"the operand {text}")
        index = read(register_named(place.register)) if place.register else None
        places = (place._replace(offset=place.offset + start // 8) for start in range(0, bits, 32))
        return [read_bank(word, index, min(bits, 32), self.function.param_base) for word in places]

    def assign(self, *values: Expr, effect: Effect | None = None) -> Semantics:
        """Predicates go to the predicate outputs in order, and the other values fill the registers in order."""
        flags = iter([value for value in values if value.bits == 1])
        words = iter([word for value in values if value.bits > 1 for word in _words_of(value)])
        assignments = []
        for output in self.outputs:
            for target in output.parts if isinstance(output, Compound) else (output,):
                value = next(flags if is_predicate(target) else words, None)
                if isinstance(target, Register) and value:
                    assignments.append((target, value))
                elif not isinstance(target, Literal):
                    raise UnreadableError("a result that is not modelled")
        return Semantics(tuple(assignments), effect)

    @property
    def keeps_predicate(self) -> bool:
        return any(isinstance(output, Register) and output.width == 1 for output in self.outputs)

    @property
    def bits(self) -> int:
        """Of the integers that it computes on."""
        return 64 if self.has("64", "S64", "U64") else 32

    @property
    def is_signed(self) -> bool:
        return not self.has("U32", "U64")


# A rule returns None for a form of its opcode that it does not model.
Rule = Callable[[Operands], Semantics | None]


def allowing(modifiers: str, rule: Rule) -> Rule:
    """NVIDIA does not document SASS, so a rule applies only with the modifiers whose meaning is known."""
    allowed = frozenset(modifiers.split())
    return lambda operands: rule(operands) if allowed.issuperset(operands.modifiers) else None


def is_predicate(operand: Operand) -> bool:
    if isinstance(operand, Compound):
        return operand.shape == "!"
    if isinstance(operand, Literal):
        return operand.text in _PREDICATES
    return isinstance(operand, Register) and operand.width == 1


def add(*terms: Expr) -> Expr:
    """Leaves out the zeros with which SASS fills unused operands."""
    total, *others = [term for term in terms if term.value != 0] or terms[:1]
    for term in others:
        total = binary(Op.ADD, total, term)
    return total


def combine(op: Op, value: Expr, other: Expr) -> Expr:
    """AND, OR or XOR of predicates. The second is usually the constant that changes nothing."""
    return value if other == (TRUE if op is Op.AND else FALSE) else binary(op, value, other)


def _words_of(value: Expr) -> list[Expr]:
    if value.bits != 64:
        return [resize(value, 32)]
    return list(value.operands) if value.op is Op.CONCAT else split(value, 32)
