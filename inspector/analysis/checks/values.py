"""Findings about values that are undefined, or that `printf` cannot print."""

from collections.abc import Iterator, Sequence

from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.places import holds_numbers, place_of
from inspector.lift.ptx.references import References
from inspector.model.code import user_line
from inspector.model.device_findings import BadMask, PrintfFormat, Uninitialized
from inspector.model.program import Inspection, Target
from inspector.sim.observers.check import AccessWitness
from inspector.sim.observers.formats import BadFormat
from inspector.sim.observers.uninitialized import UninitializedUse
from inspector.sim.printf import unsupported_conversion
from inspector.sim.warps import INACTIVE_LANES


def iter_undefined_values(
    checked: CheckedLaunch, uses: Sequence[UninitializedUse], advises: bool
) -> Iterator[Uninitialized | BadMask]:
    """One for each array. A register that nothing set is not reported, since the compiler leaves those on purpose."""
    reported = set()
    for use in uses:
        origin = checked.image.memory.uninitialized_origin(use.taint)
        if origin is None or origin.region in reported:
            continue
        # A real run follows a stored value further, and reports it only if the host gets it.
        if use.use == "store" and origin.region.space == "global" and checked.image.memory.is_concrete:
            continue
        load = AccessWitness(
            origin.operation, origin.callers, origin.thread, "load", origin.region, origin.offset, origin.size
        )
        reader, user, kernel = checked.actor(load), checked.actor(use.user), checked.kernel.name
        if origin.region is INACTIVE_LANES:
            yield BadMask(reader, "inactive_source", other=user, lane=origin.offset, kernel=kernel, at=reader.at)
        elif not _may_be_padding(checked, load, use):
            yield Uninitialized(reader, "load", place_of(checked, load), user, use.use, kernel=kernel, at=reader.at)
        else:
            continue
        reported.add(origin.region)


def _may_be_padding(checked: CheckedLaunch, load: AccessWitness, use: UninitializedUse) -> bool:
    """A struct that is copied whole takes its padding along, and a library's may have unused members."""
    if load.region.space == "local" and not checked.is_own_code(load.operation):
        return True
    is_stored_as_loaded = not set(load.operation.results).isdisjoint(use.user.operation.uses)
    is_copy = use.use == "store" and (is_stored_as_loaded or checked.line(load) == checked.line(use.user))
    return is_copy and not holds_numbers(checked, load)


def iter_bad_formats(checked: CheckedLaunch, formats: Sequence[BadFormat], advises: bool) -> Iterator[PrintfFormat]:
    for each in formats:
        yield PrintfFormat(each.conversion, kernel=checked.kernel.name, at=checked.line(each.call))


def iter_bad_format_strings(target: Target, inspection: Inspection) -> Iterator[PrintfFormat]:
    """A format is wrong whatever the launch, so this needs no simulation."""
    module = target.ptx
    if module is None or not any(function.symbol == "vprintf" for function in module.prototypes):
        return
    wrong = {each.name: bad for each in module.variables if (bad := unsupported_conversion(each.string or ""))}
    if not wrong:
        return
    references, functions = References(module), {function.symbol: function for function in module.functions}
    for kernel in target.kernels:
        for function in filter(None, map(functions.get, references.named_from([kernel.symbol]))):
            for instruction in function.instructions:
                for conversion in filter(None, map(wrong.get, instruction.operands)):
                    at = user_line(instruction.origin, inspection.user_files)
                    yield PrintfFormat(conversion, kernel=kernel.name, at=at, symbols=(kernel.symbol,))
