"""Where a kernel uses a parameter as an address."""

from collections import defaultdict

from inspector.formats.graph import reachable
from inspector.ir.function import Function
from inspector.ir.operations import Address, Operation, Parameter, Register, iter_leaves

_KEEP_THE_BASE = ("cvta", "mov", "add", "mad", "selp")  # after a `sub`, it may be a distance


def dereferences(function: Function, parameter: int) -> set[Operation]:
    """Of its own PTX. What a function that it calls does is not seen."""
    users: defaultdict[Register, list[Operation]] = defaultdict(list)
    loaded: list[Register] = []
    for operation in function.operations:
        for register in operation.uses:
            users[register].append(operation)
        if Parameter(parameter) in (leaf for source in operation.sources for leaf in iter_leaves(source)):
            loaded += filter(None, operation.results)

    def derived(register: Register) -> list[Register]:
        keeping = (user for user in users[register] if user.opcode.base in _KEEP_THE_BASE)
        return [result for user in keeping for result in user.results if result]

    return {
        user
        for register in reachable(loaded, derived)
        for user in users[register]
        if user.opcode.space != "param"
        for source in user.sources
        if isinstance(source, Address) and source.in_brackets and source.base is register
    }
