"""The verdict on machine code. Equal instructions can still read different constants or call different code."""

from collections.abc import Hashable, Iterator, Mapping

from inspector.diff.machine_text import machine_text, outside_names
from inspector.diff.prove.program import Program, programs_of
from inspector.diff.prove.verdicts import Judgement, iter_causes, iter_uses_of, judge
from inspector.diff.side import Side
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.model.changes import Cause
from inspector.model.code import SassFunction
from inspector.model.program import Kernel

_LITERAL_BANK = "c[0x2]"  # where ptxas puts the constants that fit in no instruction
_DATA_BANKS = ("c[0x3]", "c[0x4]")  # `__constant__` variables, and the addresses of `__device__` variables


def judge_machine_code(old: Side, new: Side, old_symbol: str, new_symbol: str) -> Judgement:
    old_kernel, new_kernel = old.kernels.get(old_symbol), new.kernels.get(new_symbol)
    old_digest = old_kernel.code_digest if old_kernel else None
    new_digest = new_kernel.code_digest if new_kernel else None
    has_equal_bytes = old_digest is not None and old_digest == new_digest
    programs = programs_of(old.symbols, new.symbols, old_symbol, new_symbol)
    found = _iter_ptx_causes(*programs) if programs else _iter_layout_causes(old_kernel, new_kernel)
    causes = list(dict.fromkeys(found))

    text = ""
    if old_symbol in old.sass and new_symbol in new.sass:
        text = machine_text(old.sass[old_symbol])
        if text != machine_text(new.sass[new_symbol]):
            return Judgement("changed", causes, code_differs=True)
        if old_digest != new_digest and _may_have_unseen_callee(new, new_symbol):
            return Judgement("changed", [*causes, Cause("machine_code")])
    elif not has_equal_bytes:
        return Judgement("changed", [*causes, Cause("machine_code" if old_digest and new_digest else "no_code")])

    if programs:
        reaches_other_data = list(_data(programs[0])) != list(_data(programs[1]))
    else:
        reaches_other_data = _may_read_changed_data(old_kernel, new_kernel, old.sass.get(old_symbol))
    has_unknown_literals = _LITERAL_BANK in text and not has_equal_bytes
    if reaches_other_data or (has_unknown_literals and not (programs and _compute_the_same(*programs))):
        causes.append(Cause("constants"))
    return Judgement("changed" if causes else "identical", causes)


def spread_calls(judgements: Mapping[str, Judgement], new: Side) -> None:
    """A function is changed if one that it calls is."""
    callers: dict[str, list[str]] = {}
    for caller, callees in new.sass_mentions.items():
        for callee in callees:
            callers.setdefault(callee, []).append(caller)
    changed = [symbol for symbol, judgement in judgements.items() if judgement.verdict == "changed"]
    for caller, callee in iter_uses_of(changed, callers):
        if caller in judgements:
            judgements[caller].add(Cause("callee", parse_name(callee).title))


def _iter_ptx_causes(old: Program, new: Program) -> Iterator[Cause]:
    """Changes to the function's declaration, and to the variables that it reaches through callees and pointers."""
    yield from iter_causes(old, new)
    before, after = _data(old), _data(new)
    for identity, name in after.items():
        if identity in before and old.symbols.shape(before[identity]) != new.symbols.shape(name):
            yield Cause("variable", parse_name(name).base)


def _iter_layout_causes(old: Kernel | None, new: Kernel | None) -> Iterator[Cause]:
    """Changes that the cubins show, for use when there is no PTX."""
    if old is None or new is None:
        return
    if [(param.offset, param.size) for param in old.params] != [(param.offset, param.size) for param in new.params]:
        yield Cause("parameters")
    if (old.launch_bound, old.required_block, old.cluster) != (new.launch_bound, new.required_block, new.cluster):
        yield Cause("directives")
    if old.shared_bytes != new.shared_bytes:
        yield Cause("variable", ".shared")


def _may_read_changed_data(old: Kernel | None, new: Kernel | None, code: SassFunction | None) -> bool:
    """Without PTX, initial values are compared for a whole memory space at a time."""
    if not (old and new and old.data_digests and new.data_digests):
        return False
    digests = zip(_DATA_BANKS, old.data_digests, new.data_digests, strict=True)
    changed = [bank for bank, before, after in digests if before != after]
    if code is None or outside_names(code):
        return bool(changed)
    return any(bank in machine_text(code) for bank in changed)


def _data(program: Program) -> dict[Hashable, str]:
    """The variables and outside functions that it reaches, by identity.

    Instructions know these only by their place in a table, which follows the order of their declarations.
    """
    symbols = program.symbols
    names = (name for name in reachable([program.function.symbol], symbols.mentions) if name not in symbols.functions)
    return {symbols.identity(name): name for name in sorted(names, key=symbols.declaration_order.__getitem__)}


def _compute_the_same(old: Program, new: Program) -> bool:
    """Compares their PTX, including that of the callees, which ptxas places in the kernel's own section."""
    before, after = _callees(old), _callees(new)
    if before.keys() != after.keys():
        return False
    callees = (programs_of(old.symbols, new.symbols, before[name], after[name]) for name in after)
    return not any(judge(*pair).code_differs for pair in ((old, new), *filter(None, callees)))


def _callees(program: Program) -> dict[str, str]:
    """Maps the stable name of each function that it reaches to its symbol."""
    symbols = program.symbols
    reached = set(reachable([program.function.symbol], symbols.mentions)) - {program.function.symbol}
    return {symbols.stable[name]: name for name in reached if name in symbols.functions}


def _may_have_unseen_callee(side: Side, symbol: str) -> bool:
    """Of a large built file, only the kernels that -k names are disassembled. Their digests cover what they call."""
    return side.is_selection and any(name not in side.sass for name in side.sass_mentions[symbol])
