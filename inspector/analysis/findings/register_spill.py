"""A kernel that has more live values than registers."""

from collections.abc import Iterator

from inspector.analysis.device.loops.finder import CodeLoop, loops_in
from inspector.formats.names import parse_name
from inspector.model.code import Instruction, SassFunction, user_line
from inspector.model.findings import Finding, RegisterSpill, SpillInstruction
from inspector.model.program import Inspection, Kernel, Target


def iter_spills(inspection: Inspection, target: Target) -> Iterator[Finding]:
    if target.is_debug_build:
        return
    code = {function.symbol: function for function in target.sass or ()}
    for kernel in target.kernels:
        if not (kernel.spill_stores or kernel.spill_loads):
            continue
        own = code.get(kernel.symbol)
        main_loop = loops_in(inspection, (own,))[0].main if own else None
        instructions = list(_iter_instructions(inspection, own, main_loop)) if own else []
        for callee in filter(None, map(code.get, kernel.spilling_callees)):
            instructions += _iter_instructions(inspection, callee, None)
        if not instructions and _may_only_save_registers(kernel, target):
            continue
        yield RegisterSpill(
            kernel=kernel.title,
            arch=target.arch,
            registers=kernel.registers,
            store_bytes=kernel.spill_stores or 0,
            load_bytes=kernel.spill_loads or 0,
            callees=tuple(parse_name(symbol).base for symbol in kernel.spilling_callees),
            instructions=tuple(instructions),
            has_main_loop=main_loop is not None and not kernel.spilling_callees,  # which the loop may call
            main_loop=main_loop.origin.at if main_loop else None,
            at=kernel.at,
            symbols=(kernel.symbol,),
        )


def _iter_instructions(
    inspection: Inspection, function: SassFunction, main_loop: CodeLoop | None
) -> Iterator[SpillInstruction]:
    files, in_loop = inspection.user_files, set(main_loop.positions) if main_loop else set()
    for position, statement in enumerate(function.body):
        if isinstance(statement, Instruction) and statement.position in function.spill_addresses:
            is_store = statement.opcode.startswith("ST")
            yield SpillInstruction(user_line(statement.origin, files), is_store, position in in_loop)


def _may_only_save_registers(kernel: Kernel, target: Target) -> bool:
    """Recursive and separately compiled functions save their caller's registers, which ptxas counts as spills."""
    is_recursive = kernel.stack_bytes is None
    return kernel.callee_spill_stores == kernel.spill_stores and (is_recursive or target.is_relocatable)
