"""Sets up a block of a launch, and runs the chosen warps of it."""

from collections.abc import Iterable

from inspector.ir.evaluator.block import ThreadBlock
from inspector.ir.evaluator.control import RunningWarp
from inspector.ir.evaluator.inputs import Budget, Dim3, Launch, Policy
from inspector.ir.evaluator.memory import AddressSpace
from inspector.ir.evaluator.program import Node, Programs, PtxPrograms
from inspector.ir.evaluator.sass.decoder import SassPrograms
from inspector.ir.evaluator.trace import NotFollowedError, Trace
from inspector.ir.evaluator.values import WARP_SIZE
from inspector.ir.function import Function
from inspector.lift.ptx.references import References
from inspector.model.code import PtxModule, SassFunction
from inspector.model.program import Kernel


class Evaluator:
    """Keep one for a module: it decodes each function once. Two that share `addresses` agree on every address."""

    def __init__(
        self,
        code: PtxModule | References | tuple[SassFunction, Kernel],
        policy: Policy | None = None,
        addresses: AddressSpace | None = None,
        decoded: Iterable[Function] = (),
    ) -> None:
        """Machine code is followed for its accesses alone, and always by the default policy: see `sass`.

        `decoded` holds functions of the module whose IR the caller has already.
        """
        code = References(code) if isinstance(code, PtxModule) else code
        self._programs: Programs = (
            PtxPrograms(code, policy or Policy(), addresses or AddressSpace(), decoded)
            if isinstance(code, References)
            else SassPrograms(*code)
        )
        self.policy, self.addresses = self._programs.policy, self._programs.addresses

    def function(self, symbol: str) -> Function:
        """The IR whose operations the traces name."""
        return self._programs.function(symbol)

    def run(
        self,
        symbol: str,
        launch: Launch,
        block: Dim3 = (0, 0, 0),
        threads: Iterable[int] | None = None,
        budget: Budget | None = None,
    ) -> Trace:
        """`threads` are numbered within the block, x fastest. By default all of them run."""
        state = ThreadBlock(self._programs, launch, block, budget or Budget())
        masks: dict[int, int] = {}
        for thread in range(launch.block_size) if threads is None else threads:
            masks[thread // WARP_SIZE] = masks.get(thread // WARP_SIZE, 0) | 1 << thread % WARP_SIZE
        state.is_whole = sum(mask.bit_count() for mask in masks.values()) == launch.block_size
        warps: list[RunningWarp] = []
        try:
            parameters = state.pass_arguments(self._programs.parameters(symbol))
            program = self._programs.get(symbol)
            warps = [RunningWarp(state, index, mask, self._programs, program) for index, mask in masks.items()]
            running = [warp.run(program, parameters) for warp in warps]
            while running:  # each from one barrier to the next
                state.votes = []
                running = [warp for warp in running if next(warp, True) is None]
        except NotFollowedError as error:
            state.trace.stopped = str(error)
        except (TypeError, ValueError, LookupError, ArithmeticError, RuntimeError):  # no assembler has checked a .ptx
            state.trace.stopped = "an instruction has operands that do not fit it"
        passed = set[Node]().union(*(warp.passed for warp in warps))
        state.trace.reached.update(*(node.block.operations for node in passed if node.block))
        return state.trace
