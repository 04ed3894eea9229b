"""What a kernel finds in the constant banks."""

from functools import cache

from inspector.ir.expr import Expr, Op, Variable, binary, constant, extract, special
from inspector.lift.sass.constants import ConstantPlace
from inspector.reference.glossary import bank_layout

STACK_TOP = 1 << 18  # the stack grows down from this offset, which no kernel's frames exceed
_ADDRESS_BANK = 4  # holds the addresses of the module's variables


def read_bank(place: ConstantPlace, index: Expr | None, bits: int, param_base: int | None) -> Expr:
    """At most one word, so that an unknown parameter does not hide a known one beside it."""
    bank, offset = place.bank, place.offset
    if bank == _ADDRESS_BANK and not index:
        entry, within = divmod(offset, 8)
        return extract(Expr(Op.ADDRESS, 64, attribute=Variable(f"c[4][{8 * entry}]", "global")), 8 * within, bits)
    space = f"c[{bank}]"
    if bank == 0 and param_base is not None:
        word = _driver_words(param_base).get(offset - offset % 4)
        if word and (not index or word == special("dynamic_smem_size")):  # from sm_100, the cluster's size indexes it
            return extract(word, 8 * (offset % 4), bits)
        if index or offset >= param_base:
            space, offset = "param", offset - param_base
    address = binary(Op.ADD, index, offset) if index else constant(offset, 32)
    return Expr(Op.READ, bits, (address,), attribute=space)


def window(space: str) -> Expr:
    """The generic address where a state space begins."""
    return Expr(Op.TO_GENERIC, 64, (constant(0, 64),), attribute=space)


@cache
def _driver_words(param_base: int) -> dict[int, Expr]:
    """The words that come before the parameters in bank 0, by offset."""
    values = {
        "blockDim": [special(f"ntid.{axis}") for axis in "xyz"],
        "gridDim": [special(f"nctaid.{axis}") for axis in "xyz"],
        "stack": [binary(Op.ADD, Expr(Op.ADDRESS, 32, attribute=Variable("stack", "local")), STACK_TOP)],
        "dynamicShared": [special("dynamic_smem_size")],
        **{f"{space}Window": [extract(window(space), start, 32) for start in (0, 32)] for space in ("shared", "local")},
    }
    layout = bank_layout(param_base)
    return {layout[name] + 4 * n: word for name in layout.keys() & values for n, word in enumerate(values[name])}
