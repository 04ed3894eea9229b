"""One side of a trial: a kernel, the functions that it calls, and the facts about its code that guide the inputs."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from inspector.diff.prove.program import Program
from inspector.diff.side import Side
from inspector.diff.trial.fields import Field
from inspector.diff.trial.textures import with_stand_in_textures
from inspector.ir.operations import Literal, Operation, Special
from inspector.lift.functions import function_of
from inspector.lift.ptx.literals import literal_bits
from inspector.sim.images import PtxImage
from inspector.sim.memory import Memory


class Subject:
    def __init__(self, side: Side, program: Program, fields: list[Field], user_files: Collection[str] | None) -> None:
        self.side, self.program, self.fields, self.user_files = side, program, fields, user_files
        self.kernel = side.kernels[program.function.symbol]
        symbols = program.symbols
        self.reachable_names = sorted(symbols.reached_from([self.kernel.symbol]))
        self.image = PtxImage(
            symbols.module, Memory(is_concrete=True), lambda routine: with_stand_in_textures(function_of(routine))
        )
        callees = (symbols.functions.get(name) for name in self.reachable_names)
        routines = [program.function, *(callee for callee in callees if callee and callee.kind == "func")]
        self.functions = [self.image.program(routine.symbol).function for routine in routines]
        blocks = (block for function in self.functions for block in function.flow.blocks)
        self.operations = [each for block in blocks for each in block.operations if not each.is_jump]

    def coverage(self, executed: Collection[Operation]) -> float:
        """The share of the instructions that were executed, rounded down.

        A program's run has a compile of its own, so its operations are other objects.
        """
        places = set(map(_place, executed))
        reached = sum(_place(operation) in places for operation in self.operations)
        return 1000 * reached // max(len(self.operations), 1) / 1000

    @cached_property
    def special_registers(self) -> set[str]:
        return {source.name for each in self.operations for source in each.sources if isinstance(source, Special)}

    @property
    def has_shared_memory(self) -> bool:
        return any(variable.space == "shared" for variable in self.program.variables.values())

    def iter_comparisons(self) -> Iterator[tuple[str, int | float]]:
        """Each constant that the code compares a value with, along with the comparison's opcode."""
        for test in (operation for operation in self.operations if operation.opcode.base == "setp"):
            literals = (source.text for source in test.sources if isinstance(source, Literal))
            for bits in filter(None, (literal_bits(text, test.opcode.type) for text in literals)):
                if bits.width in (16, 32, 64):
                    dtype = f"{'f' if test.opcode.type[0] == 'f' else 'i'}{bits.width // 8}"
                    yield test.opcode.label, np.array(bits.value, f"u{bits.width // 8}").view(dtype).item()


def _place(operation: Operation) -> tuple[int, str, tuple[str, ...]]:
    instruction = operation.instruction
    return instruction.position, instruction.opcode, instruction.operands
