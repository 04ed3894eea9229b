"""Made-up memory: the same on both sides, and the same however a load groups the bytes."""

from collections.abc import Callable
from functools import cached_property

from inspector.diff.prove.program import Program
from inspector.diff.prove.symbols import without_hashes
from inspector.diff.trial.cases import Case, Style
from inspector.ir.evaluator.floats import float_rule
from inspector.ir.evaluator.inputs import Policy
from inspector.ir.evaluator.integers import Compute, integer_rule
from inspector.ir.evaluator.memory import AddressSpace, Region
from inspector.ir.evaluator.values import DATA
from inspector.ir.operations import Opcode, Operation
from inspector.lift.ptx.literals import initial_items, literal_bits
from inspector.lift.ptx.opcodes import width_of
from inspector.model.code import PtxVariable

# As floats: zeros, denormals, one, a huge number, infinity and a NaN.
_EDGES = (0, 0, 1, 0x400000, 0x3F800000, 0xBF800000, 0x501502F9, 0x7F800000, 0x7FFFFFFF, 0x80000000, 0xFF800000, 255)
# From random bits and a word's index. A float's bits are also two modest halves, or the top of a modest double.
_WORDS: dict[Style, Callable[[int, int], int]] = {
    "positive": lambda bits, index: 0x3E800000 + (bits & 0x1FFBFFF),
    "floats": lambda bits, index: 0x3E800000 + (bits & 0x81FFBFFF),
    "small": lambda bits, index: bits & 15,
    "longs": lambda bits, index: 0 if index % 2 else bits & 7,
    "bits": lambda bits, index: bits & 0xFFFFFFFF,
    "edges": lambda bits, index: _EDGES[bits % len(_EDGES)],
    "zeros": lambda bits, index: 0,
}


class SideAddresses(AddressSpace):
    """One side's view of addresses that both share. A variable has its partner's, whatever the two are called."""

    def __init__(self, common: AddressSpace, program: Program) -> None:
        self.variables: dict[int, PtxVariable] = {}  # by where they start
        self._common, self._program = common, program

    @cached_property
    def _identities(self) -> dict[str, object]:
        return {variable.name: identity for identity, variable in self._program.variables.items()}

    def region(self, space: str, name: str, variable: PtxVariable | None = None) -> Region:
        if variable is None:
            return self._common.region(space, name)
        symbols = self._program.symbols
        identity = self._identities.get(name) or (
            symbols.identity(name) if name in symbols.stable else without_hashes(name)
        )
        region = self._common.region(space, repr(identity), variable)
        self.variables[region.start] = variable
        return region

    def locate(self, address: int) -> tuple[Region | None, int]:
        return self._common.locate(address)


class MadeUp(Policy):
    hashes = True
    undefined = 0
    is_racy = False

    def __init__(self, addresses: SideAddresses, program: Program) -> None:
        self.hashed: set[Operation] = set()
        self.addresses, self._symbols = addresses, program.symbols
        self._initial: dict[int, bytes | None] = {}

    def prepare(self, case: Case, is_whole_block: bool) -> None:
        self._case, self._is_whole_block = case, is_whole_block
        self.contested = frozenset({"shared", "global"} if case.is_hostile else {"shared"})

    def rule(self, opcode: Opcode) -> Compute | None:
        return integer_rule(opcode) or float_rule(opcode)

    def note_hashed(self, operation: Operation) -> None:
        self.hashed.add(operation)

    def load(self, operation: Operation, address: int, size: int, epoch: int) -> int:
        region, offset = self.addresses.locate(address)
        space, start = (region.space, region.start) if region else ("global", 0)
        if space == "local" or (space == "shared" and self._is_whole_block and not epoch):
            return self.undefined
        variable = self.addresses.variables.get(start)
        if variable and variable.initializer:
            if start not in self._initial:
                self._initial[start] = self._initial_bytes(variable)
            known = self._initial[start]
            return DATA if known is None or offset < 0 else int.from_bytes(known[offset : offset + size], "little")
        if (filling := self._case.filling) and space != "param":
            return int.from_bytes((filling[at % len(filling)] for at in range(address, address + size)), "little")
        seed, styles = self._case.seed, self._case.styles
        word = _WORDS["longs" if space == "param" else styles[hash((seed, start)) % len(styles)]]
        bits = 0
        for index in range(address + size - 1 >> 2, (address >> 2) - 1, -1):
            bits = bits << 32 | word(hash((seed, index, epoch)) >> 12, index)
        return bits >> 8 * (address & 3) & (1 << 8 * size) - 1

    def _initial_bytes(self, variable: PtxVariable) -> bytes | None:
        """None for what is neither a number nor a plain address."""
        type_name, items = initial_items(variable) or ("", [])
        values = [bits.value if (bits := literal_bits(item, type_name)) else self._address_of(item) for item in items]
        if not values or None in values:
            return None
        size = (width_of(type_name) or 0) // 8
        return b"".join(((value or 0) % (1 << 8 * size)).to_bytes(size, "little") for value in values)

    def _address_of(self, item: str) -> int | None:
        name = item.removeprefix("generic(").removesuffix(")")
        if variable := self._symbols.variables.get(name):
            return self.addresses.region(variable.space, name, variable).start
        return self.addresses.region("code", name).start if name in self._symbols.names else None
