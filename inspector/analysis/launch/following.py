"""A concrete launch as the evaluator takes it."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.launch.concrete import Argument, ConcreteLaunch
from inspector.analysis.launch.parameters import is_address
from inspector.analysis.launch.picks import USUAL_SIZE
from inspector.ir.evaluator import inputs
from inspector.ir.evaluator.inputs import Launch, Member, Pointer
from inspector.ir.function import Function
from inspector.ir.operations import Address, Parameter
from inspector.lift.ptx.opcodes import is_integer


class Followed(NamedTuple):
    launch: Launch
    assumed: tuple[str, ...]  # what was picked here, beyond the concrete launch's own sentences


def evaluator_launch(concrete: ConcreteLaunch, code: Function | None, picks_members: bool = False) -> Followed:
    """Each pointer has its argument's name as its base. The PTX `code` shows a struct's pointers."""
    arguments: list[inputs.Argument] = []
    assumed = []
    for index, argument in enumerate(concrete.arguments):
        if argument.kind == "other" and code:
            members = dict(_iter_members(argument, index, code, picks_members))
            if any(isinstance(member.value, int) for member in members.values()):
                assumed.append(f"Assumed: every integer in `{argument.name}` = {USUAL_SIZE:,}.")
            arguments.append(members)
        elif argument.kind == "pointer":
            arguments.append(Pointer(argument.name))
        else:
            arguments.append(argument.value if isinstance(argument.value, int) else None)
    made_at = [argument.allocation.at for argument in concrete.arguments if argument.allocation]
    may_overlap = len(set(made_at)) < len(made_at)
    launch = Launch(concrete.grid, concrete.block, arguments, concrete.shared_bytes, may_overlap=may_overlap)
    return Followed(launch, tuple(assumed))


def _iter_members(argument: Argument, index: int, code: Function, picks: bool) -> Iterator[tuple[int, Member]]:
    for operation in code.operations:
        opcode, place = operation.opcode, operation.sources[0] if operation.sources else None
        if opcode.base != "ld" or not isinstance(place, Address) or place.base != Parameter(index):
            continue
        size = opcode.bits // 8
        for lane, register in enumerate(operation.results if is_integer(opcode.type) else ()):
            offset = place.offset + lane * size
            if register and size == 8 and is_address(code, register):
                yield offset, Member(size, Pointer(f"{argument.name}+{offset}"))
            elif picks and size >= 4:
                yield offset, Member(size, USUAL_SIZE)
