"""Validates `--assume`, `--grid`, `--block` and `--shared` against the inputs."""

from collections.abc import Sequence

from inspector.analysis.host.assumed_names import invalid_size_options, require_assumed_names
from inspector.errors import InputError
from inspector.model.assumptions import Assumptions
from inspector.model.program import Inspection
from inspector.render.launch_errors import explain_error


def require_assumed(assumptions: Assumptions, inspections: Sequence[Inspection], *, must_matter: bool = False) -> None:
    """Rejects an `--assume` name that no input has, and a launch size that no GPU accepts.

    With `must_matter`, it also rejects a name whose value has no effect.
    """
    if assumptions.words:
        require_assumed_names(assumptions, inspections, must_matter=must_matter)
        for option, error in invalid_size_options(assumptions, inspections).items():
            raise InputError(f"No GPU accepts this {option}. {explain_error(error).cause}")
