"""A parting, in the names of the user's source."""

from collections.abc import Collection, Sequence

from inspector.diff.listing.lines import line_of
from inspector.diff.trial.arguments import Argument
from inspector.diff.trial.cases import Case
from inspector.diff.trial.effects import Act, Parting
from inspector.diff.trial.subject import Subject
from inspector.formats.names import parse_name
from inspector.formats.scalars import scalar_named
from inspector.ir.evaluator.floats import FORMATS, reader
from inspector.ir.evaluator.inputs import Pointer
from inspector.ir.evaluator.trace import Call
from inspector.model.changes import Difference, Effect, TrialLaunch

_PLAIN = 1 << 16  # a larger value may be a float's bits


def difference_of(
    case: Case,
    arguments: Sequence[Argument],
    subjects: Sequence[Subject],
    parting: Parting,
    files: Collection[str] | None,
) -> Difference:
    old, new = (act and _effect(act, subject, arguments, files) for act, subject in zip(parting, subjects, strict=True))
    pairs = list(zip(arguments, case.values, strict=True))
    written = tuple((argument.name, text) for argument, value in pairs if (text := _written(argument, value)))
    return Difference(TrialLaunch(case.grid, case.block, written), case.block_index, case.thread_index, old, new)


def _written(argument: Argument, value: int | Pointer) -> str | None:
    """None for a pointer to a buffer of its own."""
    if isinstance(value, Pointer):
        apart = f" {'+' if value.offset > 0 else '-'} {abs(value.offset)} bytes" if value.offset else ""
        return None if value.base == argument.name else value.base + apart
    if argument.kind == "float" and (form := FORMATS.get(f"f{8 * argument.size}")):
        return f"{reader(form)(value):.4g}"
    return "nullptr" if argument.kind == "pointer" else str(value)


def _effect(act: Act, subject: Subject, arguments: Sequence[Argument], files: Collection[str] | None) -> Effect:
    event = act.event
    lines = (line_of(operation.instruction, files) for operation in (event.operation, *reversed(event.callers)))
    at = next(filter(None, lines), None)
    if act.kind == "trap":
        return Effect("stops the kernel", at=at)
    if act.kind == "stall":
        return Effect("goes round a loop with no progress", at=at)
    if isinstance(event, Call):
        return Effect("calls", f"`{'printf' if event.name == 'vprintf' else parse_name(event.name).base}`", at=at)
    if act.kind == "other":
        return Effect("runs", f"`{event.operation.instruction.opcode}`", at=at)
    place = _place(act, subject, arguments)
    value = act.values[0] if act.size >= 4 and act.values[0] < _PLAIN else None
    if act.kind == "atomic":
        return Effect(f"does an atomic `{act.name.partition('.')[0]}` on", place, at=at)
    return Effect("stores to", place, value, at)


def _place(act: Act, subject: Subject, arguments: Sequence[Argument]) -> str:
    region, offset = subject.addresses.locate(act.address)
    if region is None:
        return f"the address {act.address:#x}"
    variable = subject.addresses.variables.get(region.start)
    pointee = next((a.pointee for a in arguments if a.name == region.name and not variable), None)
    element = scalar_named(pointee) if pointee else None
    name = parse_name(variable.name).base if variable else region.name
    if element and not offset % (size := max(1, element.bits // 8)):
        return f"`{name}[{offset // size}]`"
    return f"`{name}`" if variable and variable.size == act.size and not offset else f"byte {offset} of `{name}`"
