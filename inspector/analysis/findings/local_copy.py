"""A parameter that every thread copies to its stack."""

from collections import defaultdict
from collections.abc import Iterator

from inspector.formats.graph import reachable
from inspector.ir.operations import Operation, Parameter, iter_leaves
from inspector.lift.functions import function_of
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.model.code import PtxFunction
from inspector.model.findings import Finding, LocalCopy
from inspector.model.program import Kernel, Target
from inspector.source.local_arrays import iter_local_arrays
from inspector.source.scopes import Scopes
from inspector.source.syntax import declared_name, text_of


def iter_local_copies(target: Target, scopes: Scopes) -> Iterator[Finding]:
    if target.ptx is None or target.is_debug_build:
        return
    kernels = {kernel.symbol: kernel for kernel in target.kernels if kernel.stack_bytes != 0}
    for entry in target.ptx.entries:
        if (kernel := kernels.get(entry.symbol)) is None:
            continue
        for index, store in _copied_parameters(entry).items():
            name, size = kernel.params[index].name, kernel.params[index].size
            if name and not _fills_an_array(name, kernel, scopes):
                opcode, symbols = store.instruction.opcode, (kernel.symbol,)
                yield LocalCopy(kernel.name, name, size, opcode, kernel.stack_bytes, at=kernel.at, symbols=symbols)


def _copied_parameters(entry: PtxFunction) -> dict[int, Operation]:
    """For each struct parameter that is copied in a loop or mostly copied: its index, and one of the stores."""
    is_object = [parameter.declaration.endswith("]") for parameter in entry.parameters]
    if not any(is_object) or not any(parse_opcode(i.opcode).space == "local" for i in entry.instructions):
        return {}
    function = function_of(entry)
    ssa = function.ssa

    def writers(operation: Operation) -> list[Operation]:
        return ssa.writers(ssa.reads[operation].values())

    stores: dict[int, Operation] = {}
    loads: defaultdict[int, set[Operation]] = defaultdict(set)
    for store in (o for o in ssa.reads if o.opcode.base == "st" and o.opcode.space == "local"):
        for load in (o for o in writers(store) if o.opcode.base == "ld" and o.opcode.space == "param"):
            steps = reachable([load], lambda step: [o for o in writers(step) if o.role == "pure"])
            leaves = (leaf for step in steps for source in step.sources for leaf in iter_leaves(source))
            for index in {leaf.index for leaf in leaves if isinstance(leaf, Parameter) and is_object[leaf.index]}:
                stores.setdefault(index, store)
                loads[index].add(load)
    looped = {operation for loop in function.loops for block in loop.blocks for operation in block.operations}
    return {
        index: store
        for index, store in stores.items()
        if loads[index] & looped
        or 2 * sum(o.opcode.bits * o.opcode.lanes // 8 for o in loads[index]) > (entry.parameters[index].size or 0)
    }


def _fills_an_array(name: str, kernel: Kernel, scopes: Scopes) -> bool:
    """Whether the source copies the parameter explicitly. `local_array` reports that case."""
    for array in iter_local_arrays(scopes):
        function, declarator = array.owner.function, array.declarator
        is_own = function and text_of(declared_name(function.child_by_field_name("declarator"))) == kernel.name
        if is_own and scopes.mentions_between(name, declarator.start_byte, declarator.end_byte):
            return True
    return False
