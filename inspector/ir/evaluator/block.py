"""Runs the warps of one block, each from one barrier to the next, and holds what they share."""

from collections.abc import Iterable

from inspector.ir.evaluator.inputs import Budget, Dim3, Launch, Member, Pointer
from inspector.ir.evaluator.memory import Cells
from inspector.ir.evaluator.program import Node, Programs
from inspector.ir.evaluator.trace import NotFollowedError, Trace
from inspector.ir.evaluator.values import (
    WARP_SIZE,
    Lanes,
)
from inspector.ir.evaluator.warp import Warp
from inspector.ir.operations import Parameter


class ThreadBlock:
    """One run."""

    def __init__(self, programs: Programs, launch: Launch, index: Dim3, budget: Budget) -> None:
        self.programs, self.policy, self.addresses = programs, programs.policy, programs.addresses
        self.launch, self.index, self.budget = launch, index, budget
        self.trace = Trace()
        self.memory = {space: Cells() for space in ("global", "shared", "const", "param")}
        self.local: dict[int, Cells] = {}  # by thread
        self.epochs = dict.fromkeys(("global", "shared", "local"), 0)
        self.written = 0
        self.is_whole = True  # every thread is followed, so memory holds all that they wrote before a barrier
        self.votes: list[tuple[int, int, int]] = []  # at the barrier that warps are now coming to
        self.passed: set[Node] = set()

    def run(self, symbol: str, threads: Iterable[int] | None) -> Trace:
        masks: dict[int, int] = {}
        for thread in range(self.launch.block_size) if threads is None else threads:
            masks[thread // WARP_SIZE] = masks.get(thread // WARP_SIZE, 0) | 1 << thread % WARP_SIZE
        self.is_whole = sum(mask.bit_count() for mask in masks.values()) == self.launch.block_size
        try:
            parameters = self._pass_arguments(self.programs.parameters(symbol))
            program = self.programs.get(symbol)
            running = [Warp(self, index, mask).run(program, parameters) for index, mask in masks.items()]
            while running:
                self.votes = []
                running = [warp for warp in running if next(warp, True) is None]
        except NotFollowedError as error:
            self.trace.stopped = str(error)
        except (TypeError, ValueError, LookupError, ArithmeticError, RuntimeError):  # no assembler has checked a .ptx
            self.trace.stopped = "an instruction has operands that do not fit it"
        self.trace.reached.update(*(node.block.operations for node in self.passed if node.block))
        return self.trace

    def _pass_arguments(self, layout: list[tuple[int, int]]) -> dict[Parameter, Lanes]:
        start = self.addresses.region("param", "").start
        places = [start + offset for offset, _ in layout]
        for place, (_, whole), argument in zip(places, layout, self.launch.arguments, strict=False):
            members = {0: Member(whole, argument)} if isinstance(argument, int | Pointer) else argument
            for offset, (size, value) in (members or {}).items():
                if isinstance(value, Pointer):
                    value = self.addresses.region("global", value.base).start + value.offset
                self.memory["param"].write(place + offset, size, value % (1 << 8 * size))
        return {Parameter(index): place for index, place in enumerate(places)}

    def defines(self, symbol: str) -> bool:
        return self.programs.defines(symbol)

    def forget(self, spaces: Iterable[str]) -> None:
        """Something that was not followed may have written there."""
        for space in spaces:
            if space in self.policy.contested:
                self.epochs[space] += 1
                self.memory.get(space, self.local).clear()
