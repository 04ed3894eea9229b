"""Brings a SASS instruction's sources into slots: pairs joined, signs applied, constants read."""

from collections.abc import Sequence
from functools import partial

from inspector.ir.evaluator.integers import Compute
from inspector.ir.evaluator.sass.arithmetic import negated
from inspector.ir.evaluator.slots import Slots
from inspector.ir.evaluator.values import ARGUMENT, DATA, OPAQUE, Lanes, lanewise
from inspector.ir.evaluator.warp import Step, Warp
from inspector.ir.operations import Compound, Literal, Operand, Register
from inspector.lift.sass.constants import constant_place

# The shared and local windows of generic addresses are put at 0, and the block is the only one of its cluster.
_FIXED = {"RZ": 0, "URZ": 0, "SRZ": 0, "PT": 1, "UPT": 1, "!PT": 0, "!UPT": 0, "SR_CgaCtaId": 0, "SR_SWINHI": 0}
_SPECIALS = {
    **{f"SR_{name.upper()}.{axis.upper()}": f"%{name}.{axis}" for name in ("tid", "ctaid") for axis in "xyz"},
    **{f"SR_{test.upper()}MASK": f"%lanemask_{test}" for test in ("eq", "lt", "le", "gt", "ge")},
    "SR_LANEID": "%laneid",
}
_LATER_LAYOUT = 0x380  # where parameters start since sm_100
_STACK = 1 << 18


def _driver_constant(warp: Warp, offset: int, is_later: bool) -> Lanes:
    """One word of what comes before the parameters in bank 0."""
    block, grid, stack, windows = (
        (0x360, 0x370, 0x37C, (0x2F8, 0x2FC)) if is_later else (0, 0xC, 0x28, range(0x18, 0x28))
    )
    for start, sizes in ((block, warp.block.launch.block), (grid, warp.block.launch.grid)):
        if offset - start in (0, 4, 8):
            return sizes[(offset - start) // 4]
    if offset == stack:
        return warp.block.addresses.region("local", "stack").start + _STACK
    return 0 if offset in windows else OPAQUE


def read_constant(param_base: int, bank: int, offset: int, size: int, warp: Warp) -> Lanes:
    addresses = warp.block.addresses
    if bank == 4:  # the addresses of the module's variables
        return addresses.region("global", f"c[4][{offset & ~7}]").start >> 8 * (offset & 7) & (1 << 8 * size) - 1
    if bank:  # bank 2 has the compiler's own literals, which the PTX spells out
        return OPAQUE if bank == 2 else DATA
    if offset >= param_base:
        place = addresses.region("param", "").start + offset - param_base
        return warp.block.memory["param"].read(place, size, lambda address, size: ARGUMENT)
    words = [_driver_constant(warp, offset + at, param_base >= _LATER_LAYOUT) for at in range(0, size, 4)]
    return lanewise(lambda *parts: joined(*parts) & (1 << 8 * size) - 1, words)


def joined(*words: int) -> int:
    return words[0] if len(words) == 1 else words[0] | words[1] << 32


class Sources:
    """For one instruction. `steps` must run before the slots are read."""

    def __init__(self, slots: Slots, param_base: int) -> None:
        self._slots, self._param_base = slots, param_base
        self.steps: list[Step] = []

    def of(self, operand: Operand, words: int = 1) -> int:
        if isinstance(operand, Register):
            return self._slots.of(operand)
        if isinstance(operand, Literal):
            return self._literal(operand.text, words)
        if not isinstance(operand, Compound):
            return self._slots.constant(OPAQUE)
        shape, parts = operand.shape, operand.parts
        if shape == "{" and len(parts) == 2:
            return self.computed(lambda low, high: low | high << 32, [self.of(part) for part in parts])
        if shape == "+":
            return self.computed(lambda *terms: sum(terms), [self.of(part, words) for part in parts])
        if shape in (".U32", ".X4", ".X8", ".X16"):  # of an address
            scale = 1 if shape == ".U32" else int(shape[2:])
            return self.computed(lambda index: index * scale, [self.of(parts[0])])
        change = sign_change(shape, 32 * words)
        return self.computed(change, [self.of(parts[0], words)]) if change else self._slots.constant(OPAQUE)

    def constant(self, bank: int, offset: int, size: int) -> int:
        return self._slots.place((bank, offset, size), partial(read_constant, self._param_base, bank, offset, size))

    def computed(self, function: Compute, sources: Sequence[int], is_partial: bool = False) -> int:
        result = self._slots.place(("scratch", len(self.steps)), OPAQUE)

        def step(warp: Warp) -> None:
            registers = warp.registers
            registers[result] = lanewise(function, [registers[source] for source in sources], is_partial)

        self.steps.append(step)
        return result

    def _literal(self, text: str, words: int) -> int:
        if text in _FIXED:
            return self._slots.constant(_FIXED[text])
        if text in _SPECIALS:
            return self._slots.place(text, lambda warp: warp.special(_SPECIALS[text]))
        if (place := constant_place(text)) and not place.register:
            return self.constant(place.bank, place.offset, 4 * words)
        if text[1:] in _FIXED and (change := sign_change(text[0], 32 * words)):
            return self._slots.constant(change(0))
        is_number = text.removeprefix("-").startswith("0x")
        return self._slots.constant(int(text, 16) % (1 << 32 * words) if is_number else OPAQUE)


def sign_change(shape: str, bits: int) -> Compute | None:
    if shape == "-":
        return negated(bits)
    flipped = {"!": 1, "~": (1 << bits) - 1}.get(shape)
    return (lambda value: value ^ flipped) if flipped else None
