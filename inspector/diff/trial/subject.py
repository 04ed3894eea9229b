"""One side of a trial: its kernel, the functions that it calls, and how much of them has been reached."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from inspector.diff.prove.program import Program
from inspector.diff.trial.cases import Case, Picker
from inspector.diff.trial.data import MadeUp, SideAddresses
from inspector.diff.trial.effects import UNSEEN, Act, Effects, effects_of
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Budget, Dim3
from inspector.ir.evaluator.memory import AddressSpace
from inspector.ir.evaluator.trace import Trace
from inspector.ir.evaluator.values import lanes_of
from inspector.ir.operations import Operation
from inspector.lift.functions import function_of

_NULL_PAGE = 1 << 19


class Run(NamedTuple):
    trace: Trace
    effects: Effects
    policy: MadeUp

    @property
    def uncomputed(self) -> set[Operation]:
        """The instructions that it reached whose results are mere hashes."""
        return {o for o in self.policy.hashed & self.trace.reached if o.opcode.base not in (*UNSEEN, "trap", "exit")}

    @property
    def is_out_of_bounds(self) -> bool:
        """Of a variable, or through a null pointer. A buffer has no stated size."""
        addresses = self.policy.addresses
        for access in self.trace.accesses:
            for address in map(access.address, lanes_of(access.mask)):
                region, offset = addresses.locate(address)
                variable = addresses.variables.get(region.start) if region else None
                if variable and (offset < 0 or (variable.size and offset + access.size > variable.size)):
                    return True
                if not region and (access.space != "global" or address < _NULL_PAGE):
                    return True
        return False

    def held(self, act: Act, address: int) -> int:
        """What a byte of global memory held when the run began."""
        return self.policy.load(act.event.operation, address, 1, 0)


class Subject:
    def __init__(self, program: Program, common: AddressSpace) -> None:
        self.program, self.symbol = program, program.function.symbol
        self.addresses = SideAddresses(common, program)
        symbols = program.symbols
        callees = (symbols.functions.get(name) for name in sorted(symbols.reached_from([self.symbol])))
        self.functions = [program.ir, *(function_of(callee) for callee in callees if callee and callee.kind == "func")]
        self.operations = {o for function in self.functions for block in function.flow.blocks for o in block.operations}
        self.reached: set[Operation] = set()
        self.steps = 0
        self._evaluators: dict[Callable[[SideAddresses, Program], MadeUp], tuple[MadeUp, Evaluator]] = {}

    @property
    def coverage(self) -> float:
        return len(self.reached) / len(self.operations) if self.operations else 1.0

    def iter_operations(self) -> Iterator[Operation]:
        return (operation for function in self.functions for operation in function.operations)

    def run(
        self,
        picker: Picker,
        case: Case,
        steps: int,
        kind: Callable[[SideAddresses, Program], MadeUp] = MadeUp,
        block: tuple[Dim3, Iterable[int]] | None = None,
    ) -> Run:
        """Follows the case's thread, or else a `block`: its index, and all its threads in the order to run them."""
        if kind not in self._evaluators:
            policy = kind(self.addresses, self.program)
            self._evaluators[kind] = policy, Evaluator(self.program.symbols, policy, self.addresses, self.functions)
        policy, evaluator = self._evaluators[kind]
        policy.prepare(case, is_whole_block=block is not None)
        index, threads = block or (case.block_index, [case.thread])
        trace = evaluator.run(self.symbol, picker.launch(case), index, threads, Budget(steps))
        self.steps += trace.steps
        return Run(trace, effects_of(trace, policy.contested), policy)
