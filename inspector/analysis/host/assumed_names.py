"""The names that `--assume` can give a value to."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from inspector.analysis.host.facts import HostFacts
from inspector.analysis.launch.invocations import iter_quantities, normal_name
from inspector.analysis.launch.limits import impossible_sizes
from inspector.analysis.launch.parameters import kernel_parameters
from inspector.errors import InputError
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.capture import Note
from inspector.model.launch_errors import LaunchError
from inspector.model.program import Inspection, Kernel

_MOST_LISTED = 40
_SIZE_OPTIONS = {"--grid", "--block", "--shared"}
_WHY_IDLE = "the source already fixes that value, or nothing depends on it"


def with_assumed_names(inspection: Inspection, host: HostFacts) -> Inspection:
    """Notes the names that are open, and the assumptions that have no effect, since they overrule nothing."""
    given, assumptions = host.given, inspection.assumptions
    inspection = replace(
        inspection, variable_names=tuple(dict.fromkeys((*given.open_names, *sorted(given.used_names))))
    )
    if assumptions == NO_ASSUMPTIONS:
        return inspection
    launched = {symbol for launch in inspection.launches for each in launch.invocations for symbol in each.symbols}
    unlaunched = [kernel for kernel in inspection.kernels if kernel.symbol not in launched]
    used = {*given.used_names, *_filling_in(inspection), *_parameter_names(unlaunched), *(unlaunched and _SIZE_OPTIONS)}
    used = set(map(normal_name, used))
    idle, notes = [], []
    for words in assumptions.words:
        name = words.removeprefix("--assume ").replace("=", " ").split()[0]
        exists = name in _SIZE_OPTIONS or name in _assumable(inspection) or host.scopes.bindings(name)
        if exists and normal_name(name) not in used:
            idle.append(name)
            notes.append(Note(f"`{words}` has no effect on the source's launches: {_WHY_IDLE}."))
    return replace(inspection, idle_assumptions=tuple(idle), notes=tuple(notes))


def require_assumed_names(assumptions: Assumptions, inspections: Sequence[Inspection], *, must_matter: bool) -> None:
    """Each name has to mean something in one of the inputs. One that does not compile has no names to go by."""
    if not assumptions.values or not inspections or any(inspection.failed for inspection in inspections):
        return
    where = " or ".join(dict.fromkeys(inspection.name for inspection in inspections))
    for name, _ in assumptions.values:
        knowing = [each for each in inspections if normal_name(name) in map(normal_name, _known_names(each))]
        if not knowing:
            names = list(dict.fromkeys(name for inspection in inspections for name in _assumable(inspection)))
            listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
            raise InputError(f"--assume {name}: {where} has no such variable. Valid names: {listed or 'none'}.")
        if must_matter and all(name in inspection.idle_assumptions for inspection in knowing):
            raise InputError(f"--assume {name} has no effect on {where}: {_WHY_IDLE}.")


def invalid_size_options(assumptions: Assumptions, inspections: Sequence[Inspection]) -> dict[str, LaunchError]:
    """The size options that no GPU accepts. One that fills in a launch is left out, because that launch fails."""
    if not inspections or any(inspection.failed for inspection in inspections):
        return {}
    errors = impossible_sizes(assumptions).items()
    return {option: error for option, error in errors if not any(option in _filling_in(each) for each in inspections)}


def _filling_in(inspection: Inspection) -> set[str]:
    """The names and options that some launch of the source rests on."""
    invocations = (each for launch in inspection.launches for each in launch.invocations)
    return {premise.name for each in invocations for quantity in iter_quantities(each) for premise in quantity.premises}


def _known_names(inspection: Inspection) -> list[str]:
    return [*_assumable(inspection), *inspection.idle_assumptions]


def _assumable(inspection: Inspection) -> list[str]:
    return [*inspection.variable_names, *_parameter_names(inspection.kernels)]


def _parameter_names(kernels: Iterable[Kernel]) -> list[str]:
    """A struct's numbers are named as its members."""
    parameters = (parameter for kernel in kernels for parameter in kernel_parameters(kernel))
    return [
        each.name for parameter in parameters for each in parameter.members or (parameter,) if each.kind != "pointer"
    ]
