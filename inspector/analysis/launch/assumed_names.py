"""The names that `--assume` can give a value to."""

from collections.abc import Sequence

from inspector.analysis.launch.parameters import kernel_parameters
from inspector.cxx.arithmetic import UNTYPED
from inspector.cxx.constants import Constants
from inspector.cxx.formulas import iter_parts
from inspector.errors import InputError
from inspector.model.assumptions import Assumptions
from inspector.model.program import Inspection
from inspector.model.source import Launch

_MOST_LISTED = 40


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


def require_assumed_names(assumptions: Assumptions, inspections: Sequence[Inspection]) -> None:
    """Each name has to mean something in one of the inputs. One that does not compile has no names to go by."""
    if not assumptions.values or not inspections or any(inspection.failed for inspection in inspections):
        return
    names = dict.fromkeys(name for inspection in inspections for name in _assumable(inspection))
    for name, _ in assumptions.values:
        if name not in names:
            listed = ", ".join(list(names)[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
            where = " or ".join(dict.fromkeys(inspection.name for inspection in inspections))
            raise InputError(f"--assume {name} names no number in {where}. These would: {listed or 'none'}.")


def _assumable(inspection: Inspection) -> list[str]:
    parameters = (parameter for kernel in inspection.kernels for parameter in kernel_parameters(kernel))
    return [*inspection.variable_names, *(parameter.name for parameter in parameters if parameter.kind != "pointer")]
