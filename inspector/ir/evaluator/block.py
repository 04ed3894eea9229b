"""What the warps of one block share."""

from collections.abc import Iterable
from typing import Protocol

from inspector.ir.evaluator.inputs import Budget, Dim3, Launch, Member, Pointer, Policy
from inspector.ir.evaluator.memory import AddressSpace, Cells
from inspector.ir.evaluator.trace import Trace
from inspector.ir.evaluator.values import (
    Lanes,
)
from inspector.ir.operations import Parameter


class Module(Protocol):
    policy: Policy
    addresses: AddressSpace

    def defines(self, symbol: str) -> bool: ...


class ThreadBlock:
    """One run."""

    def __init__(self, module: Module, launch: Launch, index: Dim3, budget: Budget) -> None:
        self.policy, self.addresses, self.defines = module.policy, module.addresses, module.defines
        self.launch, self.index, self.budget = launch, index, budget
        self.trace = Trace()
        self.memory = {space: Cells() for space in ("global", "shared", "const", "param")}
        self.local: dict[int, Cells] = {}  # by thread
        self.epochs = dict.fromkeys(("global", "shared", "local"), 0)
        self.written = 0
        self.is_whole = True  # every thread is followed, so memory holds all that they wrote before a barrier
        self.votes: list[tuple[int, int, int]] = []  # at the barrier that warps are now coming to

    def pass_arguments(self, layout: list[tuple[int, int]]) -> dict[Parameter, Lanes]:
        start = self.addresses.region("param", "").start
        places = [start + offset for offset, _ in layout]
        for place, (_, whole), argument in zip(places, layout, self.launch.arguments, strict=False):
            members = {0: Member(whole, argument)} if isinstance(argument, int | Pointer) else argument
            for offset, (size, value) in (members or {}).items():
                if isinstance(value, Pointer):
                    value = self.addresses.region("global", value.base).start + value.offset
                self.memory["param"].write(place + offset, size, value % (1 << 8 * size))
        return {Parameter(index): place for index, place in enumerate(places)}

    def forget(self, spaces: Iterable[str]) -> None:
        """Something that was not followed may have written there."""
        for space in spaces:
            if space in self.policy.contested:
                self.epochs[space] += 1
                self.memory.get(space, self.local).clear()
