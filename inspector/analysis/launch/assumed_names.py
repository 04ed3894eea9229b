"""The names that `--assume` can give a value to."""

from collections.abc import Sequence

from inspector.analysis.launch.parameters import kernel_parameters
from inspector.errors import InputError
from inspector.model.assumptions import Assumptions
from inspector.model.program import Inspection

_MOST_LISTED = 40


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
