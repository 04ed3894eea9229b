"""Finds where a kernel uses a parameter as an address."""

from collections.abc import Iterator

from inspector.formats.graph import reachable
from inspector.ir.expr import Expr, Op
from inspector.ir.function import Function
from inspector.ir.operations import Address, Operation, Parameter, Register

_KEEP_THE_BASE = (Op.ADD, Op.SELECT, Op.TO_GENERIC, Op.FROM_GENERIC)  # a difference may be a distance
_INSPECTING = ("setp", "sub", "neg", "not", "and", "or", "rem", "cvt")


def is_address(function: Function, start: Parameter | Register) -> bool:
    """Whether a parameter or a register is converted or used as an address, perhaps with something added to it."""
    return any(user.opcode.base == "cvta" or _accesses(user, held) for held, user in _iter_uses(function, start))


def dereferences(function: Function, parameter: int) -> set[Operation]:
    """The accesses in the kernel's own PTX. Those in the functions that it calls are not seen."""
    return {user for register, user in _iter_uses(function, Parameter(parameter)) if _accesses(user, register)}


def _accesses(operation: Operation, pointer: Register) -> bool:
    addresses = (source for source in operation.sources if isinstance(source, Address) and source.in_brackets)
    return operation.opcode.space != "param" and any(address.base is pointer for address in addresses)


def is_compared(function: Function, parameter: int) -> bool:
    """Whether the kernel compares the pointer with another, or takes their difference."""
    users = (user for _, user in _iter_uses(function, Parameter(parameter)))
    return any(user.opcode.base in ("setp", "sub") and len(user.uses) > 1 for user in users)


def is_inspected(function: Function, parameter: int) -> bool:
    """Whether the kernel looks at the pointer's value in any way, as a test for null or for alignment does."""
    return any(user.opcode.base in _INSPECTING for _, user in _iter_uses(function, Parameter(parameter)))


def _iter_uses(function: Function, start: Parameter | Register) -> Iterator[tuple[Register, Operation]]:
    """Yields each register that holds an address based on `start`, with each operation that reads it."""
    users = function.users
    loaded = [start] if isinstance(start, Register) else [r for load in users.get(start, ()) for r in load.results if r]

    def iter_derived(pointer: Register) -> Iterator[Register]:
        for user in (user for user in users.get(pointer, ()) if user.role == "pure"):
            yield from (
                result for result, value in function.semantics(user).assignments if _is_based_on(value, pointer)
            )

    for register in reachable(loaded, iter_derived):
        yield from ((register, user) for user in users.get(register, ()))


def _is_based_on(value: Expr, pointer: Register) -> bool:
    if value.op in _KEEP_THE_BASE:
        return any(_is_based_on(operand, pointer) for operand in value.operands)
    return value.attribute is pointer
