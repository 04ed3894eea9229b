"""The names that `--assume` can give a value to."""

from collections.abc import Iterator, Sequence

from inspector.analysis.launch.limits import impossible_sizes
from inspector.analysis.launch.parameters import kernel_parameters
from inspector.errors import InputError
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.capture import Note
from inspector.model.launch_errors import LaunchError
from inspector.model.program import Inspection
from inspector.model.source import Launch
from inspector.source.arithmetic import UNTYPED
from inspector.source.constants import Constants
from inspector.source.formulas import iter_parts

_MOST_LISTED = 40
_SIZE_OPTIONS = {"--grid", "--block", "--shared"}


def variable_names(launches: Sequence[Launch], host: Constants) -> tuple[str, ...]:
    """Those that the launches leave open, and the assumed ones that the host's code has."""
    invocations = [invocation for launch in launches for invocation in launch.invocations]
    sizes = [size for each in invocations for size in (*each.block, *each.grid, each.shared)]
    arguments = [f for each in invocations for f in each.arguments if f.type != UNTYPED.name]  # no pointer
    parts = (part for formula in (*sizes, *arguments) for part in iter_parts(formula))
    present = (name for name in host.assumed if name in host.used or _is_variable(name, host))
    return tuple(dict.fromkeys((*(part.text.replace(" ", "") for part in parts if part.text), *present)))


def _is_variable(name: str, host: Constants) -> bool:
    return any(
        not binding.shape and host.scalar(binding.type_text, binding.owner) for binding in host.scopes.bindings(name)
    )


def iter_unused_assumptions(inspection: Inspection, host: Constants) -> Iterator[Note]:
    """An assumption fills in what is open, and overrules nothing."""
    assumptions = inspection.assumptions
    if assumptions == NO_ASSUMPTIONS:
        return
    invocations = [each for launch in inspection.launches if launch.is_resolved for each in launch.invocations]
    launched = {symbol for each in invocations for symbol in each.symbols}
    unlaunched = [kernel for kernel in inspection.kernels if kernel.symbol not in launched]
    used = host.used | {parameter.name for kernel in unlaunched for parameter in kernel_parameters(kernel)}
    used |= _SIZE_OPTIONS if unlaunched else set()
    used |= _filling_in(inspection)
    known = {*_assumable(inspection), *_SIZE_OPTIONS}
    for words in assumptions.words:
        name = words.removeprefix("--assume ").replace("=", " ").split()[0]
        if name in known and name not in used:
            yield Note(f"`{words}` has no effect: the source already fixes that value, or no launch uses it.")


def require_assumed_names(assumptions: Assumptions, inspections: Sequence[Inspection]) -> None:
    """Each name has to mean something in one of the inputs. One that does not compile has no names to go by."""
    if not assumptions.values or not inspections or any(inspection.failed for inspection in inspections):
        return
    names = dict.fromkeys(name for inspection in inspections for name in _assumable(inspection))
    for name, _ in assumptions.values:
        if name not in names:
            listed = ", ".join(list(names)[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
            where = " or ".join(dict.fromkeys(inspection.name for inspection in inspections))
            raise InputError(f"--assume {name}: {where} has no such variable. Valid names: {listed or 'none'}.")


def invalid_size_options(assumptions: Assumptions, inspections: Sequence[Inspection]) -> dict[str, LaunchError]:
    """The size options that no GPU accepts. One that fills in a launch is left out, because that launch fails."""
    if not inspections or any(inspection.failed for inspection in inspections):
        return {}
    errors = impossible_sizes(assumptions).items()
    return {option: error for option, error in errors if not any(option in _filling_in(each) for each in inspections)}


def _filling_in(inspection: Inspection) -> set[str]:
    """The names and options that some launch of the source rests on."""
    invocations = (each for launch in inspection.launches for each in launch.invocations)
    formulas = (f for each in invocations for f in (*each.grid, *each.block, each.shared, *each.arguments))
    return {premise.name for formula in formulas for premise in formula.assumed}


def _assumable(inspection: Inspection) -> list[str]:
    parameters = (parameter for kernel in inspection.kernels for parameter in kernel_parameters(kernel))
    return [*inspection.variable_names, *(parameter.name for parameter in parameters if parameter.kind != "pointer")]
